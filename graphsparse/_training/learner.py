"""One model on one split: epochs of training, and scores of held-out links."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

import graphsparse as gs

from .._graph.arguments import as_pairs
from ..nn import TwoHopPredictor
from .model import SCORING_BATCH, LinkModel
from .negatives import NegativeSampler
from .neighborhoods import neighborhood, takes_sets
from .ranks import ALONE, Ranks
from .seeds import RandomStream, derive_seed
from .task import Task


@dataclass(frozen=True)
class Regimen:
    """How steps are taken."""

    #: Over all ranks. By default a sixteenth of the links, at most 16,384.
    batch_size: int | None = None
    #: For each hop, how many to sample around a batch. By default the whole graph is encoded.
    neighbors: Sequence[int] | None = None
    #: The share of the sure links that the graph lacks, and which so turn up as negatives.
    missing: float = 0.0
    #: If given, the rates fall to 0 over the second half of this many epochs.
    decay_over: int | None = None
    bfloat16: bool = False


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.ops.mkldnn._is_mkldnn_bf16_supported()


class Learner:
    """Trains `model`, which is on the device of `ranks`, hiding each batch of links from it.

    The model and the sampler draw from torch's global generator as usual. What they get follows
    from the seed, the epoch and the rank, and the caller's stream is left as it was. The model and
    the optimizer are therefore all the state that an interrupted run needs.
    """

    def __init__(
        self,
        model: LinkModel,
        optimizer: torch.optim.Optimizer,
        task: Task,
        negatives: NegativeSampler,
        regimen: Regimen,
        seed: int = 0,
        ranks: Ranks = ALONE,
    ) -> None:
        self.model, self.optimizer, self.task, self.regimen = model, optimizer, task, regimen
        self.negatives, self.seed, self.ranks = negatives, seed, ranks
        self.x = model.prepare(task.x)
        # The model cannot see a batch, so it is a small share of the graph.
        usual = min(max(task.links.size(1) // 16, ranks.size), 1 << 14)
        self.batch_size = regimen.batch_size or usual
        if self.batch_size < ranks.size:
            raise ValueError(f"batch_size is {self.batch_size}, too few for {ranks.size} processes")
        self._rates = [group["lr"] for group in optimizer.param_groups]
        self._random = RandomStream(ranks.device, seed, 0, ranks.rank)
        predictor, kind = model.predictor, task.graph.kind
        if isinstance(predictor, TwoHopPredictor) and predictor.kind != kind:
            raise ValueError(f"the split is {kind}, so give the predictor kind={kind!r}")
        if regimen.neighbors is not None:
            self._check_mini_batches()
        self._forward: nn.Module = model
        if ranks.size > 1:
            self._forward = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)

    @property
    def steps_per_epoch(self) -> int:
        return len(self._batches(0))

    def train_epoch(self, epoch: int, after_step: Callable[[], object] = lambda: None) -> float:
        """Returns the mean loss of a link plus that of its negatives."""
        self.model.train()
        rank, size, links = self.ranks.rank, self.ranks.size, self.task.links
        self._random = RandomStream(self.ranks.device, self.seed, epoch, rank)
        batches = self._batches(epoch)
        total = torch.zeros((), device=self.ranks.device)
        shares = zip(batches, self._batches(epoch, rank, size), strict=True)
        for step, (batch, share) in enumerate(shares):
            self._set_rates(epoch - 1 + step / len(batches))
            with self._random.active():
                total += self.step(links[:, batch], links[:, share])
            after_step()
        return float(self.ranks.sum(total)) / len(batches)

    def step(self, batch: Tensor, links: Tensor) -> Tensor:
        """Learns from `links`, this rank's share of the batch. All of the batch is hidden."""
        count, (negatives, weights) = links.size(1), self._negatives_of(links)
        pairs = self.task.joined(torch.cat([links, negatives], dim=1))
        # Cached casts would lose their gradient where a model also runs under no_grad.
        kind = self.ranks.device.type
        with torch.autocast(kind, torch.bfloat16, self.regimen.bfloat16, cache_enabled=False):
            logits = self._logits(pairs, self.task.joined(batch))
        right, wrong = logits.float().split([count, negatives.size(1)])
        penalties = softplus(wrong)
        if self.regimen.missing:  # -log(1 - (1 - missing) * p), which is bounded
            penalties = penalties - softplus(wrong + math.log(self.regimen.missing))
        loss = (softplus(-right).sum() + (penalties * weights).sum()) / batch.size(1)
        self.optimizer.zero_grad()
        (loss * self.ranks.size).backward()  # the ranks' gradients are averaged, not summed
        self.optimizer.step()
        return loss.detach()

    @torch.no_grad()
    def score(self, *parts: Tensor) -> list[Tensor]:
        """For each `[2, ...]` pairs, their logits on every rank, given the training edges."""
        self.model.eval()
        device, rank, size, adj = self.ranks.device, self.ranks.rank, self.ranks.size, self.task.adj
        pairs = self.task.joined(torch.cat([part.flatten(1).to(device) for part in parts], dim=1))
        shares = gs.PermIterator(
            device, pairs.size(1), SCORING_BATCH * size, training=False, rank=rank, world_size=size
        )
        with self._random.active():
            h = self.model.encode(self.x, adj)
            logits = h.new_zeros(pairs.size(1))
            for share in shares:
                logits[share] = self.model.score(h, adj, pairs[:, share])
        if not self.ranks.sum(logits).isfinite().all():
            raise ValueError("training diverged; lower the learning rates")
        pieces = logits.split([part[0].numel() for part in parts])
        return [own.view(part.shape[1:]) for own, part in zip(pieces, parts, strict=True)]

    def _check_mini_batches(self) -> None:
        """On the ends of one link, since a batch may reach every node and so hide a mismatch."""
        model, link = self.model, self.task.joined(self.task.links[:, :1])
        if takes_sets(model.predictor) and model.predictor.edge_dropout:
            warnings.warn(
                "the predictor's edge_dropout does not apply with neighbors", stacklevel=4
            )
        near = neighborhood(self.task.adj, link, link, self.task.mutual, [1], nn.Identity())
        with torch.no_grad(), self._random.active():
            model.eval().encode_near(self.x, near)
        model.train()

    def _logits(self, pairs: Tensor, hidden: Tensor) -> Tensor:
        adj, mutual, neighbors = self.task.adj, self.task.mutual, self.regimen.neighbors
        if neighbors is None:
            return self._forward(self.x, gs.remove_edges(adj, hidden, undirected=mutual), pairs)
        near = neighborhood(adj, pairs, hidden, mutual, neighbors, self.model.predictor)
        return self._forward(self.x, near, near.pairs)

    def _negatives_of(self, links: Tensor) -> tuple[Tensor, Tensor | float]:
        drawn = self.negatives(self.task.graph, links)
        pairs, weights = drawn if isinstance(drawn, tuple) else (drawn, None)
        pairs = torch.stack(as_pairs(pairs, "negatives", self.task.graph.shape, links.device))
        if weights is None:
            return pairs, 1.0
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

    def _set_rates(self, epochs_done: float) -> None:
        if (epochs := self.regimen.decay_over) is not None:
            for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * min(1, 2 * (1 - epochs_done / epochs))

    def _batches(self, epoch: int, rank: int = 0, world_size: int = 1) -> gs.PermIterator:
        return gs.PermIterator(
            self.ranks.device,
            self.task.links.size(1),
            self.batch_size,
            generator=torch.Generator().manual_seed(derive_seed(self.seed, epoch)),
            rank=rank,
            world_size=world_size,
        )
