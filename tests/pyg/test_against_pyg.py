"""With all neighbours taken, each mode gives what PyG's loaders do, less the hidden targets."""

import pytest
import torch
import torch_geometric.loader as theirs
from torch_geometric.data import Data
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE

from graphsparse.pyg import LinkLoader, NodeLoader
from tests.pyg.graphs import awkward_edges
from tests.pyg.typed import KNOWS, RATED, RATES, content, is_among, shop, without_edges

pytestmark = [
    pytest.mark.skipif(not (WITH_PYG_LIB and WITH_TORCH_SPARSE), reason="PyG's loaders need them"),
    pytest.mark.filterwarnings("ignore:Cannot convert to bidirectional"),
]
MODES = {
    "plain": {},
    "disjoint": {"disjoint": True},
    "induced": {"subgraph_type": "induced"},
    "bidirectional": {"subgraph_type": "bidirectional"},
    "weighted": {"weight_attr": "weight"},
    "edge times": {"time_attr": "time"},
    "node times": {"time_attr": "born"},
    "last": {"time_attr": "time", "temporal_strategy": "last", "num_neighbors": [2, 1]},
}


def graph(typed):
    if typed:
        data = shop()
        data["user"].born, data["item"].born = torch.randint(50, (20,)), torch.randint(50, (14,))
        return data
    edges = awkward_edges(40, 70)
    time, weight = torch.randint(50, edges[0].shape), torch.rand(edges.size(1)) + 0.1
    born = torch.randint(50, (40,))
    return Data(torch.randn(40, 3), edges, time=time, weight=weight, born=born)


def assert_alike(ours, reference):
    assert content(ours) == content(reference)
    for mine, other in zip(ours.stores, reference.stores, strict=True):
        assert set(mine) == set(other)
        for key, value in other.items():
            assert getattr(mine[key], "shape", mine[key]) == getattr(value, "shape", value), key
        for key in {"input_id", "seed_time", "edge_label_time", "edge_label_index"} & set(other):
            assert torch.equal(mine[key], other[key])


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_nodes(mode, typed):
    data, seeds = graph(typed), torch.tensor([3, 11, 7, 0, 19])
    options = {"num_neighbors": [-1, -1], "batch_size": 3, **MODES[mode]}
    options["input_nodes"] = ("user", seeds) if typed else seeds
    if options.get("time_attr") == "time":
        options["input_time"] = torch.randint(20, 50, (5,))
    loaders = NodeLoader(data, **options), theirs.NeighborLoader(data, **options)
    for ours, reference in zip(*loaders, strict=True):
        assert_alike(ours, reference)


def without_targets(data, key, pairs, time=None):
    """A pair can show forwards in its own type, and backwards there or in its reverse type."""
    for shown, ways in ({RATES: [0], RATED: [1]} if key == RATES else {key: [0, 1]}).items():
        edges = data[shown] if shown else data
        wanted = torch.cat([pairs.flip(0) if way else pairs for way in ways], dim=1)
        gone = is_among(edges.edge_index, wanted)
        data = without_edges(data, shown, gone if time is None else gone & (edges.time == time))
    return data


@pytest.mark.parametrize("key", [None, RATES, KNOWS])
@pytest.mark.parametrize("mode", MODES)
def test_pairs(mode, key):
    data = graph(typed=key is not None)
    store = data[key] if key else data
    pairs, options = store.edge_index[:, :6], {"num_neighbors": [-1, -1], **MODES[mode]}
    options |= {"edge_label_index": (key, pairs) if key else pairs, "batch_size": 6}
    if "time_attr" in options:
        options["edge_label_time"] = store.time[:6]
    whole = next(iter(theirs.LinkNeighborLoader(data, **options)))
    assert_alike(next(iter(LinkLoader(data, hide_targets=False, **options))), whole)

    def reference(*hidden):
        return next(iter(theirs.LinkNeighborLoader(without_targets(data, key, *hidden), **options)))

    ours = next(iter(LinkLoader(data, **options)))
    if "time_attr" not in options:
        assert_alike(ours, reference(pairs))
    for i in range(6 if "time_attr" in options else 0):  # each pair lacks only its own event
        time = store.time[i] if options["time_attr"] == "time" else None
        assert content(ours, i) == content(reference(pairs[:, [i]], time), i)


def test_fan_outs_by_type_and_a_mask():
    data = shop()
    fanouts = dict.fromkeys(data.edge_types, (-1, -1)) | {KNOWS: (0, -1), RATES: (-1, 0)}
    options = {"num_neighbors": fanouts, "input_nodes": ("user", torch.arange(20) % 3 == 1)}
    loaders = (kind(data, batch_size=9, **options) for kind in (NodeLoader, theirs.NeighborLoader))
    assert_alike(*(next(iter(loader)) for loader in loaders))
