"""Takes the supported sparse containers apart and puts them together, without checking ids."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import torch
from torch import Tensor

from .._kernels import Pattern
from .autograd import csr_tensor, csr_values, row_ids
from .edits import mark_ours
from .links import Links
from .names import Origin

#: A `torch_sparse.SparseTensor`, a 2-d torch tensor in CSR or COO layout, or a `Graph` around one.
Adjacency: TypeAlias = Any
Layout: TypeAlias = Literal["SparseTensor", "csr", "coo"]
Kind: TypeAlias = Literal["undirected", "directed", "bipartite"]


@dataclass(frozen=True, eq=False)
class Bare:
    """A checked pattern and its values, in place of a CSR tensor. No caller can reach it.

    A tensor needs a value for each entry, and with 2**31 entries, columns of 8 bytes.
    """

    pattern: Pattern
    values: Tensor | None
    as_tensor: Callable[[], Tensor]


@dataclass(frozen=True, eq=False)
class Declared:
    """A container with its meaning: all that the view needs to know of a `Graph`."""

    _held: Adjacency
    kind: Kind
    weighted: bool
    _links: Links | None = None
    _origin: Origin | None = None

    @property
    def adj(self) -> Adjacency:
        """The matrix. That of a mapped Graph is made on first use, with a value for each entry."""
        if isinstance(self._held, Bare):
            vars(self)["_held"] = self._held.as_tensor()
        return self._held

    @classmethod
    def _unchecked(cls, *fields: Any) -> Self:
        """Skips a subclass's constructor, for fields that are known to fit together."""
        graph = object.__new__(cls)
        Declared.__init__(graph, *fields)
        return graph

    def _around(self, adj: Adjacency, links: Links | None = None) -> Self:
        """The same meaning for a container that is known to bear it."""
        return self._unchecked(adj, self.kind, self.weighted, links, self._origin)


class Stored(NamedTuple):
    """A container's own index arrays. `rows` holds row pointers if `compressed`, else row ids."""

    layout: Layout
    owner: object  # lives as long as the arrays do
    shape: tuple[int, int]
    compressed: bool
    rows: Tensor
    col: Tensor


def is_sparse_tensor(x: object) -> bool:
    """Whoever holds a SparseTensor has imported torch_sparse, so we need not."""
    return isinstance(x, getattr(sys.modules.get("torch_sparse"), "SparseTensor", ()))


def unwrap(adj: Adjacency, name: str) -> Stored:
    if is_sparse_tensor(adj):
        # `storage.rowptr()` would run torch_sparse's C++ over row ids that nobody has checked.
        storage = adj.storage
        compressed = storage.has_rowptr()
        rows = storage.rowptr() if compressed else storage.row()
        m, n = storage.sparse_sizes()
        return Stored("SparseTensor", storage, (int(m), int(n)), compressed, rows, storage.col())
    if not isinstance(adj, Tensor) or adj.layout not in (torch.sparse_csr, torch.sparse_coo):
        raise TypeError(_not_an_adjacency(adj, name))
    if adj.sparse_dim() != 2 or adj.dim() - adj.dense_dim() != 2:
        raise ValueError(
            f"{name} must be a matrix with 2 sparse dimensions, got shape {list(adj.shape)} "
            f"with {adj.dim() - adj.dense_dim()}"
        )
    shape = adj.size(0), adj.size(1)
    if adj.layout == torch.sparse_csr:
        return Stored("csr", adj, shape, True, adj.crow_indices(), adj.col_indices())
    row, col = adj._indices()
    return Stored("coo", adj, shape, False, row, col)


def held_by(adj: Adjacency) -> Adjacency:
    """The container, without the Graph around it."""
    return adj._held if isinstance(adj, Declared) else adj


def stored_values(adj: Adjacency) -> Tensor | None:
    """The values in stored order, with their gradient; None if each is an implicit 1."""
    if isinstance(adj, Bare):
        return adj.values
    if is_sparse_tensor(adj):
        return adj.storage.value()
    if adj.layout == torch.sparse_csr:
        return csr_values(adj)
    if adj.is_coalesced():
        return adj.values()
    return _UncoalescedValues.apply(adj) if adj.requires_grad else adj._values()


def wrap(
    layout: Layout, rowptr: Tensor, col: Tensor, values: Tensor | None, shape: tuple[int, int]
) -> Adjacency:
    """A container over int64 arrays whose rows are sorted and free of repeats."""
    if layout == "SparseTensor":
        return sparse_tensor_class()(
            rowptr=rowptr,
            col=col,
            value=values,
            sparse_sizes=shape,
            is_sorted=True,
            trust_data=True,
        )
    if values is None:
        values = torch.ones(len(col), device=col.device)
    size = (*shape, *values.shape[1:])
    if layout == "csr":
        return mark_ours(csr_tensor(rowptr, col, values, size))
    indices = torch.stack([row_ids(rowptr, len(col)), col])
    matrix = torch.sparse_coo_tensor(
        indices, values, size, device=col.device, is_coalesced=True, check_invariants=False
    )
    return mark_ours(matrix)


def sparse_tensor_class() -> Any:
    try:
        from torch_sparse import SparseTensor
    except (ImportError, OSError) as error:  # a build for another torch raises OSError
        raise ImportError(
            f"a SparseTensor needs a working torch_sparse ({error}); "
            "everything else in graphsparse also takes torch's CSR and COO tensors"
        ) from error
    return SparseTensor


def _not_an_adjacency(x: object, name: str) -> str:
    rule = f"{name} must be a SparseTensor or a torch tensor in CSR or COO layout"
    if type(x) is Tensor and x.layout == torch.strided:
        return (
            f"{rule}, got a dense tensor of shape {list(x.shape)}; "
            "use from_edge_index for an edge list, or .to_sparse_csr() for a matrix"
        )
    kind = x.layout if type(x) is Tensor else type(x).__name__
    return f"{rule}, got {kind}; to_csr converts CSC, EdgeIndex and scipy matrices"


class _UncoalescedValues(torch.autograd.Function):
    """`x._values()`, which torch does not differentiate."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return x._values().clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        # Repeats are only ever summed, so they share one gradient. Torch adds up the repeats of
        # what we return; each therefore carries its share.
        (x,) = ctx.saved_tensors
        row, col = indices = x._indices()
        _, slot, repeats = (row * x.size(1) + col).unique(return_inverse=True, return_counts=True)
        share = grad / repeats[slot].view(-1, *[1] * (grad.dim() - 1))
        return torch.sparse_coo_tensor(
            indices, share, x.shape, device=x.device, check_invariants=False
        )
