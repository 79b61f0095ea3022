"""What a timed pair sees, and which negatives it gets."""

import pytest
import torch
from torch_geometric.data import Data, TemporalData

from graphsparse.pyg import LinkLoader, NodeLoader
from tests.distributions import follows, uniform
from tests.pyg.graphs import listed
from tests.pyg.typed import RATED, RATES, content, shop


def events(count=120, num_nodes=9):
    """With many repeats and many ties."""
    edges = torch.randint(num_nodes, (2, count))
    return Data(edge_index=edges, time=torch.randint(25, (count,)), num_nodes=num_nodes)


def seen_by(batch, pair):
    return set(batch.e_id[batch.batch[batch.edge_index[1]] == pair].tolist())


@pytest.mark.parametrize("undirected", [True, False])
@pytest.mark.parametrize("shift", [-1, -0.5, 0, 3])
@pytest.mark.parametrize("batch_size", [1, 50])
def test_a_pair_sees_all_up_to_its_time_but_its_own_event(undirected, shift, batch_size):
    data = events()
    edges, times = listed(data.edge_index), data.time.tolist()
    options = {"time_attr": "time", "is_undirected": undirected, "batch_size": batch_size}
    for batch in LinkLoader(data, [-1], None, None, data.time + shift, shuffle=True, **options):
        for pair, i in enumerate(batch.input_id.tolist()):
            own = {edges[i], edges[i][::-1]} if undirected else {edges[i]}
            assert seen_by(batch, pair) == {
                j
                for j, (edge, time) in enumerate(zip(edges, times, strict=True))
                if edge[1] in edges[i] and time <= times[i] + shift
                if not (edge in own and time == times[i])
            }


@pytest.mark.parametrize("shift", [-1, 0])
def test_the_latest_events_do_not_depend_on_the_batch(shift):
    data = shop()
    pairs, times = (RATES, data[RATES].edge_index), data[RATES].time + shift
    options = {"time_attr": "time", "temporal_strategy": "last"}
    loader = LinkLoader(data, [2, 2], pairs, None, times, **options)
    together = loader(range(70))
    for i in range(70):
        assert content(loader([*range(i), i]), i) == content(together, i)
        alone = loader([i])
        for key in RATES, RATED:
            of_pair = together[key[2]].batch[together[key].edge_index[1]] == i
            assert sorted(together[key].e_id[of_pair]) == sorted(alone[key].e_id)


def test_a_reverse_type_without_times_is_refused():
    data = shop()
    del data[RATED].time
    with pytest.raises(ValueError, match="would show the future"):
        LinkLoader(data, [2], RATES, time_attr="time")


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("mode", ["binary", "triplet"])
def test_negatives_avoid_the_past_and_know_nothing_of_the_future(mode, stored):
    """Node 0 links to 1, 2 and 3 in turn. The graph may lack the last two."""
    pairs, times = torch.tensor([[0, 0, 0], [1, 2, 3]]), torch.tensor([0, 50, 100])
    kept = 3 if stored else 1
    data = Data(edge_index=pairs[:, :kept], time=times[:kept], num_nodes=6)
    loader = LinkLoader(data, [1], pairs, None, times, time_attr="time", neg_sampling=mode)
    for i in range(3):
        batch = loader([i] * 3000)
        if mode == "triplet":
            assert follows(batch.n_id[batch.dst_neg_index].tolist(), uniform(range(i + 2, 6)))
            continue
        free = {(u, v) for u in range(6) for v in range(6) if u != v}
        free -= {pair for v in range(1, i + 2) for pair in [(0, v), (v, 0)]}
        assert follows(listed(batch.n_id[batch.edge_label_index[:, 3000:]]), uniform(free))


def test_the_timed_negatives_of_a_triplet_are_distinct():
    data = Data(edge_index=torch.tensor([[0, 0], [1, 2]]), time=torch.arange(2), num_nodes=40)
    loader = LinkLoader(data, [1], time_attr="time", neg_sampling=("triplet", 38))
    batch = loader([0, 0])
    assert batch.n_id[batch.dst_neg_index].sort().values.tolist() == [list(range(2, 40))] * 2
    with pytest.raises(ValueError, match="found no negative for node 0"):
        loader([1])


def test_temporal_data():
    src, dst, t = torch.randint(6, (60,)), torch.randint(6, 30, (60,)), torch.arange(60) * 10
    data = TemporalData(src=src, dst=dst, t=t, msg=torch.randn(60, 3))
    batch = LinkLoader(data, [-1], neg_sampling="binary", batch_size=60)(range(60))
    source, target = batch.n_id[batch.edge_label_index]
    assert (source[:60].tolist(), target[:60].tolist()) == (src.tolist(), dst.tolist())
    assert source.max() < 6 <= target.min()
    assert torch.equal(batch.edge_label_time, t.repeat(2))
    assert torch.equal(batch.msg, data.msg[batch.e_id])
    loader = LinkLoader(data, [-1], batch_size=60)
    (batch,) = loader
    for i in range(60):
        assert seen_by(batch, i) == {j for j in range(i) if src[j] == src[i] or dst[j] == dst[i]}
    nodes = NodeLoader(data, [-1], src[:1], torch.tensor([10**6]))([0])
    assert sorted(nodes.e_id.tolist()) == (src == src[0]).nonzero()[:, 0].tolist()
