"""Questions to the other ranks, and their answers, in rounds of all-to-all.

Ranks may ask different questions in one round, and different numbers of them in one *turn*. A rank
that has no more to ask goes on answering until none has, so nothing hangs on an uneven batch.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

Message = Sequence[Tensor]
#: The errors of a caller's own arguments, after which it still answers the others.
_ARGUMENT_ERRORS = ValueError, TypeError, IndexError


class Exchange:
    """`answer(question, parts)` is how this rank answers. Parts arrive as bytes."""

    def __init__(self, group: Any, answer: Callable[[int, list[Tensor]], Message]) -> None:
        self._group, self._answer = group, answer
        self.rank, self.size, self._device = 0, 1, "cpu"
        if distributed.is_available() and distributed.is_initialized():
            self.rank, self.size = distributed.get_rank(group), distributed.get_world_size(group)
            self._device = "cuda" if distributed.get_backend(group) == "nccl" else "cpu"
        self._is_in_turn = self._is_in_round = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        if self._is_in_turn:
            yield
            return
        self._is_in_turn = True
        try:
            yield
        except _ARGUMENT_ERRORS:
            if not self._is_in_round:
                self._serve()
            raise
        else:
            self._serve()
        finally:
            self._is_in_turn = False

    def ask(self, question: int, messages: Sequence[Message | None]) -> list[list[Tensor] | None]:
        """Sends each rank its message, if not None, and gives each one's answer, or None."""
        with self.turn():
            answers = self._round(question, messages) or []
            if (own := messages[self.rank]) is not None:
                answers[self.rank] = _as_bytes(self._answer(question, _as_bytes(own)))
            return answers

    def greatest(self, number: int) -> int:
        """The greatest of the numbers that all ranks pass. Call it outside a turn."""
        if self.size == 1:
            return number
        own = torch.tensor(number, device=self._device)
        distributed.all_reduce(own, distributed.ReduceOp.MAX, self._group)
        return int(own)

    def _serve(self) -> None:
        """Answers the other ranks until none has a question."""
        while self._round(-1, [None] * self.size) is not None:
            pass

    def _round(
        self, question: int, messages: Sequence[Message | None]
    ) -> list[list[Tensor] | None] | None:
        """Swaps questions, then answers. A question of -1 is none; gives None if all are."""
        if self.size == 1:
            return None if question < 0 else [None]
        self._is_in_round = True
        sent = [None if rank == self.rank else x for rank, x in enumerate(messages)]
        questions, received = self._swap(question, sent)
        answers = None
        if max(questions) >= 0:
            asked = zip(questions, received, strict=True)
            answers = self._swap(0, [x and self._answer(own, x) for own, x in asked])[1]
        self._is_in_round = False
        return answers

    def _swap(
        self, tag: int, messages: Sequence[Message | None]
    ) -> tuple[list[int], list[list[Tensor] | None]]:
        """Each rank's tag, and its message. Unless a tag is 0 or more, no message follows."""
        packed = [[] if message is None else _packed(message) for message in messages]
        sizes = [sum(map(len, parts)) for parts in packed]
        heads = torch.tensor([[tag, size] for size in sizes], device=self._device)
        distributed.all_to_all_single(theirs := torch.empty_like(heads), heads, group=self._group)
        tags, lengths = theirs.t().tolist()
        if max(tags) < 0:
            return tags, [None] * self.size
        ours = torch.cat([_PADDING[:0], *(part for parts in packed for part in parts)])
        got = torch.empty(sum(lengths), dtype=torch.uint8, device=self._device)
        distributed.all_to_all_single(got, ours.to(self._device), lengths, sizes, self._group)
        return tags, [_unpacked(x) if len(x) else None for x in got.cpu().split(lengths)]


_PADDING = torch.zeros(8, dtype=torch.uint8, device="cpu")


def _as_bytes(message: Message) -> list[Tensor]:
    return [
        x.reshape(-1).contiguous().view(torch.uint8) if x.numel() else _PADDING[:0] for x in message
    ]


def _packed(message: Message) -> list[Tensor]:
    """The number of parts, their lengths, and the parts, each from a multiple of eight bytes on."""
    parts = _as_bytes(message)
    head = torch.from_numpy(np.array([len(parts), *map(len, parts)], np.int64).view(np.uint8))
    return [head, *(x for part in parts for x in (part, _PADDING[: -len(part) % 8]))]


def _unpacked(data: Tensor) -> list[Tensor]:
    words, parts = data.numpy().view(np.int64), []
    at = 8 * (1 + int(words[0]))
    for length in words[1 : 1 + words[0]].tolist():
        parts.append(data[at : at + length])
        at += length + -length % 8
    return parts
