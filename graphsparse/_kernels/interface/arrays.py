"""The arrays that pass between the operations and the kernels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack, to_dlpack

T = TypeVar("T")

#: A count or a cap that no row reaches.
UNLIMITED = 2**62


@dataclass(frozen=True, eq=False)
class Pattern:
    """CSR indices that no caller can reach: in range, each row sorted and free of repeats.

    A *position* is an index into `col`.
    """

    rowptr: Tensor  # int64
    col: Tensor  # of `column_dtype(shape[1])`
    shape: tuple[int, int]
    _derived: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def device(self) -> torch.device:
        return self.col.device

    @property
    def num_entries(self) -> int:
        return self.col.size(0)

    @property
    def no_positions(self) -> Tensor:
        return self.rowptr[:0]

    def cached(self, build: Callable[["Pattern"], T]) -> T:
        """`build(self)`, computed once and kept for as long as the pattern lives."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]

    def known(self, build: Callable[["Pattern"], T]) -> T | None:
        """What `cached` would return, if that costs nothing."""
        return self._derived.get(build)

    def assume(self, build: Callable[["Pattern"], T], result: T) -> None:
        """Spares `cached` the work, for a pattern that derives from one whose result is known."""
        self._derived[build] = result

    def to(self, device: torch.device | str) -> "Pattern":
        if self.device == torch.device(device):
            return self
        return self.cached(_on_cpu) if str(device) == "cpu" else _moved(self, device)


class RemotePattern(Pattern):
    """A pattern whose rows lie in other processes. Only its own back end can read them."""

    def __init__(self, shape: tuple[int, int], num_entries: int, backend: Any) -> None:
        vars(self).update(shape=shape, _num_entries=num_entries, backend=backend, _derived={})

    def __getattr__(self, name: str) -> Any:
        if name not in ("rowptr", "col"):
            raise AttributeError(name)
        raise TypeError(
            "this call needs the whole graph, but each rank of a ShardedGraph holds a share of it; "
            "ShardedGraph's documentation lists the calls that it takes"
        )

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    @property
    def num_entries(self) -> int:
        return self._num_entries

    @property
    def no_positions(self) -> Tensor:
        return torch.empty(0, dtype=torch.long, device="cpu")


class RemoteRows:
    """A tensor whose rows lie with all ranks. Reading some is a collective call.

    Attributes:
        shape, dtype, device: as for a tensor.
    """

    def __init__(self, fetch: Callable[..., Tensor], count: int, own: Tensor) -> None:
        self._fetch, self.dtype, self.device = fetch, own.dtype, own.device
        self.shape = torch.Size([count, *own.shape[1:]])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Tensor) -> Tensor:
        return self._fetch(rows)

    def index_select(self, dim: int, index: Tensor) -> Tensor:
        return self._fetch(index)


def _moved(pattern: Pattern, device: torch.device | str) -> Pattern:
    return Pattern(pattern.rowptr.to(device), pattern.col.to(device), pattern.shape)


def _on_cpu(pattern: Pattern) -> Pattern:
    return _moved(pattern, "cpu")


def column_dtype(num_columns: int) -> torch.dtype:
    """Narrow ids halve the memory that kernels read and double what one vector holds."""
    return torch.int32 if num_columns < 2**31 else torch.int64


def borrowed(tensor: Tensor) -> Tensor:
    """An alias of a caller's tensor, for kernels to read.

    `.numpy()` on the tensor itself would forbid resizing it for good, and so `adj += other`.
    """
    return from_dlpack(to_dlpack(tensor)) if tensor.is_cpu else tensor


class Rows(NamedTuple):
    """Fresh CSR arrays for a result: int64 indices, each row sorted and free of repeats."""

    rowptr: Tensor
    col: Tensor
    values: Tensor | None
