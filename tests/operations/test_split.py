import pytest
import torch

import graphsparse as gs
from tests.distributions import follows, uniform
from tests.graphs import pair_set, random_pairs

PARTS = ("train", "valid", "test", "valid_neg", "test_neg")


def audit(split):
    train, valid, test, valid_neg, test_neg = (getattr(split, part) for part in PARTS)
    return gs.audit_split(
        train, valid, test, valid_neg=valid_neg, test_neg=test_neg, undirected=split.undirected
    )


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    ("size", "undirected"), [(25, True), (25, False), ((30, 12), False), ((20, 20), False)]
)
def test_parts_are_disjoint_and_lose_nothing(size, undirected, timed):
    bipartite = isinstance(size, tuple)
    edges = random_pairs(200, *(size if bipartite else (size,))).repeat(1, 3)
    time = torch.rand(600) if timed else None
    split = gs.split_links(edges, size, undirected=undirected, time=time)
    train, valid, test, valid_neg, test_neg = sets = [
        pair_set(getattr(split, part), undirected) for part in PARTS
    ]
    assert train | valid | test == pair_set(edges, undirected)
    assert len(set.union(*sets)) == sum(getattr(split, part).size(1) for part in PARTS)
    links = sum(bipartite or u != v for u, v in train | valid | test)
    assert [len(valid), len(test)] == [len(valid_neg), len(test_neg)] == [links // 10, links // 5]
    assert bipartite or all(u != v for u, v in valid | test | valid_neg | test_neg)
    assert (split.size, split.undirected, audit(split).ok) == (size, undirected, True)


def test_negatives_of_a_short_path_never_mirror_each_other():
    path = torch.tensor([[0, 1, 2, 1, 2, 3], [1, 2, 3, 0, 1, 2]])
    for _ in range(30):
        split = gs.split_links(path, 4, valid=1, test=2)
        negatives = torch.cat([split.valid_neg, split.test_neg], dim=1)
        assert pair_set(negatives) == {(0, 2), (0, 3), (1, 3)}


def test_audit_counts_edges_from_the_future():
    edges = torch.tensor([[0, 1, 0, 2, 3, 4], [1, 2, 1, 3, 4, 5]]).split([3, 2, 1], dim=1)

    def times(*parts):
        names = "train_time", "valid_time", "test_time"
        return dict(zip(names, map(torch.tensor, parts), strict=True))

    assert gs.audit_split(*edges, **times([1, 2, 3], [3, 4], [4])).ok
    report = gs.audit_split(*edges, **times([1, 4, 99], [3, 6], [5.5]))
    assert (report.counts["train_future"], report.counts["valid_future"]) == (2, 1)
    assert not report.ok
    assert "2 training edges are later" in str(report)
    with pytest.raises(TypeError, match="valid_time must be a dense tensor"):
        gs.audit_split(*edges, train_time=torch.arange(3))


def test_audit_counts_held_out_pairs_with_an_end_that_training_never_sees():
    train, valid = torch.tensor([[0, 1], [1, 2]]), torch.tensor([[2, 0, 7, 8], [0, 7, 0, 9]])
    test = torch.tensor([[0], [0]])
    report = gs.audit_split(train, valid, test)
    assert (report.unseen_valid, report.unseen_test, report.ok) == (2, 0, True)
    assert "2 validation pairs have an end that training never sees" in str(report)
    report = gs.audit_split(train, valid, test, bipartite=True)  # no edge has the target 0
    assert (report.unseen_valid, report.unseen_test) == (4, 1)


@pytest.mark.parametrize("time", [None, [0, 0, 0, 0, 0]])
def test_every_edge_is_as_likely_to_be_held_out(time):
    edges, time = torch.tensor([[0, 1, 2, 3, 4], [5] * 5]), time and torch.tensor(time)
    held = [gs.split_links(edges, 6, time=time).test[0].item() for _ in range(100)]
    assert follows(held, uniform(range(5)))


def test_a_pair_is_as_old_as_its_first_mention():
    edges = torch.tensor([[1, 0, 0, 0, 0], [0, 2, 3, 4, 1]])
    time = 2**60 + torch.tensor([9, 4, 2, 3, 1])  # too close for floats to tell apart
    split = gs.split_links(edges, 9, valid=0.25, test=0.25, time=time)
    assert [split.train[1].tolist(), split.valid[1].tolist(), split.test[1].tolist()] == [
        [1, 3],
        [4],
        [2],
    ]


@pytest.mark.parametrize("relations", [False, True])
@pytest.mark.parametrize(
    ("per_time", "options", "sizes"),
    [
        ([10] * 10, {}, [70, 10, 20]),
        ([36, 36, 8, 20], {}, [72, 8, 20]),
        ([66, 12, 22], {}, [66, 12, 22]),
        ([25] * 4, {}, [75, 8, 17]),  # validation and test share the last time
        ([70, 29, 1], {}, [70, 10, 20]),  # likewise, or one pair would be the whole test
        ([94, 2, 2, 2], {}, [94, 2, 4]),
        ([40, 60], {}, [40, 20, 40]),
        ([40, 59, 1], {}, [40, 20, 40]),  # the nearer cut would leave a part empty
        ([25] * 4, {"valid": 0}, [75, 0, 25]),
        ([25] * 4, {"valid": 40, "test": 0}, [50, 50, 0]),
        ([25] * 4, {"valid": 0, "test": 0}, [100, 0, 0]),
        ([25] * 4, {"valid": 0.45, "test": 0.55}, [0, 50, 50]),
        ([100], {}, [70, 10, 20]),
    ],
)
def test_cuts_move_to_a_change_of_time(per_time, options, sizes, relations):
    ids, time = torch.arange(100), torch.repeat_interleave(torch.tensor(per_time))
    edges = torch.stack([ids, ids * 0, ids + 1] if relations else [ids, ids + 1])
    split = gs.split_links(edges, 101, time=time, **options)
    parts = [time[part[0]] for part in (split.train, split.valid, split.test)]
    assert list(map(len, parts)) == sizes
    assert torch.equal(torch.cat(parts), time)


def test_simultaneous_links_do_not_give_each_other_away():
    # Triangles that share no node, each made in one of three years.
    u = torch.arange(90)
    split = gs.split_links(torch.stack([u, u // 3 * 3 + (u + 1) % 3]), 90, time=u // 3 % 3)
    train = gs.from_edge_index(split.train, 90, undirected=True)
    held_out = torch.cat([split.valid, split.test], dim=1)
    assert gs.link_scores(train, held_out, "common_neighbors").tolist() == [0] * 30


def test_split_ties_keeps_the_sizes():
    ids = torch.arange(100)
    split = gs.split_links(torch.stack([ids, ids + 1]), 101, time=ids // 25, split_ties=True)
    assert [part.size(1) for part in (split.train, split.valid, split.test)] == [70, 10, 20]


def test_a_later_reverse_is_held_out_alone():
    links = torch.tensor([[2, 0, 1], [0, 0, 0], [3, 1, 0]])
    split = gs.split_links(links, 9, valid=0, test=1, time=torch.arange(3))
    assert split.test.tolist() == [[1], [0], [0]]


def test_keeping_a_reverse_in_validation_does_not_move_the_end_of_training():
    u = torch.arange(10)
    links = torch.stack([u, u * 0, u + 1])
    links, time = torch.cat([links, links.flip(0)], dim=1), (u >= 6).repeat(2).long()
    split = gs.split_links(links, 11, valid=5, test=3, time=time)
    assert [part.size(1) for part in (split.train, split.valid, split.test)] == [12, 6, 2]


def test_fractions_are_rounded_as_written():
    edges = torch.stack([torch.arange(100), torch.arange(1, 101)])
    split = gs.split_links(edges, 101, valid=0, test=0.29)
    assert (split.valid.shape, split.test.shape) == ((2, 0), (2, 29))
    assert gs.split_links(edges[:, :0], 0).train.shape == (2, 0)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"size": (4, 4), "undirected": True}, ValueError, "pass undirected=False"),
        ({"size": 2}, IndexError, r"edge_index\[1, 1\] is 2, but size is 2"),
        ({"valid": 0.6, "test": 0.6}, ValueError, "exceed the 2 pairs"),
        ({"test": -0.1}, ValueError, "test must be a fraction between 0 and 1"),
        ({"time": [1.0]}, ValueError, "one entry for each of the 2 edges"),
        ({"time": [1.0, float("nan")]}, ValueError, r"time\[1\] is NaN"),
    ],
)
def test_bad_arguments(options, error, message):
    options = {"size": 4} | {k: torch.tensor(v) if k == "time" else v for k, v in options.items()}
    with pytest.raises(error, match=message):
        gs.split_links(torch.tensor([[0, 1], [1, 2]]), **options)


@pytest.mark.parametrize("offset", [0, 10**12])
def test_audit_counts_each_kind_of_leak(offset):
    def pairs(*listed):
        return torch.tensor(listed).t() + offset

    parts = (
        pairs((0, 1), (1, 0), (1, 2), (2, 3)),
        pairs((1, 0), (2, 1), (4, 5)),
        pairs((5, 4), (7, 8)),
    )
    negatives = {"valid_neg": pairs((3, 2), (0, 9)), "test_neg": pairs((9, 0), (0, 8))}
    report = gs.audit_split(*parts, **negatives)
    assert list(report.counts.values()) == [2, 0, 1, 1, 0, 1]
    assert not report.ok
    assert "2 pairs are in both train and valid" in str(report)
    assert "pass messages" in str(report)
    assert list(gs.audit_split(*parts, **negatives, undirected=False).counts.values()) == [
        1,
        0,
        0,
        0,
        0,
        0,
    ]


def random_links(size):
    """Relation 0 is symmetric, 1 leads from the first five nodes, and each link is repeated."""
    u, v = random_pairs(150, size)
    relation = torch.arange(150) % 3
    links = torch.stack([u.where(relation != 1, u % 5), relation, v])
    return torch.cat([links, links[:, ::3].flip(0)], dim=1).repeat(1, 2)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(("size", "undirected"), [(40, None), (40, True), ((40, 40), None)])
def test_links_are_split_by_relation_and_none_is_lost(size, undirected, timed):
    def link_set(links):
        return {min(x, x[::-1]) if undirected else x for x in map(tuple, links.t().tolist())}

    links = random_links(40)
    time = (links[0] + links[2]) % 7 if timed else None
    split = gs.split_links(links, size, undirected=undirected, time=time)
    train, valid, test, _, _ = sets = [link_set(getattr(split, part)) for part in PARTS]
    assert train | valid | test == link_set(links)
    assert len(set.union(*sets)) == sum(getattr(split, part).size(1) for part in PARTS)
    count = sum(size != 40 or u != v for u, _, v in link_set(links))
    assert timed or (len(valid), len(test)) == (count // 10, count // 5)
    assert torch.equal(split.test_neg[1], split.test[1])
    assert undirected or all(u < 5 for u, r, _ in link_set(split.test_neg) if r == 1)
    if timed:
        old, newer, newest = (
            {(u + v) % 7 for u, _, v in part if size != 40 or u != v} for part in sets[:3]
        )
        assert (old, newer, newest) == ({0, 1, 2, 3, 4}, {5}, {6})
    parts = {part: getattr(split, part) for part in PARTS}
    assert gs.audit_split(**parts, bipartite=size != 40).ok


def test_reverses_straddle_a_split_only_if_asked_and_the_audit_counts_them():
    split = gs.split_links(random_links(40), 40, split_reverses=True)
    train, test = (set(map(tuple, part.t().tolist())) for part in (split.train, split.test))
    leaks = sum(link[::-1] in train for link in test)
    assert gs.audit_split(split.train, split.valid, split.test).counts["train_test"] == leaks > 0
    assert audit(split).ok


def test_one_pair_with_two_relations_is_no_leak():
    train, valid, test = torch.tensor([[[0], [0], [1]], [[0], [1], [1]], [[0], [0], [2]]])
    report = gs.audit_split(train, valid, test)
    assert (report.ok, report.unseen_valid, report.unseen_test) == (True, 0, 1)
    with pytest.raises(ValueError, match="all be"):
        gs.audit_split(train, valid, test[:2])
