from itertools import combinations

import pytest
import torch

import graphsparse as gs
from tests.containers import build, entries, layout_of, row_lists, shape_of, to_dense
from tests.distributions import follows, unbiased, uniform
from tests.graphs import SHAPES, adjacency, random_pairs, random_rows, sorted_rows, without


def expected_sets(left, right, pairs):
    rows = [(left[u], right[v]) for u, v in pairs.t().tolist()]
    return [
        sorted_rows(part) for part in zip(*((a & b, a - b, b - a) for a, b in rows), strict=True)
    ]


@pytest.mark.parametrize("messy", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_sets_equal_python_sets(layout, shape, messy):
    m, n, _ = SHAPES[shape]
    rows = random_rows(messy, *SHAPES[shape])
    adj, pairs = adjacency(layout, rows, n, messy), random_pairs(80, m)
    common, *residuals = expected_sets(rows, rows, pairs)
    results = gs.common_neighbors(adj, pairs), *gs.neighbor_overlap(adj, pairs)
    for result, expected in zip(results, [common, common, *residuals], strict=True):
        assert row_lists(result) == expected
        assert (layout_of(result), shape_of(result)) == (layout, (80, n))
        assert entries(result)[2].eq(1).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_other_supplies_the_target_rows(layout, shape):
    m, n, lengths = SHAPES[shape]
    left, right = random_rows(0, m, n, lengths), random_rows(0, m + 5, n, lengths)[::-1]
    pairs = random_pairs(50, m, m + 5)
    result = gs.neighbor_overlap(
        adjacency(layout, left, n), pairs, other=adjacency("coo", right, n)
    )
    assert [row_lists(part) for part in result] == expected_sets(left, right, pairs)


@pytest.mark.parametrize("with_other", [False, True])
@pytest.mark.parametrize("undirected", [False, True])
def test_exclude_hides_edges(layout, undirected, with_other):
    left = random_rows(1, 60, 60, [0, 2, 20, 50])
    right = random_rows(2, 60, 60, [1, 30]) if with_other else left
    pairs, exclude = random_pairs(40, 60), random_pairs(900, 60)
    result = gs.neighbor_overlap(
        adjacency(layout, left, messy=True),
        pairs,
        other=adjacency(layout, right) if with_other else None,
        exclude=exclude,
        undirected=undirected,
    )
    visible = (without(rows, exclude, undirected) for rows in (left, right))
    assert [row_lists(part) for part in result] == expected_sets(*visible, pairs)


def test_hiding_a_spoke_hides_its_reverse(layout):
    star, spoke = adjacency(layout, [{1, 2, 3}, {0}, {0}, {0}]), torch.tensor([[0], [1]])
    common = gs.common_neighbors(star, torch.tensor([[1, 2], [2, 3]]), exclude=spoke)
    assert row_lists(common) == [[], [0]]


@pytest.mark.parametrize("shape", SHAPES)
def test_intersection_and_difference(layout, shape):
    left = random_rows(3, *SHAPES[shape])
    right, n = left[::-1], SHAPES[shape][1]
    a, b = adjacency(layout, left, n, messy=True), adjacency("csr", right, n)
    both, only_a, _ = expected_sets(left, right, torch.arange(len(left)).expand(2, -1))
    assert row_lists(gs.intersection(a, b)) == both
    assert row_lists(gs.difference(a, b)) == only_a
    assert layout_of(gs.difference(a, b)) == layout


def test_an_empty_first_matrix_leaves_all_of_the_second(layout):
    empty, full = adjacency(layout, [set(), set()]), adjacency(layout, [{0, 1}, {1}])
    result = gs.neighbor_overlap(empty, torch.tensor([[0, 1], [0, 1]]), other=full)
    assert [row_lists(part) for part in result] == [[[], []], [[], []], [[0, 1], [1]]]


def test_a_repeated_entry_is_not_a_residual(layout):
    adj = build(layout, [0, 0, 0, 1], [1, 1, 2, 1], (3, 3))
    result = gs.neighbor_overlap(adj, torch.tensor([[0], [1]]))
    assert [row_lists(part) for part in result] == [[[1]], [[2]], [[]]]


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (3, 3)])
def test_empty_batch(layout, shape):
    none = torch.zeros(2, 0, dtype=torch.long)
    for part in gs.neighbor_overlap(build(layout, [], [], shape), none, max_residual=2):
        assert shape_of(part) == (0, shape[1])


def test_column_ids_beyond_32_bits(layout):
    big = 2**32 + 1
    adj = adjacency(layout, [{1, big}, {2, big, big + 1}], 2**33)
    result = gs.neighbor_overlap(adj, torch.tensor([[0], [1]]))
    assert [row_lists(part) for part in result] == [[[big]], [[1]], [[2, big + 1]]]


@pytest.mark.parametrize("num_columns", [200_000, 10**7])
def test_a_row_of_100_000_entries(num_columns):
    rows = [set(range(0, 200_000, 2)), set(range(0, 200_000, 3)), {5, 199_998}]
    pairs = torch.tensor([[0, 2], [1, 0]])
    result = gs.neighbor_overlap(adjacency("csr", rows, num_columns), pairs)
    assert [row_lists(part) for part in result] == expected_sets(rows, rows, pairs)


@pytest.mark.parametrize("cap", [0, 1, 16, 70])
@pytest.mark.parametrize("shape", SHAPES)
def test_caps_keep_a_scaled_subset(shape, cap):
    m, n, _ = SHAPES[shape]
    rows, pairs = random_rows(4, *SHAPES[shape]), random_pairs(40, m)
    result = gs.neighbor_overlap(
        adjacency("csr", rows, n), pairs, max_common=cap + 1, max_residual=cap
    )
    for part, whole, k in zip(
        result, expected_sets(rows, rows, pairs), (cap + 1, cap, cap), strict=True
    ):
        scales = []
        for kept, row in zip(row_lists(part), whole, strict=True):
            assert kept == sorted(set(kept) & set(row))
            assert len(kept) == min(k, len(row))
            scales += [len(row) / len(kept) for _ in kept]
        assert part.values().tolist() == pytest.approx(scales)


def test_caps_sample_uniformly_and_independently():
    adj = adjacency("csr", [set(range(8)), set(range(4, 12))], 12)
    pairs = torch.tensor([[0], [1]]).expand(2, 3000)
    result = gs.neighbor_overlap(adj, pairs, max_common=2, max_residual=3)
    drawn = zip(*(map(tuple, row_lists(part)) for part in result), strict=True)
    possible = (
        (common, first, second)
        for common in combinations(range(4, 8), 2)
        for first in combinations(range(4), 3)
        for second in combinations(range(8, 12), 3)
    )
    assert follows(drawn, uniform(possible))
    assert unbiased(to_dense(result.common), [0] * 4 + [1] * 4 + [0] * 4)


def test_only_caps_use_the_generator():
    adj, pairs = adjacency("csr", [set(range(50))], 50), torch.zeros(2, 5, dtype=torch.long)
    state = torch.get_rng_state()
    gs.neighbor_overlap(adj, pairs)
    first, again, other = (
        row_lists(gs.common_neighbors(adj, pairs, max_common=3, generator=generator))
        for generator in (torch.Generator().manual_seed(seed) for seed in (1, 1, 2))
    )
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("pairs", "error", "message"),
    [
        ([[0, 1], [2, -1]], IndexError, r"pairs\[1, 1\] is -1"),
        ([[0, 3], [1, 1]], IndexError, r"pairs\[0, 1\] is 3, but adj has 3 rows"),
        ([[0, 1]] * 3, ValueError, r"got \[3, 2\]; pass pairs.t\(\)"),
        ([0, 1], ValueError, r"shape \[2, B\]"),
        ([[0.0], [1.0]], TypeError, "pairs must be an integer tensor, got torch.float32"),
    ],
)
def test_bad_pairs(layout, pairs, error, message):
    with pytest.raises(error, match=message):
        gs.common_neighbors(adjacency(layout, [{1}, {2}, {0}]), torch.tensor(pairs))


def test_bad_shapes_and_caps(layout):
    square, wide = adjacency(layout, [{0}, {1}]), adjacency(layout, [{0}, {2}], 3)
    pairs = torch.tensor([[0], [1]])
    with pytest.raises(ValueError, match=r"same shape, got \[2, 2\] and \[2, 3\]"):
        gs.intersection(square, wide)
    with pytest.raises(ValueError, match="other must have adj's 2 columns, got 3"):
        gs.common_neighbors(square, pairs, other=wide)
    with pytest.raises(ValueError, match="pass undirected=False"):
        gs.common_neighbors(wide, pairs, exclude=pairs)
    with pytest.raises(ValueError, match="max_residual must be at least 0, got -1"):
        gs.neighbor_overlap(square, pairs, max_residual=-1)
