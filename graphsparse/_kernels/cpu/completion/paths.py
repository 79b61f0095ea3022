"""The most promising paths from a node: a fixed number of each length, none with a node twice."""

from typing import NamedTuple

import numpy as np

from ...interface.completion import LONGEST_RULE, MOST_RULES, RuleTable, StepGroups
from ..runtime.jit import Array, primitive

#: This many paths of each length are followed.
_PATHS = 2000
#: They are chosen among at most this many groups.
_GROUPS = 4 * _PATHS
#: Promise is graded on a logarithmic scale with this many grades.
_GRADES = 256
#: The hash table of rules is at most half full.
_SLOTS = 1 << (2 * LONGEST_RULE * MOST_RULES).bit_length()


class Paths(NamedTuple):
    """One thread's paths, the shorter first. Path 0 has no step."""

    bounds: Array  # where the paths of each length end
    end: Array
    parent: Array  # the path without its last step
    code: Array
    rule: Array  # or -1
    chance: Array  # that a random walk by the same steps takes this path
    strength: Array  # the product of its links' strengths
    offers: Array  # groups that would extend a path: the path, the group, the rule, the grade
    sizes: Array  # the number of links on offer in each grade
    # A hash table of one step's rules, and of the beginnings of their bodies.
    codes: Array
    rules: Array
    promise: Array  # the confidence of the best rule that begins so

    @staticmethod
    def empty() -> "Paths":
        size = 1 + LONGEST_RULE * _PATHS
        return Paths._make(
            [
                np.empty(LONGEST_RULE + 1, np.int64),
                *(np.empty(size, dtype) for dtype in ("i4", "i4", "i8", "i4", "f4", "f4")),
                np.empty((_GROUPS, 4), np.int32),
                np.empty(_GRADES, np.int64),
                *(np.empty(_SLOTS, dtype) for dtype in ("i8", "i4", "f4")),
            ]
        )


@primitive
def longer(graph: StepGroups, code: int, step: int) -> int:
    """The code of a path after one more step."""
    return code * len(graph.stepptr) + step + 1


@primitive
def slot_of(paths: Paths, code: int) -> int:
    at = (code * 0x2D358DCCAA6C78A5 >> 40) & (_SLOTS - 1)
    while paths.codes[np.uint64(at)] != 0 and paths.codes[np.uint64(at)] != code:
        at = (at + 1) & (_SLOTS - 1)
    return at


@primitive
def load_rules(graph: StepGroups, rules: RuleTable, step: int, paths: Paths) -> None:
    paths.codes[:] = 0
    for rule in range(rules.ptr[step], rules.ptr[step + 1]):
        code = at = 0
        for place in range(rules.body.shape[1]):
            if rules.body[rule, place] >= 0:
                code = longer(graph, code, rules.body[rule, place])
                at = slot_of(paths, code)
                if paths.codes[at] == 0:
                    paths.codes[at], paths.rules[at], paths.promise[at] = code, -1, 0
                paths.promise[at] = max(paths.promise[at], rules.confidence[rule])
        paths.rules[at] = rule


@primitive
def follow(graph: StepGroups, source: int, longest: int, by_rules: bool, paths: Paths) -> int:
    """Returns the number of paths. With `by_rules`, all begin a loaded rule."""
    paths.end[0], paths.parent[0], paths.code[0] = source, -1, 0
    paths.chance[0], paths.strength[0], paths.bounds[0] = 1, 1, 1
    first = 0
    for length in range(longest):
        count = _offer(graph, first, paths.bounds[length], by_rules, paths)
        first = paths.bounds[length]
        paths.bounds[length + 1] = _extend(graph, count, first, paths)
    return paths.bounds[longest]


@primitive
def _offer(graph: StepGroups, first: int, last: int, by_rules: bool, paths: Paths) -> int:
    count, looked = 0, 0
    paths.sizes[:] = 0
    for path in range(first, last):
        start, stop = graph.rowptr[paths.end[path]], graph.rowptr[paths.end[path] + 1]
        for group in range(start, stop):
            size = graph.start[group + 1] - graph.start[group]
            promise, rule = paths.chance[path] / np.float32(size), -1
            if by_rules:
                at = slot_of(paths, longer(graph, paths.code[path], graph.step[group]))
                if paths.codes[at] == 0:
                    continue
                promise, rule = promise * paths.promise[at], paths.rules[at]
            # A float's leading bits are twice its logarithm.
            grade = min(max(254 - int(np.float32(promise).view(np.int32) >> 22), 0), _GRADES - 1)
            paths.offers[count, 0], paths.offers[count, 1] = path, group
            paths.offers[count, 2], paths.offers[count, 3] = rule, grade
            paths.sizes[grade] += size
            count += 1
            if count == _GROUPS:
                return count
        looked += stop - start
        if looked > 8 * _GROUPS:
            break
    return count


@primitive
def _extend(graph: StepGroups, count: int, size: int, paths: Paths) -> int:
    """Takes the offers of the best grades, and those of the next that still fit."""
    last, room = 0, _PATHS
    while last < _GRADES - 1 and paths.sizes[last] <= room:
        room, last = room - paths.sizes[last], last + 1
    for offer in range(count):
        path, group, grade = paths.offers[offer, 0], paths.offers[offer, 1], paths.offers[offer, 3]
        start, stop = graph.start[group], graph.start[group + 1]
        if grade > last or (grade == last and stop - start > room):
            continue
        room -= (stop - start) * (grade == last)
        code = longer(graph, paths.code[path], graph.step[group])
        chance = paths.chance[path] / np.float32(stop - start)
        for link in range(start, stop):
            node, earlier = graph.col[link], path
            while earlier >= 0 and paths.end[earlier] != node:
                earlier = paths.parent[earlier]
            if earlier < 0:
                paths.end[size], paths.parent[size], paths.code[size] = node, path, code
                paths.rule[size], paths.chance[size] = paths.offers[offer, 2], chance
                paths.strength[size] = paths.strength[path] * graph.strength[link]
                size += 1
    return size
