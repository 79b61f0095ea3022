import torch

from graphsparse import coo
from tests.coo.cases import cases, compare


def dense_keep(x, indices):
    for dim, index in indices.items():
        mask = torch.zeros(x.shape[dim], dtype=torch.bool)
        mask[index] = True
        x = torch.where(mask, x.movedim(dim, -1), x.new_zeros(())).movedim(-1, dim)
    return x


def random_index(size, rng):
    mask = torch.rand(size) < 0.7
    if size == 0:
        return rng.choice([mask, []])
    ids = torch.randint(-size, size, (rng.randint(0, 5),))
    return rng.choice([mask, ids, ids.tolist(), rng.randrange(-size, size)])


def test_keep():
    for case in cases(400):
        indices = {dim: random_index(case.shape[dim], case.rng) for dim in case.some_dims()}
        compare(case, coo.keep, dense_keep, indices=indices)


def test_keep_drops_entries_along_a_dimension_too_long_for_a_table():
    x = torch.sparse_coo_tensor([[0, 5, 2**50, 2**55]], [1, 2, 3, 4], (2**60,)).coalesce()
    assert coo.keep(x, {0: [2**50, 7, 0, 0]}).values().tolist() == [1, 3]


def test_gather():
    for case in cases(400):
        dim = case.any_dim()
        shape = [case.rng.randint(min(size, 1), size) for size in case.shape]
        size = case.shape[dim] if shape else 1
        if shape and size:
            shape[dim] = case.rng.randint(0, 6)
        index = torch.randint(max(size, 1), shape)
        compare(case, coo.gather, torch.gather, dim=dim, index=index, returns="dense")
