"""One model on one split: epochs of training, and scores of pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, distributed, nn

from .._sampling.batching import PermIterator
from ..distributed._ranks import Ranks
from .losses import Loss
from .mini_batches import MiniBatchModel
from .model import SCORING_BATCH, LinkModel
from .negatives import NegativeSampler
from .seeds import RandomStream, derive_seed
from .task import Seen, Task


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    has_onednn = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return has_onednn and torch.ops.mkldnn._is_mkldnn_bf16_supported()


@dataclass(eq=False)
class Learner:
    """Trains `model`, which is on the device of `ranks`, hiding each batch of links from it.

    The model and the sampler draw from torch's global generator as usual. What they get follows
    from the seed, the epoch and the rank, and the caller's stream is left as it was. The model and
    the optimizer are therefore all the state that an interrupted run needs.
    """

    model: LinkModel
    optimizer: torch.optim.Optimizer
    task: Task
    negatives: NegativeSampler
    loss: Loss
    batch_size: int
    neighbors: Sequence[int] | None
    lr_decay: bool
    bfloat16: bool
    seed: int
    ranks: Ranks

    def __post_init__(self) -> None:
        self.x = self.model.prepare(self.task.x)
        self._rates = [group["lr"] for group in self.optimizer.param_groups]
        self._random = RandomStream(self.ranks.device, self.seed, 0, self.ranks.rank)
        self._forward: nn.Module = self.model
        if any(map(nn.parameter.is_lazy, self.model.parameters())):  # a first call sizes them
            self.score(self.task.links[:, :1])
        if self.neighbors is not None:
            self._forward = MiniBatchModel(self.model, self.task, self.neighbors)
            with self._random.active():
                self._forward.check_encoders(self.x)
        if self.ranks.size > 1:
            self._forward = nn.parallel.DistributedDataParallel(
                self._forward, broadcast_buffers=False
            )

    @property
    def steps_per_epoch(self) -> int:
        return len(self._batches(0))

    def train_epoch(self, epoch: int, epochs: int, after_step: Callable[[], object]) -> float:
        """Returns the mean loss of a link with its negatives. `epoch` counts from 1."""
        self.model.train()
        rank, size, links = self.ranks.rank, self.ranks.size, self.task.links
        self._random = RandomStream(self.ranks.device, self.seed, epoch, rank)
        batches = self._batches(epoch)
        total = torch.zeros((), device=self.ranks.device)
        shares = zip(batches, self._batches(epoch, rank, size), strict=True)
        for step, (batch, share) in enumerate(shares):
            if self.lr_decay:
                left = 1 - (epoch - 1 + step / len(batches)) / epochs
                for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
                    group["lr"] = rate * min(1, 2 * left)
            with self._random.active():
                total += self.step(links[:, batch], links[:, share])
            after_step()
        self.copy_leaders_model()  # each rank's BatchNorm has seen other pairs
        return float(self.ranks.sum(total)) / len(batches)

    def copy_leaders_model(self) -> None:
        """DistributedDataParallel keeps the ranks' gradients equal, but not their buffers."""
        if self.ranks.size > 1:
            for tensor in (*self.model.parameters(), *self.model.buffers()):
                distributed.broadcast(tensor.detach(), 0)

    def step(self, batch: Tensor, links: Tensor) -> Tensor:
        """Learns from `links`, this rank's share of the batch. All of the batch is hidden."""
        task, (negatives, weights) = self.task, self._negatives_of(links)
        pairs = task.joined(torch.cat([links, negatives], 1))
        # Cached casts would lose their gradient where a model also runs under no_grad.
        device = self.ranks.device.type
        with torch.autocast(device, torch.bfloat16, self.bfloat16, cache_enabled=False):
            if self.neighbors is None:
                logits = self._forward(self.x, task.without(batch), pairs)
            else:
                logits = self._forward(self.x, task.joined(batch), pairs)
        pos, neg = logits.float().split([links.size(1), negatives.size(1)])
        loss = self.loss(pos, neg, weights) / batch.size(1)
        self.optimizer.zero_grad()
        (loss * self.ranks.size).backward()  # the ranks' gradients are averaged, not summed
        self.optimizer.step()
        return loss.detach()

    def score(self, *parts: Tensor, task: Task | None = None) -> list[Tensor]:
        """For each `[2, ...]` pairs, their logits on every rank, given the task's known links."""
        flat = torch.cat([part.flatten(1).to(self.ranks.device) for part in parts], dim=1)
        logits = self.scorer(task or self.task)(flat)
        pieces = logits.split([part[0].numel() for part in parts])
        return [own.view(part.shape[1:]) for own, part in zip(pieces, parts, strict=True)]

    def scorer(self, task: Task) -> Callable[[Tensor], Tensor]:
        """From pairs or links to logits. It encodes the graph once, at its first call."""
        encoded = cache(lambda: self.encoded(self.x, task.seen))

        def score(pairs: Tensor) -> Tensor:
            with self._random.active():
                return self.logits(encoded(), task.seen, task.joined(pairs))

        return score

    @torch.no_grad()
    def encoded(self, x: Any, seen: Seen) -> Tensor:
        return self.model.eval().encode(x, seen)

    @torch.no_grad()
    def logits(self, h: Tensor, adj: Seen, pairs: Tensor) -> Tensor:
        """Each rank scores its share of the pairs, and gets all."""
        device, rank, size = self.ranks.device, self.ranks.rank, self.ranks.size
        logits = h.new_zeros(pairs.size(1))
        for share in PermIterator(
            device, pairs.size(1), SCORING_BATCH * size, training=False, rank=rank, world_size=size
        ):
            logits[share] = self.model.score(h, adj, pairs[:, share])
        if not self.ranks.sum(logits).isfinite().all():
            raise ValueError("training diverged; lower the learning rates")
        return logits

    def _negatives_of(self, links: Tensor) -> tuple[Tensor, Tensor]:
        drawn = self.negatives(self.task.graph, links)
        pairs, weights = drawn if isinstance(drawn, tuple) else (drawn, None)
        pairs = self.task.checked(pairs, "negatives")
        if weights is None:
            return pairs, torch.ones(pairs.size(1), device=pairs.device)
        if not isinstance(weights, Tensor):
            raise TypeError(f"the sampler's weights must be a tensor, got {type(weights).__name__}")
        if weights.shape != pairs.shape[1:]:
            raise ValueError(
                f"the sampler gave {pairs.size(1)} negatives, but weights of shape "
                f"{list(weights.shape)}"
            )
        if not (weights >= 0).all():
            raise ValueError(f"the sampler's weights must be 0 or more, got {float(weights.min())}")
        return pairs, weights

    def _batches(self, epoch: int, rank: int = 0, world_size: int = 1) -> PermIterator:
        return PermIterator(
            self.ranks.device,
            self.task.links.size(1),
            self.batch_size,
            generator=torch.Generator().manual_seed(derive_seed(self.seed, epoch)),
            rank=rank,
            world_size=world_size,
        )
