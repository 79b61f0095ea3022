"""The sampler's modes, through both loaders and PyG's own. None of this needs pyg-lib."""

from collections import Counter
from itertools import combinations, product

import pytest
import torch
import torch_geometric.loader as theirs
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling

from graphsparse.pyg import LinkLoader, NodeLoader, Sampler
from tests.backends import running_on
from tests.distributions import follows, unbiased, uniform
from tests.pyg.graphs import awkward_edges, listed, make, mirrored, positions, read
from tests.pyg.typed import RATES, content, shop


def whole(loader):
    return loader(range(len(loader.dataset)))


def star(**attributes):
    """Nodes 1 to 5 send to node 0."""
    edges = torch.stack([torch.arange(1, 6), torch.zeros(5, dtype=torch.long)])
    return Data(
        edge_index=edges, num_nodes=6, **{k: torch.tensor(v) for k, v in attributes.items()}
    )


def draws(data, fanout, count=3000, **options):
    """What each of many seeds at node 0 draws, and the batch."""
    seeds = torch.zeros(count, dtype=torch.long)
    batch = whole(NodeLoader(data, [fanout], seeds, disjoint=True, **options))
    drawn = [[] for _ in range(count)]
    for source, seed in listed(batch.edge_index):
        drawn[seed].append(int(batch.n_id[source]))
    return [tuple(sorted(row)) for row in drawn], batch


def test_uniform_draws_with_and_without_replacement_and_by_fraction():
    assert follows(draws(star(), 2)[0], uniform(combinations(range(1, 6), 2)))
    assert follows(draws(star(), 0.5)[0], uniform(combinations(range(1, 6), 3)))
    twos = Counter(tuple(sorted(two)) for two in product(range(1, 6), repeat=2))
    assert follows(draws(star(), 2, replace=True)[0], {two: n / 25 for two, n in twos.items()})


def test_weighted_draws():
    drawn, _ = draws(star(w=[5.0, 0, 3, 1, 1]), 1, weight_attr="w")
    assert follows(drawn, {(1,): 0.5, (3,): 0.3, (4,): 0.1, (5,): 0.1})
    assert not follows(drawn, uniform([(1,), (3,), (4,), (5,)]))


@pytest.mark.parametrize(("times", "now"), [([9, 2, 5, 1, 5], 5.5), ([0.9, 0.2, 0.5, 0, 0.5], 0.5)])
def test_timed_draws(times, now):
    data, options = star(time=times, w=[9, 1, 1, 1, 5]), {"time_attr": "time"}
    options["input_time"] = torch.full((3000,), now)
    assert follows(draws(data, 2, **options)[0], uniform(combinations([2, 3, 4, 5], 2)))
    assert set(draws(data, 3, temporal_strategy="last", **options)[0]) == {(2, 3, 5)}
    chances = {(2,): 1 / 8, (3,): 1 / 8, (4,): 1 / 8, (5,): 5 / 8}
    assert follows(draws(data, 1, weight_attr="w", **options)[0], chances)


def test_labor_keeps_each_weight_unbiased():
    _, batch = draws(star(edge_weight=[1.0, 2, 3, 4, 5]), 2, method="labor")
    samples = torch.zeros(3000, 5).index_put_((batch.edge_index[1], batch.e_id), batch.edge_weight)
    assert unbiased(samples, [1, 2, 3, 4, 5])
    assert unbiased(samples > 0, [0.4] * 5)


def test_times_too_large_for_a_float_stay_apart():
    data, now = star(time=[2**60 + i for i in range(5)]), torch.tensor([2**60 + 1])
    assert draws(data, -1, 1, time_attr="time", input_time=now)[0] == [(1, 2)]


@pytest.mark.parametrize("negatives", [None, ("binary", 0.7), ("binary", 2), ("triplet", 2)])
@pytest.mark.parametrize("options", [{}, {"subgraph_type": "induced"}, {"replace": True}])
def test_no_batch_holds_an_edge_from_after_its_seed(form, negatives, options):
    data = make(form, awkward_edges())
    data.time = times = torch.randperm(len(data.edge_attr))
    options = options | {"neg_sampling": negatives, "batch_size": 50, "shuffle": True}
    for batch in LinkLoader(data, [3, 3], None, None, times, time_attr="time", **options):
        (source, target), now = read(batch)[0], times[batch.input_id]
        assert positions(batch)
        assert torch.equal(batch.batch[source], batch.batch[target])
        assert (batch.time < now[batch.batch[target]]).all()
        if "edge_label_index" in batch:
            assert (now[batch.batch[batch.edge_label_index]] == batch.edge_label_time).all()
        else:
            assert (now[batch.batch[batch.dst_neg_index]] == batch.seed_time[:, None]).all()


def test_earlier_copies_of_a_pair_are_its_history():
    edges = torch.tensor([[0, 1, 0, 0], [1, 0, 1, 1]])
    data = Data(edge_index=edges, time=torch.tensor([1, 2, 2, 3]), num_nodes=2)
    loader = LinkLoader(data, [-1], edge_label_time=data.time, time_attr="time")
    assert [sorted(loader([i]).e_id.tolist()) for i in range(4)] == [[], [0], [0], [0, 1, 2]]


def test_a_mirrored_edge_is_never_a_target(form):
    data = make(form, awkward_edges())
    options = {"subgraph_type": "bidirectional", "is_undirected": False, "batch_size": 40}
    batch = next(iter(LinkLoader(data, [3, 3], **options)))
    edges = batch.n_id[read(batch)[0]]
    assert set(listed(edges)) == mirrored(edges)
    assert not mirrored(edges) & set(listed(batch.n_id[batch.edge_label_index]))


def test_weighted_negatives_follow_the_weights_of_the_pairs_that_are_free():
    source, target = [1, 2, 0, 0, 0, 1], [4, 1, 3, 0, 2, 0]
    weights = torch.tensor(source), torch.tensor(target)
    free = {(u, v): source[u] * target[v] for u in range(1, 6) for v in range(1, 6) if u != v}
    free = {pair: weight for pair, weight in free.items() if weight}
    batch = LinkLoader(star(), [0], neg_sampling=("binary", 3000, *weights))([0])
    drawn = listed(batch.n_id[batch.edge_label_index[:, 1:]])
    assert follows(drawn, {pair: weight / sum(free.values()) for pair, weight in free.items()})
    assert not follows(drawn, uniform(free))
    batch = LinkLoader(star(), [0], neg_sampling=("triplet", 3000, *weights))([0])
    assert follows(batch.n_id[batch.dst_neg_index[0]].tolist(), {2: 0.6, 4: 0.4})
    with pytest.raises(ValueError, match="found no negative for node 1"):
        LinkLoader(star(), [0], neg_sampling=("triplet", 1, None, torch.eye(6)[0]))([0])


def test_negatives_exist_by_their_time_or_else_are_the_oldest():
    data = star(born=[0, 0, 1, 2, 3, 3])
    options = {"time_attr": "born", "neg_sampling": ("triplet", 2000)}
    batch = whole(
        LinkLoader(data, [1], data.edge_index[:, [0, 0]], None, torch.tensor([2, 0]), **options)
    )
    in_time, too_early = batch.n_id[batch.dst_neg_index].tolist()
    assert follows(in_time, uniform([2, 3]))
    assert set(too_early) <= {2, 3}


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("negatives", [None, "binary", ("triplet", 2)])
@pytest.mark.parametrize("options", [{}, {"disjoint": True}, {"weight_attr": "weight"}])
def test_pygs_own_loaders_take_the_sampler(typed, negatives, options):
    data = shop() if typed else Data(torch.randn(30, 2), awkward_edges(), weight=torch.rand(208))
    sampler, negatives = Sampler(data, [3, 2], **options), NegativeSampling.cast(negatives)
    pairs = {"edge_label_index": RATES if typed else None, "neg_sampling": negatives}
    nodes = {"input_nodes": "item" if typed else None}
    for ours, other in [
        (LinkLoader(data, [3, 2], **pairs, **options), theirs.LinkLoader(data, sampler, **pairs)),
        (
            NodeLoader(data, [], neighbor_sampler=sampler, **nodes),
            theirs.NodeLoader(data, sampler, **nodes),
        ),
    ]:
        batches = []
        for loader in ours, other:
            torch.manual_seed(1)
            batches.append(loader([4, 1, 9]))
        for mine, reference in zip(*(batch.stores for batch in batches), strict=True):
            torch.testing.assert_close(mine.to_dict(), reference.to_dict(), rtol=0, atol=0)


def test_transform_sampler_output_sees_pygs_output():
    def drop_edges(out):
        out.row, out.col, out.edge = out.row[:1], out.col[:1], out.edge[:1]
        return out

    data = make("edge_index", awkward_edges())
    assert len(positions(NodeLoader(data, [3], transform_sampler_output=drop_edges)([1, 2]))) == 1


@pytest.mark.parametrize("negatives", [None, "binary"])
@pytest.mark.parametrize("repeats", [False, True])
def test_the_portable_back_end_gives_the_same_whole_neighbourhoods(negatives, repeats):
    edges = awkward_edges() if repeats else awkward_edges().unique(dim=1)
    data, pairs, batches = make("edge_index", edges), torch.randint(30, (2, 20)), []
    for target in "numba", "portable_on_cpu":
        with running_on(target):
            torch.manual_seed(1)
            batches.append(whole(LinkLoader(data, [-1, -1], pairs, neg_sampling=negatives)))
    torch.testing.assert_close(*(batch.to_dict() for batch in batches), rtol=0, atol=0)


@pytest.mark.parametrize("hiding", [{}, {"is_undirected": False}, {"hide_targets": False}])
def test_a_graph_without_repeats_gives_the_batches_of_its_one_type(hiding):
    """The first takes a shorter way than the second."""
    data, batches = make("edge_index", awkward_edges().unique(dim=1)), []
    typed = data.to_heterogeneous(torch.zeros(30).long(), torch.zeros(data.num_edges).long())
    for graph, pairs in (data, None), (typed, typed.edge_types[0]):
        torch.manual_seed(1)
        batch = LinkLoader(graph, [3, 2], pairs, neg_sampling="binary", **hiding)(range(0, 90, 3))
        batches.append({key: x for store in batch.stores for key, x in store.items()})
    torch.testing.assert_close(*batches, rtol=0, atol=0)


def test_features_of_a_large_table():
    x = torch.randn(9000, 32)
    data = Data(x, torch.randint(9000, (2, 140_000)), wide=x.double().view(-1, 4, 8), half=x.half())
    batch = NodeLoader(data, [5, 5])(range(200))
    assert all(torch.equal(batch[key], data[key][batch.n_id]) for key in ("x", "wide", "half"))
    assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])


@pytest.mark.slow
def test_typed_timed_and_weighted_workers_agree_under_fork_and_spawn():
    data = shop()

    def run(context):
        options = {"num_workers": 1, "multiprocessing_context": context, "batch_size": 40}
        options |= {"time_attr": "time", "weight_attr": "weight", "neg_sampling": "binary"}
        generator = torch.Generator().manual_seed(1)
        loader = LinkLoader(
            data, [2, 2], RATES, None, data[RATES].time, generator=generator, **options
        )
        return [content(batch) for batch in loader] + [content(loader([3, 4]))]

    assert run("spawn") == run("fork")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"input_nodes": [6]}, IndexError, r"input_nodes\[0\] is 6, but data has 6 nodes"),
        ({"input_nodes": torch.ones(5).bool()}, ValueError, "each of the 6 nodes"),
        ({"input_nodes": "user"}, ValueError, "data is no HeteroData"),
        ({"input_time": torch.ones(6)}, ValueError, "input_time needs time_attr"),
        ({"time_attr": "time"}, ValueError, "time_attr needs input_time"),
        ({"time_attr": "time", "input_time": torch.ones(2)}, ValueError, "must hold 6 real"),
        ({"time_attr": "bad"}, ValueError, r"data.bad\[1\] is NaN"),
        ({"weight_attr": "bad"}, ValueError, "data.bad holds nan for the edge 2 -> 0"),
    ],
)
def test_bad_arguments_of_a_node_loader(options, error, message):
    with pytest.raises(error, match=message):
        NodeLoader(star(time=range(5), bad=[1, torch.nan, 1, 1, 1]), [2], **options)
