"""Operations by relation and as of a time, against dense products and Python sets."""

from itertools import product

import pytest
import torch

import graphsparse as gs
from graphsparse.scorers import Distance, Katz, Local, PageRank, Path, Walk
from tests.containers import row_lists, to_dense
from tests.linked import KINDS, Linked

kinds = pytest.mark.parametrize("kind", KINDS)
weights = pytest.mark.parametrize("weighted", [False, True])
#: With few relations every node has a row for each, and with many only for those that it has.
layouts = pytest.mark.parametrize("num_relations", [3, 40])


def close(found, expected):
    expected = torch.as_tensor(expected, dtype=torch.float64)
    torch.testing.assert_close(found.double(), expected, rtol=1e-5, atol=1e-7)


def hidings(case, links):
    """Pairs or links, with each way to hide some."""
    pairs, times = links[[0, 2]], torch.randint(12, links.shape[1:])
    yield pairs, {}
    yield pairs, {"exclude": case.links(8)}
    yield pairs, {"exclude": case.links(8)[[0, 2]], "before": times}
    yield pairs, {"leave_one_out": True}
    yield links, {"leave_one_out": True, "exclude": case.links(4), "before": times}


@kinds
@weights
def test_the_matrix_is_the_union_and_links_are_looked_up_by_relation(kind, weighted):
    case = Linked.random(kind, weighted)
    graph, links = case.graph(), case.links(100)
    close(to_dense(graph.adj), case.matrix(loops=True))
    expected = [case.matrix(r, loops=True)[u, v].item() > 0 for u, r, v in links.t().tolist()]
    assert gs.has_edges(graph, links).tolist() == expected
    assert gs.has_edges(graph, torch.stack([links[2], ~links[1], links[0]])).tolist() == expected


@kinds
@weights
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("rows", [[0, 1, 2], [0, 2]])
def test_removing_takes_just_those_links_or_all_of_a_pair(kind, weighted, timed, rows):
    case = Linked.random(kind, weighted)
    gone, links = case.links(30)[rows], case.links(60)
    graph, rest = gs.remove_edges(case.graph(timed=timed), gone), case.without(gone)
    close(to_dense(graph.adj), rest.matrix(loops=True))
    before = {"before": 6} if timed else {}
    scores = gs.link_scores(graph, links, [Path(r) for r in range(3)], **before)
    rest = rest.before(6) if timed else rest
    close(scores, torch.stack([rest.matrix(r)[links[0], links[2]] for r in range(3)], 1))


@kinds
@weights
def test_operations_without_a_relation_hide_links_as_if_they_were_removed(kind, weighted):
    case = Linked.random(kind, weighted)
    gone, pairs = case.links(50), case.links(30)[[0, 2]]
    methods = ["l3", "distance"] + ["jaccard", "adamic_adar"] * (kind != "bipartite")
    calls = [
        lambda graph, **hide: gs.link_scores(graph, pairs, methods, **hide),
        lambda graph, **hide: gs.distance_counts(graph, pairs, **hide),
        lambda graph, **hide: to_dense(gs.walk_overlap(graph, pairs, **hide)),
    ]
    if kind != "bipartite":
        calls.append(lambda graph, **hide: to_dense(gs.common_neighbors(graph, pairs, **hide)))
    for call in calls:
        close(call(case.graph(), exclude=gone), call(case.without(gone).plain()))


def test_dropout_takes_a_pair_with_all_its_links_and_rescales_the_others():
    case = Linked.random("directed", weighted=True)
    graph, (u, _, v) = gs.dropout_edges(case.graph(), 0.5), case.links(100)
    kept = gs.has_edges(graph, torch.stack([u, v]))
    close(gs.link_scores(graph, torch.stack([u, v]), Path(1)), 2 * kept * case.matrix(1)[u, v])


@kinds
@weights
@layouts
def test_a_path_is_the_product_of_its_relations(kind, weighted, num_relations):
    case = Linked.random(kind, weighted, num_relations)
    paths = [Path(1), Path(0, ~1, 2), Path(0, ~0, 0, exponents=(1, 0.5, 2, 0.3))]
    paths += [Path(2, ~1, 0, ~0, 1, exponents=(0, 1, 0, 0.5, 0, 0))]
    if kind != "bipartite":
        paths += [Path(~2, exponents=(1, 1)), Path(0, 1), Path(~1, ~0, 2, 2)]
    for pairs, hiding in hidings(case, case.links(24)):
        expected = [
            [seen.product(path.relations, path.exponents)[u, v] for path in paths]
            for u, v, seen in case.seen_by(pairs, **hiding)
        ]
        close(gs.link_scores(case.graph(), pairs, paths, **hiding), expected)


@pytest.mark.parametrize("shared", [0, 1])
def test_many_pairs_may_share_either_end_of_a_path(shared):
    case = Linked.random("directed", size=60, count=900)
    pairs, exclude = torch.randint(60, (2, 3000)), case.links(200)
    pairs[shared] %= 3
    for exponents in None, (0.5, 1, 0, 1, 0.5):
        path = Path(0, ~1, 2, 0, exponents=exponents)
        expected = case.without(exclude).product(path.relations, exponents)[pairs[0], pairs[1]]
        close(gs.link_scores(case.graph(), pairs, path, exclude=exclude), expected)


@kinds
def test_a_path_lists_its_best_unlinked_targets(kind):
    case = Linked.random(kind, True, size=20, count=120)
    path = Path(0, ~1, 2, exponents=(0, 1, 0, 0.5))
    table = case.product(path.relations, path.exponents) * (case.matrix(loops=True) == 0)
    table = table if kind == "bipartite" else table.fill_diagonal_(0)
    pairs, scores = gs.top_k_links(case.graph(), 3, method=path)
    best = table.topk(3).values
    close(scores, best[best > 0])
    close(scores, table[pairs[0], pairs[1]])


@kinds
@weights
@pytest.mark.parametrize(
    ("num_relations", "max_length"), [(2, 1), (2, 3), (2, 4), (40, 2), (40, 4)]
)
def test_path_counts_has_every_sequence_that_joins_a_pair(
    kind, weighted, num_relations, max_length
):
    case = Linked.random(kind, weighted, num_relations, count=40)
    for pairs, hiding in hidings(case, case.links(8)):
        counts, paths = gs.path_counts(case.graph(), pairs, max_length, **hiding)
        found = [
            {p: x for p, x in zip(paths, row, strict=True) if x}
            for row in to_dense(counts).tolist()
        ]
        expected = [walks(seen, u, v, max_length) for u, v, seen in case.seen_by(pairs, **hiding)]
        assert found == expected
        assert sorted(paths) == sorted(set().union(*expected))
        assert row_lists(counts) == [sorted(row) for row in row_lists(counts)]


def walks(case, u, v, max_length):
    forwards = range(min(case.num_relations, 4))
    relations = [*forwards, *(~r for r in forwards if case.kind != "undirected")]
    matrices = {r: case.matrix(r) for r in relations}
    found, ends = {}, {(): torch.eye(case.shape[0], dtype=torch.float64)[u]}
    for length in range(1, max_length + 1):
        two_sides = case.kind == "bipartite"
        allowed = [r for r in relations if not two_sides or (r >= 0) == length % 2]
        ends = {(*path, r): ends[path] @ matrices[r] for path, r in product(ends, allowed)}
        ends = {path: row for path, row in ends.items() if row.any()}
        if length % 2 or not two_sides:
            found |= {path: row[v].item() for path, row in ends.items() if row[v]}
    return found


@pytest.mark.slow
def test_path_counts_of_a_large_batch_are_those_of_each_path():
    case = Linked.random("directed", size=80, count=1500)
    graph, links = case.graph(), case.links(2000)
    counts, paths = gs.path_counts(graph, links, 3, exclude=links[:, :100])
    assert len(paths) == 6 + 6**2 + 6**3
    scorers = [Path(*path) for path in paths[::20]]
    close(to_dense(counts)[:, ::20], gs.link_scores(graph, links, scorers, exclude=links[:, :100]))
    with pytest.raises(ValueError, match="over 257 sequences of up to 3 relations"):
        gs.path_counts(graph, links, 3, max_paths=257)
    assert gs.path_counts(graph, links, 3, max_paths=258).paths == paths


def check_sets(case, pairs, via, hiding):
    expected = [], [], []
    for u, v, seen in case.seen_by(pairs, **hiding):
        first, second = (seen.matrix(r, loops=True) for r in via or (None, None))
        a, b = (set(row.nonzero().flatten().tolist()) for row in (first[u], second[:, v]))
        for rows, members in zip(expected, (a & b, a - b, b - a), strict=True):
            rows.append(sorted(members))
    graph = case.graph()
    assert row_lists(gs.common_neighbors(graph, pairs, via=via, **hiding)) == expected[0]
    assert tuple(map(row_lists, gs.neighbor_overlap(graph, pairs, via=via, **hiding))) == expected
    capped = gs.neighbor_overlap(graph, pairs, via=via, max_common=1, max_residual=1, **hiding)
    for part, rows in zip(capped, expected, strict=True):
        assert to_dense(part).sum(1).tolist() == [len(row) for row in rows]
        assert all(set(some) <= set(row) for some, row in zip(row_lists(part), rows, strict=True))


@kinds
@layouts
def test_neighbour_sets_follow_two_relations_as_of_a_time(kind, num_relations):
    case, times = Linked.random(kind, False, num_relations, count=120), torch.randint(12, (20,))
    for via in [(0, ~1), (~2, 2)] + [(0, 1), None] * (kind != "bipartite"):
        for exclude, before in product([None, case.links(20), case.links(9)[::2]], [None, times]):
            check_sets(case, torch.randint(9, (2, 20)), via, {"exclude": exclude, "before": before})


def test_neighbour_sets_as_of_a_time_beside_a_hub():
    case = Linked.random("undirected", size=300, count=900)
    case.events[:600] = [event._replace(source=event.source % 2) for event in case.events[:600]]
    pairs = torch.stack([torch.arange(12) % 2, torch.arange(1, 13)])
    check_sets(
        case, torch.cat([pairs, pairs.flip(0)], 1), None, {"before": torch.randint(4, 12, (24,))}
    )


@kinds
@weights
@pytest.mark.parametrize("typed", [False, True])
def test_scores_before_a_time_are_those_of_the_earlier_events(kind, weighted, typed):
    case = Linked.random(kind, weighted, count=50)
    methods = ["l3", "rp3beta", Katz(0.3, 4), PageRank(tol=1e-9), "distance", Distance(9)]
    if kind != "bipartite":
        methods += ["common_neighbors", "jaccard", "adamic_adar", "resource_allocation", "cosine"]
        methods += [
            "preferential_attachment",
            Walk(1, 1, 0.5),
            Local(lambda c, u, v: c + u - 2 * v, abs),
        ]
    pairs, before = case.links(12)[[0, 2]], torch.randint(12, (12,))
    exclude = case.links(10) if typed else case.links(10)[[0, 2]]
    for hiding in {}, {"exclude": exclude, "leave_one_out": True}:
        expected = [
            gs.link_scores(seen.plain(), torch.tensor([[u], [v]]), methods)
            for u, v, seen in case.seen_by(pairs, before=before, **hiding)
        ]
        scores = gs.link_scores(case.graph(typed), pairs, methods, before=before, **hiding)
        close(scores, torch.cat(expected))


@pytest.mark.parametrize(
    ("time", "before", "seen"),
    [
        ([2**60, 2**60 + 1], [2**60, 2**60 + 1, 2**60 + 2], [0, 1, 2]),
        ([-1, 3], [-1.0, -0.5, 3.0, 3.1, torch.inf, -torch.inf], [0, 1, 1, 2, 2, 0]),
        ([-2.5, -0.0], [-3.0, -2.5, -1.0, 0.0, 1e-30], [0, 0, 1, 1, 2]),
        ([0.5, 1.5], [0, 1, 2], [0, 1, 2]),
    ],
)
def test_times_compare_exactly_whatever_their_types(time, before, seen):
    graph = gs.Graph.from_edges(torch.tensor([[0, 0], [1, 2]]), 3, time=torch.tensor(time))
    pairs = torch.zeros(2, len(before), dtype=torch.long)
    found = gs.common_neighbors(graph, pairs, before=torch.tensor(before))
    assert list(map(len, row_lists(found))) == seen


@kinds
@weights
def test_neighbours_are_sampled_from_the_earlier_events(kind, weighted, monkeypatch):
    monkeypatch.setattr("graphsparse._sampling.neighbors._GROUP", 30)
    case, rows, before = (
        Linked.random(kind, weighted),
        torch.randint(9, (30,)),
        torch.arange(30) % 12,
    )
    times = zip(rows.tolist(), before.tolist(), strict=True)
    expected = torch.stack([case.before(time).matrix(loops=True)[u] for u, time in times])
    close(to_dense(gs.sample_neighbors(case.graph(), -1, rows=rows, before=before)), expected)
    some = to_dense(gs.sample_neighbors(case.graph(), 2, rows=rows, before=before))
    close(some, expected * (some > 0))
    assert (some > 0).sum(1).tolist() == (expected > 0).sum(1).clamp(max=2).tolist()


@kinds
@pytest.mark.parametrize("form", ["links", "backwards", "pairs"])
def test_filtered_ranks_leave_out_the_other_true_targets(kind, form):
    case = Linked.random(kind)
    u, relation, v = links = case.links(40)
    links = {"links": links, "backwards": torch.stack([v, ~relation, u]), "pairs": links[::2]}[form]
    scores, expected = torch.randint(4, (40, case.shape[form != "backwards"])).float(), []
    for row, link in zip(scores.tolist(), links.t().tolist(), strict=True):
        true = case.matrix(None if form == "pairs" else link[1], loops=True)[link[0]]
        rivals = [score for w, score in enumerate(row) if w != link[-1] and not true[w]]
        own = row[link[-1]]
        expected.append(1 + sum(score > own for score in rivals) + rivals.count(own) / 2)
    assert gs.metrics.filtered_ranks(scores, links, case.graph()).tolist() == expected


@pytest.mark.parametrize("count", [0, 20])
@pytest.mark.parametrize("batch", [0, 4])
def test_empty_graphs_and_batches_are_ordinary(count, batch):
    graph = Linked.random("directed", True, count=count).graph()
    links, times = torch.full((3, batch), 8) % torch.tensor([[9], [3], [9]]), torch.arange(batch)
    pairs, hiding = links[::2], {"exclude": links, "before": times}
    methods = [Path(0, 1), "katz", "jaccard", "resource_allocation", "distance"]
    assert gs.link_scores(graph, pairs, methods, **hiding).tolist() == [[0] * 5] * batch
    assert gs.path_counts(graph, links, 4, **hiding).counts.shape == (batch, 0)
    assert row_lists(gs.common_neighbors(graph, pairs, via=(0, 1), **hiding)) == [[]] * batch
    assert row_lists(gs.sample_neighbors(graph, 2, rows=pairs[0], before=times)) == [[]] * batch
    assert gs.corrupt_targets(graph, pairs[0], 2, relation=0, before=times).shape == (batch, 2)
    assert gs.top_k_links(graph, 2, method=Path(0), sources=pairs[0]).pairs.shape == (2, 0)
    assert not gs.has_edges(gs.remove_edges(graph, links), links).any()


def test_what_a_graph_lacks_is_named():
    case, pair = Linked.random("directed"), torch.tensor([[0], [1]])
    graph, plain, link = case.graph(), case.plain(), torch.tensor([[0], [~3], [1]])
    for error, message, call in [
        (
            IndexError,
            r"Path\(0, 3\) names the relation 3",
            lambda: gs.link_scores(graph, pair, Path(0, 3)),
        ),
        (
            IndexError,
            "has the relations 0 to 2",
            lambda: gs.common_neighbors(graph, pair, via=(0, ~3)),
        ),
        (IndexError, r"pairs\[1, 0\] is -4", lambda: gs.has_edges(graph, link)),
        (
            IndexError,
            r"relation\[0\] is 7",
            lambda: gs.corrupt_targets(graph, pair[0], 1, relation=7),
        ),
        (ValueError, "needs a graph with relations", lambda: gs.link_scores(plain, pair, Path(0))),
        (ValueError, "needs a graph with relations", lambda: gs.path_counts(plain.adj, pair)),
        (ValueError, "Graph with relations", lambda: gs.remove_edges(plain, link)),
        (
            ValueError,
            "needs a graph with times",
            lambda: gs.common_neighbors(plain, pair, before=1),
        ),
        (
            ValueError,
            r"shape \[1\]",
            lambda: gs.link_scores(graph, pair, "l3", before=torch.ones(2)),
        ),
        (ValueError, "is NaN", lambda: gs.link_scores(graph, pair, "l3", before=torch.nan)),
        (ValueError, "at most 4", lambda: gs.path_counts(graph, pair, 5)),
        (
            ValueError,
            "only a Path",
            lambda: gs.link_scores(graph, 0 * link, "l3", leave_one_out=True),
        ),
        (ValueError, "3 exponents", lambda: Path(0, 1, exponents=(1, 1))),
        (TypeError, "must be an integer", lambda: Path("friend")),
    ]:
        with pytest.raises(error, match=message):
            call()
    for path, message in (Path(0, 1, 0), "alternate"), (Path(0, ~1), "from a row"):
        with pytest.raises(ValueError, match=message):
            gs.link_scores(Linked.random("bipartite").graph(), pair, path)
