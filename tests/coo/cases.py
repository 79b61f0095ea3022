"""Random awkward COO tensors, and the comparison of an operation with its dense counterpart."""

import functools
import itertools
import math
import random
from dataclasses import dataclass

import torch

INEXACT = (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64)
DTYPES = (torch.bool, torch.uint8, torch.int32, torch.int64, *INEXACT)


@dataclass
class Case:
    indices: torch.Tensor
    values: torch.Tensor
    shape: tuple
    coalesced: bool
    rng: random.Random

    @property
    def ndim(self):
        return len(self.shape)

    @property
    def sparse_dim(self):
        return len(self.indices)

    def sparse(self, values):
        return torch.sparse_coo_tensor(
            self.indices, values, self.shape, is_coalesced=self.coalesced, check_invariants=True
        )

    def dense(self, values):
        result = values.new_zeros(self.shape)
        for position, value in zip(self.indices.t().tolist(), values, strict=True):
            result[tuple(position)] += value
        return result + values[:0].sum(dtype=values.dtype)

    def stored(self):
        """A mask over the sparse dimensions of the positions that hold an entry."""
        mask = torch.zeros(self.shape[: self.sparse_dim], dtype=torch.bool)
        for position in self.indices.t().tolist():
            mask[tuple(position)] = True
        return mask

    def any_dim(self):
        return self.rng.randrange(-self.ndim, self.ndim) if self.ndim else self.rng.choice([0, -1])

    def some_dims(self):
        dims = self.rng.sample(range(self.ndim), self.rng.randint(0, self.ndim))
        return tuple(dim - self.ndim * self.rng.randint(0, 1) for dim in dims)


def numbers(shape, dtype):
    """Small whole numbers, so that every sum is exact in half precision too."""
    whole = torch.randint(-3 if dtype.is_signed else 0, 4, (2, *shape))
    return (whole[0] + 1j * whole[1] if dtype.is_complex else whole[0]).to(dtype)


def cases(count=250, *, dtypes=DTYPES, min_ndim=0):
    """Up to 5 dimensions; hybrid, uncoalesced, empty and zero-size tensors among them."""
    for seed in range(count):
        rng = random.Random(seed)
        ndim = max(min_ndim, rng.choice([0, *[1, 2, 2, 3, 3, 4, 5] * 3]))
        shape = tuple(rng.choice([0, *[1, 2, 3, 4] * 6]) for _ in range(ndim))
        sparse_dim = rng.choice([ndim, ndim, rng.randint(0, ndim), rng.randint(min(1, ndim), ndim)])
        everywhere = list(itertools.product(*map(range, shape[:sparse_dim])))
        nnz = min(math.ceil(len(everywhere) * rng.choice([0, 0.2, 0.5, 0.5, 1])), 24)
        coalesced = rng.random() < 0.6
        chosen = (
            sorted(rng.sample(everywhere, nnz)) if coalesced else rng.choices(everywhere, k=nnz)
        )
        indices = torch.tensor(chosen, dtype=torch.long).view(nnz, sparse_dim).t()
        values = numbers((nnz, *shape[sparse_dim:]), dtypes[seed % len(dtypes)])
        yield Case(
            indices if seed % 4 == 0 else indices.contiguous(), values, shape, coalesced, rng
        )


def check_invariants(result):
    indices = result._indices()
    assert indices.is_contiguous()
    assert result._values().is_contiguous()
    positions = indices.t().tolist()
    assert all(0 <= i < n for at in positions for i, n in zip(at, result.shape, strict=False))
    if result.is_coalesced():
        assert all(a < b for a, b in itertools.pairwise(positions)), "the flag is false"


def compare(case, ours, dense, *others, keeps_order=True, returns="sparse", **arguments):
    """Check values, shape, dtype, flag and gradients; `others` are further dense operands.

    `returns` is "sparse", "dense", or "scalar or sparse". Both functions get `arguments`.
    """
    ours, dense = functools.partial(ours, **arguments), functools.partial(dense, **arguments)
    before = case.indices.clone(), case.values.clone()
    expected = dense(case.dense(case.values), *others)
    x = case.sparse(case.values)
    # A tensor made without naming its device would land on "meta" and fail.
    with torch.device("meta"):
        result = ours(x, *others)
    assert result.is_sparse == (expected.ndim > 0 if "or" in returns else returns == "sparse")
    if result.is_sparse:
        check_invariants(result)
        assert result.is_coalesced() or not (keeps_order and case.coalesced), "the flag was lost"
    torch.testing.assert_close(result.to_dense(), expected, equal_nan=True)
    torch.testing.assert_close((case.indices, case.values), before, rtol=0, atol=0)
    if case.values.dtype in INEXACT and expected.isfinite().all():
        _compare_gradients(case, ours, dense, others, numbers(expected.shape, expected.dtype))
    return result


def _compare_gradients(case, ours, dense, others, weights):
    inputs = [t.clone().requires_grad_(t.dtype in INEXACT) for t in (case.values, *others)]
    leaves = [t for t in inputs if t.requires_grad]
    expected = torch.autograd.grad(dense(case.dense(inputs[0]), *inputs[1:]), leaves, weights)
    result = ours(case.sparse(inputs[0]), *inputs[1:])
    if result.is_sparse:
        check_invariants(result)
        # Through `values()`, so that the gradient which arrives is itself sparse.
        result = result.coalesce()
        at = tuple(result.indices())
        result = result.values()
        weights = weights[at].expand_as(result)
    found = torch.autograd.grad(result, leaves, weights)
    coarse = any(leaf.element_size() == 2 for leaf in leaves)
    torch.testing.assert_close(found, expected, **({"rtol": 0.05, "atol": 0.1} if coarse else {}))
