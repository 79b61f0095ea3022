"""Gathers a question's evidence, chooses its candidates, and looks at each one's own links."""

import numpy as np

from ...interface.completion import EVIDENCE, Questions, RuleTable, StepGroups
from ..primitives.heap import offer
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from . import tallies as rows
from .paths import Paths, load_rules
from .tallies import NUM_TALLIED, Tallies, clear, degree_of, links_from, links_in, size_of
from .votes import SAMPLE, by_answers, by_nearness, by_peers, by_rules

#: Each of these rows proposes its best nodes.
_PROPOSERS = (
    *(rows.RULE_SUM, rows.RULE_FLOW, rows.RULE_STRENGTH, rows.PEER_CUBES, rows.KNN),
    *(rows.KNN_TRUSTED, rows.LIKE, rows.NEAR, rows.NEAR_VOTE, rows.STRENGTH),
)
#: This many of each are first candidates, as are this many of the step's commonest answers.
_FIRST = 30
#: The work of one question, as `Chunks` counts it.
_WORK = 700_000
#: A step's `fit` is estimated from at most this many of its answers.
_FITTED = 2000
_Found = tuple[Array, Array, Array, Array, Array]  # where each question starts, and the result


def evidence(
    graph: StepGroups, rules: RuleTable, questions: Questions, depth: int, repeats: bool
) -> tuple[Array, Array, Array, Array]:
    count, size = len(questions.node), len(graph.rowptr)
    most = (len(_PROPOSERS) + 1) * (_FIRST + depth) + 1 + np.diff(questions.ptr)
    starts = np.append(0, most.clip(max=size).cumsum())
    firsts, sizes, nodes = np.zeros(count, int), np.zeros(count, int), np.empty(starts[-1], int)
    table = np.empty((len(EVIDENCE), starts[-1]), np.float32)
    chunks = Chunks(count, _WORK * count)
    spaces = [(Paths.empty(), Tallies.empty(graph, depth)) for _ in range(chunks.threads)]
    found = starts, firsts, sizes, nodes, table
    chunks.run_in(spaces, _answer, graph, rules, questions, depth, repeats, found)
    used = np.arange(sizes.sum()) + (starts[:-1] + sizes - sizes.cumsum()).repeat(sizes)
    return firsts, sizes, nodes[used], table.take(used, axis=1)


@kernel
def _answer(
    space: tuple[Paths, Tallies],
    start: int,
    stop: int,
    graph: StepGroups,
    rules: RuleTable,
    questions: Questions,
    depth: int,
    repeats: bool,
    found: _Found,
) -> None:
    (paths, tallies), (starts, firsts, sizes, nodes, table) = space, found
    at = starts[start]
    for i in range(start, stop):
        source, step, starts[i] = questions.node[i], questions.step[i], at
        if i == start or step != questions.step[i - 1]:
            load_rules(graph, rules, step, paths)
            _mark_groups(graph, step, True, tallies)
            _estimate_fit(graph, step ^ graph.flip, tallies.fit)
        by_nearness(graph, source, tallies)
        by_rules(graph, rules, source, paths, tallies)
        by_peers(graph, rules, source, step, paths, tallies)
        attributes = by_answers(graph, source, tallies)

        known = -1 if repeats else tallies.out[source] - 1
        for link in links_in(graph, known, len(graph.col)):
            tallies.is_taken[graph.col[link]] = True
        at = _take(source, nodes, at, tallies)
        for turn in range(2 if depth else 1):
            at = _propose(graph, step, depth if turn else _FIRST, nodes, at, tallies)
            if at == starts[i]:  # all are known answers, the source too, but one must stand
                nodes[at], at = source, at + 1
            if turn == 0:
                firsts[i] = at - starts[i]
        for link in links_in(graph, known, len(graph.col)):
            tallies.is_taken[graph.col[link]] = False
        tallies.is_taken[nodes[starts[i]]] = True
        for j in range(questions.ptr[i], questions.ptr[i + 1]):
            at = _take(questions.targets[j], nodes, at, tallies)

        sizes[i] = at - starts[i]
        for j in range(starts[i], at):
            _describe(graph, source, nodes[j], tallies, table, j)
            tallies.is_taken[nodes[j]] = False
        for j in range(attributes):
            tallies.held[tallies.listed[j]] = 0
        clear(tallies)
        if i == stop - 1 or step != questions.step[i + 1]:
            _mark_groups(graph, step, False, tallies)


@primitive
def _mark_groups(graph: StepGroups, step: int, is_on: bool, tallies: Tallies) -> None:
    for own, marks in (step, tallies.out), (step ^ graph.flip, tallies.into):
        for i in range(graph.stepptr[own], graph.stepptr[own + 1]):
            marks[graph.node[graph.by_step[i]]] = (graph.by_step[i] + 1) * is_on


@primitive
def _estimate_fit(graph: StepGroups, step: int, fit: Array) -> None:
    fit[:] = 0
    first, last = graph.stepptr[step], graph.stepptr[step + 1]
    stride = 1 + (last - first) // _FITTED
    for i in range(first, last, stride):
        node = graph.node[graph.by_step[i]]
        for group in range(graph.rowptr[node], graph.rowptr[node + 1]):
            fit[graph.step[group]] += stride
    for other in range(len(fit) - 1):
        fit[other] /= graph.stepptr[other + 1] - graph.stepptr[other] + 2


@primitive
def _take(node: int, nodes: Array, at: int, tallies: Tallies) -> int:
    if tallies.is_taken[node]:
        return at
    nodes[at], tallies.is_taken[node] = node, True
    return at + 1


@primitive
def _propose(
    graph: StepGroups, step: int, depth: int, nodes: Array, at: int, tallies: Tallies
) -> int:
    """The best of each proposer that no earlier call has taken."""
    first = at
    for row in _PROPOSERS:
        count = 0
        for column in range(1, tallies.nodes[0] + 1):
            score, node = tallies.table[row, column], tallies.nodes[column]
            if score > 0 and (count < depth or score >= tallies.scores[0]):  # noqa: SIM102
                if not tallies.is_taken[node]:
                    count = offer(tallies.scores, tallies.items, count, depth, score, node)
        for i in range(count):
            if tallies.column[tallies.items[i]] > 0:  # its sign marks it for the other proposers
                nodes[at], at = tallies.items[i], at + 1
                tallies.column[tallies.items[i]] *= -1
    for i in range(first, at):
        tallies.is_taken[nodes[i]] = True
        tallies.column[nodes[i]] *= -1
    start, stop = graph.stepptr[step ^ graph.flip], graph.stepptr[(step ^ graph.flip) + 1]
    for i in range(start, min(stop, start + depth)):
        at = _take(graph.node[graph.by_step[i]], nodes, at, tallies)
    return at


@primitive
def _describe(
    graph: StepGroups, source: int, node: int, tallies: Tallies, table: Array, at: int
) -> None:
    for row in range(NUM_TALLIED):
        table[row, at] = tallies.table[row, tallies.column[node]]
    degree, into = degree_of(graph, node), tallies.into[node] - 1

    answers = size_of(graph, tallies.out[source] - 1)
    stride = np.float32((answers + SAMPLE // 2 - 1) // (SAMPLE // 2))  # as `by_answers` sampled
    best = squares = total = cosine = rare = near = read = np.float32(0)
    for link in links_from(graph, node, SAMPLE):
        read += np.float32(1)
        near += tallies.table[rows.NEAR, tallies.column[graph.col[link]]]
        held = np.float32(tallies.held[graph.back[link]])
        if held > 0:
            size = np.float32(size_of(graph, graph.back[link]))
            share = min(held * stride, size) / (size + np.float32(5))
            best, squares, total = max(best, share), squares + share * share, total + share
            cosine, rare = cosine + held / np.sqrt(size), rare + held * held / size
    read = max(read, np.float32(1))

    near_sources, similar_sources, sources = 0.0, 0.0, 1e-9
    for link in links_in(graph, into, SAMPLE // 2):
        column, sources = tallies.column[graph.col[link]], sources + 1
        near_sources += tallies.table[rows.NEAR, column]
        similar_sources += tallies.table[rows.PEER_SIMILARITY, column]

    fit_best, fit_sum, fit_least, steps = 0.0, 0.0, 1.0, 1e-9
    for group in range(graph.rowptr[node], min(graph.rowptr[node + 1], graph.rowptr[node] + 64)):
        if group != into:
            fit, steps = tallies.fit[graph.step[group]], steps + 1
            fit_best, fit_sum, fit_least = max(fit_best, fit), fit_sum + fit, min(fit_least, fit)

    values = (
        np.float32(best),
        np.float32(squares * degree / read),
        np.float32(total / read),
        np.float32(cosine * degree / read / np.sqrt(degree + 1)),
        np.float32(rare / read),
        np.float32(near / read),
        np.float32(near_sources / sources),
        np.float32(similar_sources / sources),
        np.float32(fit_best),
        np.float32(fit_sum / steps),
        np.float32(fit_least),
        np.float32(size_of(graph, into)),
        np.float32(size_of(graph, tallies.out[node] - 1)),
        np.float32(degree),
    )
    for row in range(len(values)):
        table[NUM_TALLIED + row, at] = values[row]
