from collections import Counter

import pytest
import torch
import torch_geometric.transforms as T
import torch_geometric.typing
from scipy.sparse import csr_array
from torch_geometric.data import Data
from torch_geometric.loader import LinkNeighborLoader
from torch_geometric.nn import GraphConv, GraphSAGE
from torch_geometric.sampler import NegativeSampling
from torch_geometric.utils import erdos_renyi_graph

from graphsparse._graph import arguments, view
from graphsparse.pyg import LinkLoader, SampleNeighbors, SplitLinks
from tests.pyg.graphs import awkward_edges, copies_of, listed, make, mirrored, positions, read


def targets(batch):
    return batch.n_id[batch.edge_label_index]


def first_batch(*args, **options):
    return next(iter(LinkLoader(*args, **options)))


@pytest.fixture
def _double_precision():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.usefixtures("_double_precision")
@pytest.mark.filterwarnings("ignore:Converting sparse tensor to CSR")
@pytest.mark.parametrize("undirected", [True, False])
def test_layers_see_the_whole_directed_graph_less_the_targets(form, undirected):
    data = make(form, awkward_edges(80, 130), 80)
    edges, weights = read(data)
    layers = [GraphConv(4, 4), GraphConv(4, 4)]

    def encode(x, *graph):
        return layers[1](layers[0](x, *graph).tanh(), *graph)

    options = {"batch_size": 16, "shuffle": True, "neg_sampling_ratio": 0.5}
    for batch in LinkLoader(data, [-1, -1], is_undirected=undirected, **options):
        pairs = edges[:, batch.input_id]
        hidden = mirrored(pairs) if undirected else set(listed(pairs))
        visible = torch.tensor([edge not in hidden for edge in listed(edges)])
        expected = encode(data.x, edges[:, visible], weights[visible])
        output = encode(batch.x, *(read(batch) if form == "edge_index" else [batch.adj_t]))
        torch.testing.assert_close(output[batch.edge_label_index], expected[targets(batch)])


@pytest.mark.parametrize("replace", [False, True])
def test_an_epoch_covers_each_pair_once_and_never_shows_it(form, replace):
    data = make(form, awkward_edges())
    pairs = torch.cat([read(data)[0][:, :40], read(data)[0][:, 40:70].flip(0)], dim=1)
    labels = torch.rand(70, 2)
    loader = LinkLoader(data, [3, 2], pairs, labels, batch_size=16, shuffle=True, replace=replace)
    seen = []
    for batch in loader:
        assert torch.equal(targets(batch), pairs[:, batch.input_id])
        assert torch.equal(batch.edge_label, labels[batch.input_id])
        assert torch.equal(batch.x, data.x[batch.n_id])
        assert positions(batch) == batch.e_id.tolist()
        assert not set(positions(batch)) & set(copies_of(data, mirrored(targets(batch))))
        seen += batch.input_id.tolist()
    assert (len(loader), sorted(seen)) == (5, list(range(70)))


def test_hidden_edges_do_not_use_up_the_draws(form):
    data = make(form, awkward_edges())
    batch = first_batch(data, [3], batch_size=30)
    visible = set(listed(read(data)[0])) - mirrored(targets(batch))
    degrees = Counter(target for _, target in visible)
    drawn = set(listed(batch.n_id[read(batch)[0]]))
    expected = {node: min(degrees[node], 3) for node in targets(batch).flatten().tolist()}
    assert Counter(target for _, target in drawn) == Counter(expected)
    assert sorted(positions(batch)) == copies_of(data, drawn)


def test_an_edge_is_listed_once_for_each_draw(form):
    data = make(form, torch.tensor([[1, 2], [0, 0]]), 3)
    batch = first_batch(data, [5], torch.tensor([[1], [0]]), replace=True)
    assert (positions(batch), batch.num_sampled_edges) == ([1] * 5, [5])


def test_hop_counts_let_pyg_trim_its_layers():
    batch = first_batch(make("edge_index", awkward_edges(80, 200), 80), [2, 2, 2], batch_size=3)
    assert sum(batch.num_sampled_nodes) == batch.num_nodes
    assert sum(batch.num_sampled_edges) == batch.num_edges
    model, seeds = GraphSAGE(4, 8, 3), batch.num_sampled_nodes[0]
    trimmed = model(
        batch.x,
        batch.edge_index,
        num_sampled_nodes_per_hop=batch.num_sampled_nodes,
        num_sampled_edges_per_hop=batch.num_sampled_edges,
    )
    assert len(trimmed) < batch.num_nodes
    torch.testing.assert_close(trimmed[:seeds], model(batch.x, batch.edge_index)[:seeds])


@pytest.mark.skipif(not torch_geometric.typing.WITH_PYG_LIB, reason="PyG's loader needs pyg-lib")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"edge_label": torch.arange(20)},
        {"neg_sampling_ratio": 0.3},
        {"neg_sampling": "binary", "edge_label": torch.arange(20)},
        {"neg_sampling": "binary", "edge_label": torch.ones(20)},
        {"neg_sampling": "triplet"},
        {"neg_sampling": {"mode": "triplet", "amount": 3}},
    ],
)
def test_a_batch_has_the_attributes_of_link_neighbor_loader(options):
    _, valid, _ = SplitLinks(10, 0)(make("edge_index", erdos_renyi_graph(30, 0.2)))
    options = {"edge_label_index": valid.edge_label_index, "batch_size": 8, **options}
    ours = first_batch(valid, [-1, -1], **options)
    theirs = next(iter(LinkNeighborLoader(valid, [-1, -1], **options)))
    if "src_index" in theirs:
        del theirs.edge_label  # PyG leaves the whole data's labels in a batch of triplets
    assert sorted(ours.keys()) == sorted(theirs.keys())
    for key in {"edge_label", "input_id"} & set(ours.keys()):
        torch.testing.assert_close(ours[key], theirs[key])
    for key in {"edge_label_index", "src_index", "dst_pos_index", "dst_neg_index"} & set(
        ours.keys()
    ):
        assert ours[key].shape == theirs[key].shape
    if "neg_sampling" not in options and "neg_sampling_ratio" not in options:
        assert sorted(ours.e_id.tolist()) == sorted(theirs.e_id.tolist())
        assert ours.num_sampled_nodes == theirs.num_sampled_nodes
        assert ours.num_sampled_edges == theirs.num_sampled_edges


@pytest.mark.parametrize("undirected", [True, False])
def test_negatives_are_exactly_the_pairs_that_training_does_not_know(form, undirected):
    data, pairs = make(form, awkward_edges(12, 40), 12), torch.randint(12, (2, 10))
    known = torch.cat([read(data)[0], pairs], dim=1)
    known = mirrored(known) if undirected else set(listed(known))
    free = {(u, v) for u in range(12) for v in range(12) if u != v} - known
    count = len(free) // (1 + undirected)
    options = {"batch_size": 5, "is_undirected": undirected}
    batch = first_batch(data, [2], pairs, neg_sampling_ratio=count / 5, **options)
    assert batch.edge_label.tolist() == [1] * 5 + [0] * count
    drawn = targets(batch)[:, 5:]
    assert (mirrored(drawn) if undirected else set(listed(drawn))) == free
    with pytest.raises(ValueError, match=f"only {count} non-edges"):
        first_batch(data, [2], pairs, neg_sampling_ratio=(count + 1) / 5, **options)


def test_triplets(form):
    data = make(form, awkward_edges())
    edges = read(data)[0]
    for batch in LinkLoader(data, [2], neg_sampling=NegativeSampling("triplet", 4), batch_size=64):
        sources, others = batch.n_id[batch.src_index], batch.n_id[batch.dst_neg_index]
        pairs = torch.stack([sources, batch.n_id[batch.dst_pos_index]])
        assert torch.equal(pairs, edges[:, batch.input_id])
        assert not set(positions(batch)) & set(copies_of(data, mirrored(pairs)))
        drawn = torch.stack([sources.repeat_interleave(4), others.flatten()])
        assert not set(listed(drawn)) & mirrored(edges)


def test_ids_that_data_has_already_are_passed_on():
    data = make("edge_index", awkward_edges())
    data.n_id, data.e_id = torch.arange(30) + 100, torch.arange(data.num_edges) + 1000
    batch = first_batch(data, [2], batch_size=4)
    assert torch.equal(batch.x, data.x[batch.n_id - 100])
    assert torch.equal(batch.edge_attr, data.edge_attr[batch.e_id - 1000])


def test_numpy_features_become_tensors():
    x = torch.randn(30, 4)
    batch = first_batch(Data(x=x.numpy(), edge_index=awkward_edges()), [2])
    assert torch.equal(batch.x, x[batch.n_id])


@pytest.mark.parametrize("x", [torch.ones(31, 4), torch.ones(208, 4), csr_array((30, 4))])
def test_features_that_cannot_follow_the_nodes_are_refused(x):
    with pytest.raises(ValueError, match=r"data\.x must be .* for each of the 30 nodes"):
        LinkLoader(Data(x=x, edge_index=awkward_edges(), num_nodes=30), [2])


def test_a_call_takes_positions_only():
    loader = LinkLoader(make("edge_index", awkward_edges()), [2])
    assert loader([]).input_id.tolist() == []
    assert loader(torch.tensor([5, 2]).int()).input_id.tolist() == [5, 2]
    for index in (torch.arange(208) < 2, [1.5]):
        with pytest.raises(TypeError, match="index must be an integer tensor"):
            loader(index)


def test_a_generator_on_another_device_drives_one_on_the_cpu(monkeypatch):
    class Elsewhere(torch.Generator):
        device = torch.device("cuda")

    monkeypatch.setattr(arguments, "draw_seed", lambda generator: generator.initial_seed())
    loaders = [
        same_batches(generator=kind().manual_seed(5), shuffle=True)
        for kind in (Elsewhere, torch.Generator)
    ]
    assert loaders[0].generator.device.type == "cpu"
    assert two_epochs(loaders[0]) == two_epochs(loaders[1])


def test_positions_from_a_sampler_are_checked(form):
    data = make(form, awkward_edges())
    batch = first_batch(data, [2], sampler=[-1, 0], batch_size=2)
    assert torch.equal(targets(batch), read(data)[0][:, [-1, 0]])
    with pytest.raises(IndexError, match=r"index\[0\] is 208, but the loader has 208 inputs"):
        first_batch(data, [2], sampler=[208])


def test_attributes_that_are_set_later_reach_the_batches():
    data = make("edge_index", awkward_edges())
    loader = LinkLoader(data, [2])
    data.x, data.y = torch.randn(30, 2), torch.arange(30)
    batch = loader([0, -1])
    assert torch.equal(batch.x, data.x[batch.y])
    assert torch.equal(targets(batch), data.edge_index[:, [0, -1]])


def test_transform_call_and_options_that_change_nothing():
    data = make("edge_index", awkward_edges())
    harmless = {"is_sorted": False, "filter_per_worker": True, "subgraph_type": "directional"}
    batch = LinkLoader(data, [2], transform=T.ToSparseTensor(), **harmless)([7, 3])
    assert torch.equal(targets(batch), data.edge_index[:, [7, 3]])
    assert "adj_t" in batch


def test_no_pairs_no_edges_and_no_hops(form):
    nothing = torch.empty(2, 0, dtype=torch.long)
    assert list(LinkLoader(make(form, nothing), [2], neg_sampling="binary")) == []
    for edges, hops in [(nothing, [2]), (awkward_edges(), [])]:
        batch = first_batch(make(form, edges), hops, torch.tensor([[4], [2]]))
        assert (batch.n_id.tolist(), positions(batch)) == ([2, 4], [])
        assert batch.num_sampled_edges == [0] * len(hops)


def same_batches(form="edge_index", **options):
    """A loader whose two batches hold the same pair, so that only the sampling tells them apart."""
    torch.manual_seed(0)
    data = make(form, awkward_edges(30, 500))
    return LinkLoader(
        data, [3, 3], torch.tensor([[1, 1], [2, 2]]), neg_sampling="binary", **options
    )


def two_epochs(loader):
    return [(*positions(b), *targets(b).flatten().tolist()) for _ in range(2) for b in loader]


@pytest.mark.parametrize(
    "workers",
    [
        {},
        {"num_workers": 2, "multiprocessing_context": "fork"},
        {"num_workers": 2, "multiprocessing_context": "fork", "persistent_workers": True},
    ],
)
@pytest.mark.parametrize("own_generator", [False, True])
def test_workers_and_epochs_differ_and_a_seed_repeats(workers, own_generator):
    def run(seed, other_seed):
        generator = torch.Generator().manual_seed(seed) if own_generator else None
        loader = same_batches(generator=generator, **workers)
        torch.manual_seed(other_seed if own_generator else seed)
        return two_epochs(loader)

    first = run(1, 10)
    assert len(set(first)) == 4
    assert first == run(1, 11) != run(2, 10)


@pytest.mark.slow
def test_spawned_workers_draw_what_forked_ones_do():
    form = "SparseTensor" if torch_geometric.typing.WITH_TORCH_SPARSE else "csr"

    def run(context):
        generator = torch.Generator().manual_seed(1)
        options = {"num_workers": 2, "persistent_workers": True, "multiprocessing_context": context}
        thin = SampleNeighbors(2, generator=torch.Generator().manual_seed(2))
        loader = same_batches(form, generator=generator, transform=thin, **options)
        assert positions(loader([0]))  # a call in the parent comes first
        return two_epochs(loader)

    spawned = run("spawn")
    assert len(set(spawned)) == 4
    assert spawned == run("fork")


@pytest.mark.parametrize("workers", [{}, {"num_workers": 1, "multiprocessing_context": "fork"}])
def test_the_graph_is_checked_only_at_the_start(form, workers, monkeypatch):
    def refuse(*_):
        raise RuntimeError("checked again")

    loader = same_batches(form, **workers)
    monkeypatch.setattr(view, "_check", refuse)
    assert len(two_epochs(loader)) == 4
    with pytest.raises(RuntimeError, match="checked again"):
        same_batches(form)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"num_neighbors": 5}, TypeError, "num_neighbors must be a list"),
        ({"num_neighbors": [5, -2]}, ValueError, r"num_neighbors\[1\] must be at least -1"),
        ({"edge_label_index": torch.tensor([[0], [30]])}, IndexError, "data has 30 nodes"),
        ({"edge_label": torch.ones(3)}, ValueError, "edge_label must have one entry for each"),
        ({"edge_label": torch.ones(208), "neg_sampling": "triplet"}, ValueError, "must be None"),
        ({"neg_sampling_ratio": -1}, ValueError, "neg_sampling_ratio must be finite"),
        ({"neg_sampling_ratio": 1, "neg_sampling": "triplet"}, ValueError, "not both"),
        ({"neg_sampling": ("binary", 1, torch.ones(29))}, ValueError, "src_weight .* 30 nodes"),
        ({"neg_sampling": ("binary", 1, -torch.ones(30))}, ValueError, "not negative"),
        ({"subgraph_type": "tree"}, ValueError, "subgraph_type must be one of"),
        ({"temporal_strategy": "first"}, ValueError, "temporal_strategy must be one of"),
        ({"time_attr": "time"}, ValueError, "'time' is one of neither"),
        ({"weight_attr": "cost"}, ValueError, "weight_attr must name"),
        ({"weight_attr": "edge_attr"}, ValueError, "one real number for each edge"),
        ({"num_neighbors": {"to": [2]}}, ValueError, "data is no HeteroData"),
        ({"neighbor_sampler": object()}, ValueError, "must be a graphsparse.pyg.Sampler"),
        ({"max_common": 0}, ValueError, "max_common must be at least 1"),
        ({"scores": "oracle"}, ValueError, "method must be one of"),
        ({"via": (0, 0)}, ValueError, "so it needs max_common"),
        ({"via": (0, 0), "max_common": 1}, ValueError, "or a Data with edge_type"),
        ({"edge_label_type": torch.zeros(208)}, ValueError, "needs a Data with edge_type"),
        ({"edge_label_time": torch.ones(208)}, ValueError, "must be given together"),
        ({"generator": 0}, TypeError, "generator must be a torch.Generator"),
    ],
)
def test_bad_arguments_are_refused_at_once(options, error, message):
    with pytest.raises(error, match=message):
        LinkLoader(make("edge_index", awkward_edges()), **{"num_neighbors": [2], **options})
