from collections import defaultdict
from itertools import combinations, permutations, product
from math import prod

import pytest
import torch

import graphsparse as gs
from tests.containers import build, entries, from_dense, layout_of, row_lists, shape_of, to_dense
from tests.distributions import follows, unbiased, uniform
from tests.graphs import SHAPES, adjacency, random_rows

MODES = [
    {"replace": replace, "weighted": weighted}
    for replace in (False, True)
    for weighted in (False, True)
]


def many_samples(weights, k, trials=12_000, **mode):
    """Dense `[trials, len(weights)]` samples of one row."""
    n = len(weights)
    adj = build("csr", [0] * n, range(n), (1, n), torch.tensor(weights, dtype=torch.float64))
    return to_dense(gs.sample_neighbors(adj, k, rows=torch.zeros(trials, dtype=torch.long), **mode))


def supports(samples):
    return [tuple(i for i, x in enumerate(row) if x) for row in samples.tolist()]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("k", [0, 1, 5, 16, 100, -1])
@pytest.mark.parametrize("shape", ["tiny", "dense"])
def test_rows_keep_exactly_k_entries_with_their_values(layout, shape, k, weighted):
    m, n, _ = SHAPES[shape]
    rows = [set(), *random_rows(0, *SHAPES[shape]), set()]
    dense = to_dense(adjacency("csr", rows, n)) * (torch.rand(m + 2, n) + 0.1)
    sample = gs.sample_neighbors(from_dense(layout, dense), k, weighted=weighted)
    assert (layout_of(sample), shape_of(sample)) == (layout, (m + 2, n))
    for kept, row in zip(row_lists(sample), rows, strict=True):
        assert kept == sorted(set(kept) & row)
        assert len(kept) == (len(row) if k < 0 else min(k, len(row)))
    row, col, values = entries(sample)
    assert torch.equal(values, dense[row, col])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("k", [0, 3, 300])
def test_with_replacement_every_non_empty_row_gets_k_draws(layout, k, weighted):
    rows = random_rows(1, *SHAPES["dense"])
    order = [39, 0, 5, 5, *range(40)]
    adj = adjacency(layout, rows, 200)
    sample = gs.sample_neighbors(adj, k, rows=torch.tensor(order), replace=True, weighted=weighted)
    assert to_dense(sample).sum(1).tolist() == [k if rows[u] else 0 for u in order]
    for kept, u in zip(row_lists(sample), order, strict=True):
        assert kept == sorted(set(kept) & rows[u])


def test_the_check_rejects_a_biased_sampler():
    # Floyd's algorithm with its range one too short: a slip that is easy to make.
    first, second = torch.randint(2, (12_000,)), torch.randint(3, (12_000,))
    drawn = torch.stack([first, torch.where(second == first, 3, second)]).sort(0).values
    assert not follows(map(tuple, drawn.t().tolist()), uniform(combinations(range(4), 2)))
    assert not unbiased(many_samples([1, 2, 3], 2) * 1.45, [1, 2, 3])


@pytest.mark.parametrize(("n", "k"), [(4, 2), (7, 3), (10, 9), (70, 69), (130, 1)])
def test_every_subset_is_equally_likely(n, k):
    assert follows(supports(many_samples([1] * n, k)), uniform(combinations(range(n), k)))


@pytest.mark.parametrize("scale", [1, 1e-300, 1e307])
def test_weighted_draws_follow_successive_sampling(scale):
    weights, expected = [7, 2, 1, 4], defaultdict(float)
    for i, j in permutations(range(4), 2):
        expected[min(i, j), max(i, j)] += weights[i] / 14 * weights[j] / (14 - weights[i])
    assert follows(supports(many_samples([w * scale for w in weights], 2, weighted=True)), expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_draw_counts_are_multinomial(weighted):
    weights, expected = [1, 2, 4], defaultdict(float)
    for draws in product(range(3), repeat=3):
        chance = prod(weights[i] / 7 if weighted else 1 / 3 for i in draws)
        expected[tuple(draws.count(i) for i in range(3))] += chance
    counts = many_samples(weights, 3, replace=True, weighted=weighted) / torch.tensor(weights)
    assert follows(map(tuple, counts.long().tolist()), expected)


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize(
    ("weights", "k"), [(range(1, 11), 3), ([0.7, 0.2, 0.1], 2), ([3, 0, 1], 5)]
)
def test_reweighting_is_unbiased_entry_by_entry(weights, k, mode):
    assert unbiased(many_samples(list(weights), k, 30_000, reweight=True, **mode), list(weights))


@pytest.mark.parametrize("replace", [False, True])
def test_a_zero_weight_is_never_drawn(layout, replace):
    adj = build(layout, [0, 0, 1], [0, 1, 0], (2, 2), torch.tensor([1.0, 0.0, 0.0]))
    assert row_lists(gs.sample_neighbors(adj, 2, weighted=True, replace=replace)) == [[0], []]


@pytest.mark.parametrize("rows", [None, [1]])
@pytest.mark.parametrize("bad", [-1.0, float("nan"), float("inf")])
def test_bad_weights_are_named(layout, bad, rows):
    adj = build(layout, [0, 1, 1], [0, 1, 2], (2, 3), torch.tensor([1.0, 1.0, bad]))
    with pytest.raises(ValueError, match=rf"adj\[1, 2\] is {bad:g}"):
        gs.sample_neighbors(adj, 1, rows=rows and torch.tensor(rows), weighted=True)


def test_repeats_are_summed_before_sampling(layout):
    adj = build(layout, [0, 0, 0], [2, 0, 2], (1, 3), torch.tensor([1.0, 5.0, 2.0]))
    assert to_dense(gs.sample_neighbors(adj, 2)).tolist() == [[5, 0, 3]]


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_the_gradient_is_the_detached_scale(layout, mode):
    values = (torch.rand(12, dtype=torch.float64) + 0.1).requires_grad_()
    adj = build(layout, [0] * 6 + [1] * 6, [*range(6)] * 2, (2, 6), values)
    sample = to_dense(gs.sample_neighbors(adj, 3, reweight=True, **mode))
    sample.sum().backward()
    torch.testing.assert_close(values.grad, (sample.flatten() / values).detach())


@pytest.mark.parametrize(
    ("dtype", "mode", "result", "value"),
    [
        (torch.int8, {}, torch.int8, 100),
        (torch.int8, {"replace": True}, torch.int64, 300),
        (torch.int64, {"reweight": True}, torch.float32, 100),
        (torch.float16, {"replace": True}, torch.float16, 300),
        (torch.complex64, {"replace": True, "reweight": True}, torch.complex64, 100),
    ],
)
def test_value_types_and_vector_entries(layout, dtype, mode, result, value):
    adj = build(layout, [0], [1], (1, 2), torch.full((1, 2), 100).to(dtype))
    values = entries(gs.sample_neighbors(adj, 3, **mode))[2]
    assert (values.dtype, values.tolist()) == (result, [[value, value]])


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_seeds_repeat_and_calls_differ(mode):
    adj = adjacency("csr", [set(range(50))] * 4, 50)

    def draw(generator=None):
        return row_lists(gs.sample_neighbors(adj, 4, generator=generator, **mode))

    assert draw(torch.Generator().manual_seed(5)) == draw(torch.Generator().manual_seed(5))
    torch.manual_seed(1)
    first, second = draw(), draw()
    torch.manual_seed(1)
    assert draw() == first != second


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("shape", [(0, 0), (2, 0), (2, 2)])
def test_empty_graph(layout, shape, mode):
    sample = gs.sample_neighbors(build(layout, [], [], shape), 2, reweight=True, **mode)
    assert row_lists(sample) == [[]] * shape[0]


def test_bad_arguments():
    adj = adjacency("csr", [{0}, {1}])
    with pytest.raises(TypeError, match=r"num_neighbors must be an integer, got 2\.0"):
        gs.sample_neighbors(adj, 2.0)
    with pytest.raises(ValueError, match="num_neighbors must be at least -1, got -2"):
        gs.sample_neighbors(adj, -2)
    with pytest.raises(ValueError, match=r"at most 2\*\*31 with replacement"):
        gs.sample_neighbors(adj, 2**40, replace=True)
    with pytest.raises(IndexError, match=r"rows\[0\] is 2, but adj has 2 rows"):
        gs.sample_neighbors(adj, 1, rows=torch.tensor([2]))
    with pytest.raises(TypeError, match=r"mask\.nonzero"):
        gs.sample_neighbors(adj, 1, rows=torch.tensor([True, False]))
