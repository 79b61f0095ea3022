"""Four kinds of evidence, each spread from a question's source to the nodes that it favours."""

import numpy as np

from ...interface.completion import RuleTable, StepGroups
from ..primitives.heap import offer
from ..runtime.jit import primitive
from . import tallies as rows
from .paths import Paths, follow, longer, slot_of
from .tallies import NEXT, NOW, Tallies, column_of, degree_of, links_from, links_in, size_of

#: Of a node's links, or of an attribute's holders, a sample of this many is read.
SAMPLE = 128
#: One attribute's peers cast about this many votes at most.
_VOTES = 512
#: This many of the most similar peers vote, as do the nearest, and the answers' best attributes.
_VOTERS = 48
#: Mass spreads from a node only if each of its links would get at least 1 / _WALKERS.
_WALKERS = 3000
#: The trust in an attribute's step for which no rule was found.
_UNTRUSTED = 0.002


@primitive
def by_rules(
    graph: StepGroups, rules: RuleTable, source: int, paths: Paths, tallies: Tallies
) -> None:
    follow(graph, source, rules.body.shape[1], True, paths)
    table = tallies.table
    for length in range(rules.body.shape[1]):
        row = 3 * min(length, 3)
        for path in range(paths.bounds[length], paths.bounds[length + 1]):
            rule = paths.rule[path]
            if rule < 0:
                continue
            at, confidence = column_of(tallies, paths.end[path]), rules.confidence[rule]
            flow, best = rules.flow[rule] * paths.chance[path], table[rows.RULE_BEST, at]
            table[row, at] = max(table[row, at], confidence)
            table[row + 1, at] += confidence
            table[row + 2, at] += flow
            if confidence != best:
                table[rows.RULE_SECOND, at] = max(
                    table[rows.RULE_SECOND, at], min(confidence, best)
                )
            table[rows.RULE_BEST, at] = max(best, confidence)
            table[rows.RULE_SUM, at] += confidence * confidence
            table[rows.RULE_FLOW, at] += confidence * flow
            table[rows.RULE_STRENGTH, at] += confidence * paths.strength[path]


@primitive
def by_peers(
    graph: StepGroups, rules: RuleTable, source: int, step: int, paths: Paths, tallies: Tallies
) -> None:
    """Where do the nodes lead that share an attribute with the source, or many?"""
    for link in links_from(graph, source, SAMPLE):
        attribute = graph.back[link]
        back = graph.step[attribute]
        there_and_back = longer(graph, longer(graph, 0, back ^ graph.flip), back)
        at, trust = slot_of(paths, longer(graph, there_and_back, step)), np.float32(_UNTRUSTED)
        if paths.codes[at] != 0 and paths.rules[at] >= 0:
            trust = rules.precision[paths.rules[at]]
        _by_attribute(graph, source, attribute, trust, graph.strength[link], tallies)

    table = tallies.table
    for row, votes in (rows.PEER_SIMILARITY, rows.KNN), (rows.TRUSTED_SIMILARITY, rows.KNN_TRUSTED):
        count, total = 0, 1e-30
        for at in range(1, tallies.nodes[0] + 1):
            if table[row, at] > 0:
                peer = tallies.nodes[at]
                table[row, at] /= np.sqrt(np.float32(degree_of(graph, peer) + 5))
                count = offer(tallies.scores, tallies.items, count, _VOTERS, table[row, at], peer)
        for i in range(count):
            total += tallies.scores[i] ** 2
        for i in range(count):
            similarity = tallies.scores[i]
            for link in links_in(graph, tallies.out[tallies.items[i]] - 1, 2 * SAMPLE):
                to = column_of(tallies, graph.col[link])
                table[votes, to] += similarity**2 / total * graph.strength[link]
                if votes == rows.KNN:
                    table[rows.KNN_BEST, to] = max(table[rows.KNN_BEST, to], similarity)


@primitive
def _by_attribute(
    graph: StepGroups, source: int, attribute: int, trust: float, strength: float, tallies: Tallies
) -> None:
    table, peers, count, votes = tallies.table, 0, 0, 0
    rarity = np.float32(strength / np.sqrt(size_of(graph, attribute)))
    for holder in links_in(graph, attribute, 2 * SAMPLE):
        peer = graph.col[holder]
        if tallies.out[peer] == 0 or peer == source:
            continue
        at = column_of(tallies, peer)
        table[rows.PEER_SIMILARITY, at] += rarity * graph.strength[holder]
        table[rows.TRUSTED_SIMILARITY, at] += rarity * trust
        if votes <= _VOTES:
            peers += 1
            for link in links_in(graph, tallies.out[peer] - 1, SAMPLE // 2):
                at = column_of(tallies, graph.col[link])
                tallies.listed[count] = at
                count, votes = count + (table[NOW, at] == 0), votes + 1
                table[NOW, at] += 1
    for i in range(count):
        to = tallies.listed[i]
        share, table[NOW, to] = table[NOW, to] / np.float32(peers + 3), 0
        table[rows.PEER_BEST, to] = max(table[rows.PEER_BEST, to], share)
        table[rows.PEER_SUM, to] += share * rarity
        table[rows.PEER_CUBES, to] += share * share * share
        table[rows.PEER_TRUSTED, to] += share * share * trust


@primitive
def by_answers(graph: StepGroups, source: int, tallies: Tallies) -> int:
    """Which nodes are like the answers? Fills `held`, and returns how many it has `listed`."""
    count, best = 0, 0
    for answer in links_in(graph, tallies.out[source] - 1, SAMPLE // 2):
        tallies.table[rows.STRENGTH, column_of(tallies, graph.col[answer])] = graph.strength[answer]
        for link in links_from(graph, graph.col[answer], 2 * SAMPLE):
            if graph.col[link] != source:
                tallies.listed[count] = graph.back[link]
                count += tallies.held[graph.back[link]] == 0
                tallies.held[graph.back[link]] += 1
    for i in range(count):
        attribute = tallies.listed[i]
        held, size = tallies.held[attribute], size_of(graph, attribute)
        if held < size:
            best = offer(tallies.scores, tallies.items, best, _VOTERS, held / (size + 5), attribute)
    for i in range(best):
        for link in links_in(graph, tallies.items[i], 2 * SAMPLE):
            tallies.table[rows.LIKE, column_of(tallies, graph.col[link])] += tallies.scores[i] ** 2
    return count


@primitive
def by_nearness(graph: StepGroups, source: int, tallies: Tallies) -> None:
    """Which nodes are near the source or its answers, and where do the near ones lead?"""
    table, count, answers = tallies.table, 0, tallies.out[source] - 1
    table[NOW, column_of(tallies, source)] = 1
    _diffuse(graph, rows.NEAR, 5, _WALKERS, tallies)
    for at in range(2, tallies.nodes[0] + 1):  # the source has the first column
        near, peer = table[rows.NEAR, at], tallies.nodes[at]
        if near > 0 and tallies.out[peer]:
            count = offer(tallies.scores, tallies.items, count, _VOTERS, near, peer)
    for i in range(count):
        group = tallies.out[tallies.items[i]] - 1
        weight = tallies.scores[i] / np.sqrt(size_of(graph, group))
        for link in links_in(graph, group, SAMPLE):
            table[rows.NEAR_VOTE, column_of(tallies, graph.col[link])] += weight
    for link in links_in(graph, answers, SAMPLE):
        table[NOW, column_of(tallies, graph.col[link])] = 1 / min(size_of(graph, answers), SAMPLE)
    _diffuse(graph, rows.AROUND, 3, _WALKERS // 2, tallies)


@primitive
def _diffuse(graph: StepGroups, row: int, steps: int, walkers: int, tallies: Tallies) -> None:
    """Adds to `row` where the mass in NOW is after each step."""
    table = tallies.table
    for step in range(steps):
        for at in range(1, tallies.nodes[0] + 1):
            if table[NOW, at] > 0:
                degree = degree_of(graph, tallies.nodes[at])
                if table[NOW, at] * walkers >= degree:
                    mass = table[NOW, at] / np.float32(degree)
                    for link in links_from(graph, tallies.nodes[at], walkers):
                        table[NEXT, column_of(tallies, graph.col[link])] += mass
        for at in range(1, tallies.nodes[0] + 1):
            table[row, at] += table[NEXT, at]
            if row == rows.NEAR and 1 <= step <= 2:
                table[row + step, at] = table[NEXT, at]
            table[NOW, at], table[NEXT, at] = table[NEXT, at] * (step < steps - 1), 0
