"""The back end of a pattern whose rows lie with all ranks. It fetches; the usual one computes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._graph.links import pointers
from .._kernels import Pattern, RemotePattern, backend_for, column_dtype
from .._kernels.interface.sampling import Plan, Reached, Relations, Seeds
from .._kernels.portable.sampling import PortableSampling
from ._exchange import Exchange, Message
from ._hops import Hop, expand
from ._shard import Shard

_QUESTIONS = "find", "pairs_at", "values_at", "degrees", "take_rows", "draw", "features"
_CPU = torch.device("cpu")


class Shards:
    """This rank's part of a graph, of its transpose if that is needed, and of the features."""

    def __init__(self, group: Any) -> None:
        self.exchange = Exchange(group, self._answer)
        self.parts: list[Shard] = []
        self.x = torch.empty(0)

    def _answer(self, question: int, parts: list[Tensor]) -> Message:
        which, number = divmod(question, len(_QUESTIONS))
        shard, arguments = self.parts[which], [x.view(torch.int64) for x in parts]
        if _QUESTIONS[number] == "features":
            return [self.x[shard.own_rows(*arguments)]]
        return getattr(shard, _QUESTIONS[number])(*arguments)


class RemoteBackend:
    """Serves `shards.parts[which]`: 0 is the graph, and 1 its transpose.

    Whatever is not about a `RemotePattern` goes to the CPU's back end.
    """

    def __init__(self, shards: Shards, which: int) -> None:
        self._shards, self._which, self.shard = shards, which, shards.parts[which]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(backend_for(_CPU), name)

    def turn(self) -> AbstractContextManager[None]:
        return self._shards.exchange.turn()

    def greatest(self, number: int) -> int:
        """The greatest of the numbers that all ranks pass."""
        return self._shards.exchange.greatest(number)

    def find(self, pattern: Pattern, row: Tensor, col: Tensor) -> Tensor:
        if not isinstance(pattern, RemotePattern):
            return backend_for(_CPU).find(pattern, row, col)
        return pattern.backend.fetch("find", torch.int64, (), row, col)

    def take_rows(self, pattern: Pattern, rows: Tensor, hidden: Tensor) -> Pattern:
        """Of a remote pattern, the rows must ascend."""
        if not isinstance(pattern, RemotePattern):
            return backend_for(_CPU).take_rows(pattern, rows, hidden)
        remote, width = pattern.backend, pattern.shape[1]
        parts = rows.tensor_split(torch.searchsorted(rows, remote.shard.row_starts[1:-1]))
        both = zip(parts, remote.by_owner(hidden), strict=True)
        answers = remote.ask("take_rows", [x if len(x[0]) else None for x in both])
        sizes, col = _joined(answers, torch.int64, column_dtype(width))
        return Pattern(pointers(sizes), col, (len(rows), width))

    def locate(self, pattern: Pattern, pairs: Tensor, forwards: bool, backwards: bool) -> Tensor:
        ways = (pairs, forwards), (pairs.flip(0), backwards)
        col, row = torch.cat([way for way, is_wanted in ways if is_wanted], dim=1)
        positions = self.find(pattern, row, col)
        return self.distinct(positions[positions >= 0])

    def expand(self, graph: Relations, plan: Plan, seeds: Seeds) -> Reached:
        """Any `weights` stand for the graph's own values."""
        hidden, shape = self.by_owner(seeds.hidden), graph.pattern.shape

        def draw(rows: Tensor, hop: Hop) -> list[Tensor]:
            places, options = self._places(rows, self.shard.row_starts), torch.tensor(hop)
            asked = zip(places, hidden, strict=True)
            answers = self.ask(
                "draw", [(rows[x], x, gaps, options) if len(x) else None for x, gaps in asked]
            )
            return _joined(answers, torch.int32, column_dtype(shape[1]), torch.int64, torch.float64)

        return expand(draw, shape[0], plan, seeds, graph.weights is not None)

    expand_pairs = PortableSampling.expand_pairs  # by `number`, `locate` and `expand`

    def pairs_at(self, positions: Tensor) -> Tensor:
        """`[2, B]`: their rows and columns."""
        return self.fetch("pairs_at", torch.int64, (2,), positions).t().contiguous()

    def degrees(self, rows: Tensor) -> Tensor:
        """As in `Shard`."""
        return self.fetch("degrees", torch.float64, (), rows)

    def fetch(
        self, question: str, dtype: torch.dtype, shape: Sequence[int], *ids: Tensor
    ) -> Tensor:
        """An answer of one shape for each id: a row or, if the question says so, a position."""
        starts = self.shard.entry_starts if question.endswith("_at") else self.shard.row_starts
        if len(ids[0]) == 0:
            return torch.empty(0, *shape, dtype=dtype, device=_CPU)
        places = self._places(ids[0], starts)
        answers = self.ask(question, [[x[at] for x in ids] if len(at) else None for at in places])
        found = torch.empty(len(ids[0]), *shape, dtype=dtype, device=_CPU)
        for at, answer in zip(places, answers, strict=True):
            if answer is not None and found.numel():
                found.index_copy_(0, at, answer[0].view(dtype).view(len(at), *shape))
        return found

    def ask(self, question: str, messages: Sequence[Message | None]) -> list[list[Tensor] | None]:
        number = self._which * len(_QUESTIONS) + _QUESTIONS.index(question)
        return self._shards.exchange.ask(number, messages)

    def by_owner(self, positions: Tensor) -> Sequence[Tensor]:
        """Cuts ascending positions into those of each rank."""
        return positions.tensor_split(torch.searchsorted(positions, self.shard.entry_starts[1:-1]))

    def _places(self, ids: Tensor, starts: Tensor) -> Sequence[Tensor]:
        """For each rank, where among the ids its own are."""
        owners = starts[1:-1].numpy().searchsorted(ids.numpy(), "right")
        owners = owners.astype(np.min_scalar_type(len(starts)))  # which NumPy sorts by counting
        counts = np.bincount(owners, minlength=len(starts) - 1)
        return torch.from_numpy(np.argsort(owners, kind="stable")).split(counts.tolist())


def _joined(answers: list[list[Tensor] | None], *dtypes: torch.dtype) -> list[Tensor]:
    """Joins the ranks' answers part by part. A part that they lack is empty."""
    return [
        torch.cat(
            [torch.empty(0, dtype=dtype, device=_CPU)]
            + [x[i].view(dtype) for x in answers if x is not None and i < len(x)]
        )
        for i, dtype in enumerate(dtypes)
    ]
