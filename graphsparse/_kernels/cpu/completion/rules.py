"""Finds rules, counts how often they hold, and names the best one for a link.

No path visits a node twice, so none but the link itself uses the link that it is to explain.
"""

import numpy as np

from ...interface.completion import Questions, RuleTable, StepGroups
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from .paths import Paths, follow, load_rules

#: One group suggests at most this many rules.
_FOUND = 128
#: The work of following one node's paths, as `Chunks` counts it.
_WORK = 200_000
_Space = tuple[Paths, Array]  # the second is 0 for each node between questions


def find_rules(graph: StepGroups, groups: Array, longest: int) -> Array:
    codes = np.zeros((len(groups), _FOUND), np.int64)
    chunks = Chunks(len(groups), _WORK * len(groups))
    chunks.run_in(_spaces(graph, chunks), _find, graph, groups, longest, codes)
    return codes


def test_rules(graph: StepGroups, rules: RuleTable, groups: Array) -> Array:
    """A step's groups stay on one thread, so its sums do not depend on the number of threads."""
    counts = np.zeros((len(rules.body), 4))
    ptr = graph.step[groups].searchsorted(np.arange(len(graph.stepptr)))
    chunks = Chunks.by_work(_WORK * np.diff(ptr))
    chunks.run_in(_spaces(graph, chunks), _test, graph, rules, ptr, groups, counts)
    return counts


def best_paths(graph: StepGroups, rules: RuleTable, questions: Questions) -> Array:
    found = np.full((len(questions.targets), 1 + rules.body.shape[1]), -1)
    chunks = Chunks(len(questions.node), _WORK * len(questions.node))
    chunks.run_in(_spaces(graph, chunks), _best, graph, rules, questions, found)
    return found


def _spaces(graph: StepGroups, chunks: Chunks) -> list[_Space]:
    return [(Paths.empty(), row) for row in chunks.scratch(len(graph.rowptr), np.int32, True)]


@primitive
def _mark(graph: StepGroups, group: int, marks: Array, value: bool) -> None:
    for link in range(graph.start[group], graph.start[group + 1]):
        marks[graph.col[link]] = value


@kernel
def _find(
    space: _Space,
    start: int,
    stop: int,
    graph: StepGroups,
    groups: Array,
    longest: int,
    codes: Array,
) -> None:
    paths, is_answer = space
    for i in range(start, stop):
        group, count = groups[i], 0
        _mark(graph, group, is_answer, True)
        for path in range(1, follow(graph, graph.node[group], longest, False, paths)):
            code = paths.code[path]
            is_new = count == 0 or code != codes[i, count - 1]
            if is_answer[paths.end[path]] and code != graph.step[group] + 1 and is_new:
                codes[i, count], count = code, count + 1
                if count == _FOUND:
                    break
        _mark(graph, group, is_answer, False)


@kernel
def _test(
    space: _Space,
    start: int,
    stop: int,
    graph: StepGroups,
    rules: RuleTable,
    ptr: Array,
    groups: Array,
    counts: Array,
) -> None:
    paths, is_answer = space
    for step in range(start, stop):
        load_rules(graph, rules, step, paths)
        for i in range(ptr[step], ptr[step + 1]):
            group = groups[i]
            _mark(graph, group, is_answer, True)
            count = follow(graph, graph.node[group], rules.body.shape[1], True, paths)
            for path in range(1, count):
                rule, is_hit = paths.rule[path], is_answer[paths.end[path]]
                if rule >= 0:
                    counts[rule, 0] += is_hit
                    counts[rule, 1] += 1
                    counts[rule, 2] += paths.chance[path] * is_hit
                    counts[rule, 3] += paths.chance[path]
            _mark(graph, group, is_answer, False)


@kernel
def _best(
    space: _Space,
    start: int,
    stop: int,
    graph: StepGroups,
    rules: RuleTable,
    questions: Questions,
    found: Array,
) -> None:
    paths, best = space
    for i in range(start, stop):
        if i == start or questions.step[i] != questions.step[i - 1]:
            load_rules(graph, rules, questions.step[i], paths)
        count = follow(graph, questions.node[i], rules.body.shape[1], True, paths)
        for path in range(1, count):
            rule, other = paths.rule[path], best[paths.end[path]]
            if rule >= 0 and (
                other == 0 or rules.confidence[rule] > rules.confidence[paths.rule[other]]
            ):
                best[paths.end[path]] = path
        for j in range(questions.ptr[i], questions.ptr[i + 1]):
            at = best[questions.targets[j]]
            if at:
                found[j, 0] = paths.rule[at]
                for place in range(rules.body.shape[1], 0, -1):
                    if rules.body[found[j, 0], place - 1] >= 0:
                        found[j, place], at = paths.end[at], paths.parent[at]
        for path in range(count):
            best[paths.end[path]] = 0
