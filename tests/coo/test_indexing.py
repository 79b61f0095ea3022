import numpy as np
import pytest
import torch

from graphsparse import coo
from tests.coo.cases import cases, compare


def dense_getitem(x, key):
    return x[key]


def check(case, key, **options):
    return compare(case, coo.getitem, dense_getitem, key=key, returns="scalar or sparse", **options)


def basic_item(size, rng):
    if size and rng.random() < 0.3:
        return rng.randrange(-size, size)
    start, stop = (rng.choice([None, None, rng.randint(-size - 1, size + 1)]) for _ in range(2))
    return slice(start, stop, rng.choice([None, None, 1, 2, 3]))


def decorate(items, rng, extras):
    """Swap a run of items for an ellipsis, and put in items that add a dimension."""
    if rng.random() < 0.4:
        start = rng.randint(0, len(items))
        items[start : rng.randint(start, len(items))] = [...]
    else:
        del items[rng.choice([len(items), rng.randint(0, len(items))]) :]
    for _ in range(rng.choice([0, 0, 1, 2])):
        items.insert(rng.randint(0, len(items)), rng.choice(extras))
    return tuple(items)


def test_integers_and_slices():
    for case in cases(700):
        items = [basic_item(size, case.rng) for size in case.shape]
        check(case, decorate(items, case.rng, [None]))


def test_index_tensors():
    for case in cases(900, min_ndim=1):
        rng = case.rng
        common = [rng.choice([0, *[1, 2, 3, 5] * 4]) for _ in range(rng.choice([1, 1, 2, 3]))]
        items = []
        for size in case.shape:
            shape = [rng.choice([n, n, 1]) for n in common[rng.randrange(len(common)) :]]
            use_tensor = size and rng.random() < 0.6
            items.append(torch.randint(-size, size, shape) if use_tensor else basic_item(size, rng))
        check(case, decorate(items, rng, [None, None, True]), keeps_order=False)


def mask_as_ids(x, key):
    """Torch 2.7 miscounts the dimensions after a mask with several, but not after its ids."""
    parts = [item.nonzero(as_tuple=True) if getattr(item, "ndim", 0) else [item] for item in key]
    return x[tuple(item for part in parts for item in part)]


def test_masks():
    for case in cases(400):
        start = case.rng.randint(0, case.ndim)
        stop = case.rng.randint(min(start + 1, case.ndim), case.ndim)
        items = [basic_item(size, case.rng) for size in case.shape]
        items[start:stop] = [torch.rand(case.shape[start:stop]) < 0.6]
        key = decorate(items, case.rng, [None])
        compare(case, coo.getitem, mask_as_ids, key=key, returns="scalar or sparse")


def test_any_index_on_the_first_dimension_keeps_the_order():
    for case in cases(100, min_ndim=1):
        if size := case.shape[0]:
            check(case, torch.randint(size, (7,)))


@pytest.mark.parametrize(
    "key",
    [
        [2, 0, 0],
        [],
        [True, False, True],
        range(2),
        False,
        np.int64(1),
        np.uint8(2),
        ([[0, 1], [2, 0]],),
        np.array([2, 1], dtype=np.int32),
        torch.tensor([1, 0], dtype=torch.int32),
        (torch.tensor(1), slice(None), [0, 3]),
        (slice(torch.tensor(1), 10**9, 10**9), ...),
        ((0, 1), (1, 1)),
    ],
    ids=repr,
)
def test_other_spellings_of_a_key(key):
    dense = torch.randint(3, (3, 2, 4))
    assert torch.equal(coo.getitem(dense.to_sparse(), key).to_dense(), dense[key])


@pytest.mark.parametrize("sparse_dim", [1, 2])
def test_a_sparse_mask(sparse_dim):
    dense, mask = torch.randint(3, (4, 5, 2)), torch.rand(4, 5) < 0.5
    result = coo.getitem(dense.to_sparse(), mask.to_sparse(sparse_dim))
    assert torch.equal(result.to_dense(), dense[mask])


def test_one_element_is_a_dense_scalar():
    x = torch.sparse_coo_tensor([[1, 0, 1], [2, 0, 2]], [1.0, 5.0, 2.0], (2, 3))
    torch.testing.assert_close(coo.getitem(x, (1, 2)), torch.tensor(3.0))
    torch.testing.assert_close(coo.getitem(x, (0, 1)), torch.tensor(0.0))


def test_an_index_on_a_dense_dimension_leaves_it_dense():
    result = coo.getitem(torch.ones(2, 3, 4).to_sparse(2), (..., [3, 0]))
    assert (result.dense_dim(), result._nnz()) == (1, 6)


def test_dimensions_too_long_for_a_table():
    far = 2**30
    x = torch.sparse_coo_tensor(
        [[3, far, far], [far, 1, far]], [1, 2, 3], (2**31, 2**31)
    ).coalesce()
    ids = torch.tensor([far, 3, 1, far])
    block = coo.getitem(x, (ids[:, None], ids))
    assert block.to_dense().tolist() == [[3, 0, 2, 3], [1, 0, 0, 1], [0, 0, 0, 0], [3, 0, 2, 3]]
    assert coo.getitem(x, (ids, ids.flip(0))).to_dense().tolist() == [3, 0, 0, 3]


def test_part_of_a_lone_entry():
    x = torch.sparse_coo_tensor([[0]], [[1.0, 2.0, 3.0, 4.0]], (2, 4))
    assert coo.getitem(x, (..., slice(2))).to_dense().tolist() == [[1, 2], [0, 0]]


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 1003])
@pytest.mark.parametrize("key", [(..., 5), (..., 6), (slice(2, None), slice(4, 7)), (3, ..., 5)])
def test_a_few_columns_of_many(count, key):
    dense = torch.zeros(max(count, 4), 300)
    rows = torch.arange(count)
    dense[rows, torch.where(rows % 3 == 1, 200, 5)] = rows + 1.0
    x = dense.to_sparse()
    backwards = torch.sparse_coo_tensor(x.indices().flip(1), x.values().flip(0), x.shape)
    for sparse in (x, backwards):
        assert torch.equal(coo.getitem(sparse, key).to_dense(), dense[key])
