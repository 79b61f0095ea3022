"""One model on one split: epochs of training, and scores of held-out links."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

import graphsparse as gs

from .model import LinkModel
from .ranks import ALONE, Ranks
from .seeds import RandomStream, derive_seed

#: How many pairs are scored at a time outside training.
SCORING_BATCH = 1 << 15
#: From the training graph and a batch of its links `[2, B]` to negatives `[2, M]`.
NegativeSampler = Callable[[Tensor, Tensor], Tensor]


def uniform_negatives(adj: Tensor, links: Tensor) -> Tensor:
    """A non-edge for each link, or all that there are."""
    num_non_edges = len(adj) * (len(adj) - 1) - len(adj.values())
    # An undirected graph is stored both ways, so no reverse needs looking up.
    return gs.sample_negatives(adj, min(links.size(1), num_non_edges), undirected=False)


class Trainer:
    """Trains `model` on `split.train`, hiding each batch of links from it.

    The model and the sampler draw from torch's global generator as usual. What they get follows
    from the seed, the epoch and the rank, and the caller's stream is left as it was. The model and
    the optimizer are therefore all the state that an interrupted run needs.

    Args:
        model: on the device of `ranks`.
        x: raw node features, `[N, model.num_features]`.
        batch_size: over all ranks. By default a sixteenth of the links, at most 16,384.
    """

    def __init__(
        self,
        model: LinkModel,
        optimizer: torch.optim.Optimizer,
        split: gs.LinkSplit,
        x: Tensor | None = None,
        *,
        negatives: NegativeSampler = uniform_negatives,
        batch_size: int | None = None,
        seed: int = 0,
        ranks: Ranks = ALONE,
    ) -> None:
        self.model, self.optimizer, self.split = model, optimizer, split
        self.negatives, self.seed, self.ranks = negatives, seed, ranks
        self.edges = split.train.to(ranks.device)
        self.adj = gs.from_edge_index(self.edges, split.size, undirected=split.undirected)
        self.x = model.prepare(x)
        if batch_size is None:  # the model cannot see a batch, so it is a small share of the graph
            batch_size = min(max(self.edges.size(1) // 16, ranks.size), 1 << 14)
        if batch_size < ranks.size:
            raise ValueError(f"batch_size is {batch_size}, too few for {ranks.size} processes")
        self.batch_size = batch_size
        self._random = RandomStream(ranks.device, seed, 0, ranks.rank)
        self._forward: nn.Module = model
        if ranks.size > 1:
            self._forward = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)

    @property
    def steps_per_epoch(self) -> int:
        return len(self._batches(0))

    def train_epoch(self, epoch: int, after_step: Callable[[], object] = lambda: None) -> float:
        """Returns the mean loss of a link plus that of a negative."""
        self.model.train()
        rank, size = self.ranks.rank, self.ranks.size
        self._random = RandomStream(self.ranks.device, self.seed, epoch, rank)
        batches, shares = self._batches(epoch), self._batches(epoch, rank, size)
        total = torch.zeros((), device=self.ranks.device)
        for batch, share in zip(batches, shares, strict=True):
            with self._random.active():
                total += self._step(self.edges[:, batch], self.edges[:, share])
            after_step()
        return float(self.ranks.sum(total)) / len(batches)

    @torch.no_grad()
    def score(self, links: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of both, on every rank, given the training edges."""
        self.model.eval()
        device, rank, size = self.ranks.device, self.ranks.rank, self.ranks.size
        pairs = torch.cat([links, negatives.flatten(1)], dim=1).to(device)
        shares = gs.PermIterator(
            device, pairs.size(1), SCORING_BATCH * size, training=False, rank=rank, world_size=size
        )
        with self._random.active():
            h = self.model.encode(self.x, self.adj)
            logits = h.new_zeros(pairs.size(1))
            for share in shares:
                logits[share] = self.model.predictor(h, self.adj, pairs[:, share])
        if not self.ranks.sum(logits).isfinite().all():
            raise ValueError("training diverged; lower the learning rates")
        return logits[: links.size(1)], logits[links.size(1) :].view(negatives.shape[1:])

    def _batches(self, epoch: int, rank: int = 0, world_size: int = 1) -> gs.PermIterator:
        return gs.PermIterator(
            self.ranks.device,
            self.edges.size(1),
            self.batch_size,
            generator=torch.Generator().manual_seed(derive_seed(self.seed, epoch)),
            rank=rank,
            world_size=world_size,
        )

    def _step(self, batch: Tensor, links: Tensor) -> Tensor:
        """Learns from `links`, this rank's share of the batch. All of the batch is hidden."""
        visible = gs.remove_edges(self.adj, batch, undirected=self.split.undirected)
        count, negatives = links.size(1), self.negatives(self.adj, links)
        logits = self._forward(self.x, visible, torch.cat([links, negatives], dim=1))
        loss = (softplus(-logits[:count]).sum() + softplus(logits[count:]).sum()) / batch.size(1)
        self.optimizer.zero_grad()
        (loss * self.ranks.size).backward()  # the ranks' gradients are averaged, not summed
        self.optimizer.step()
        return loss.detach()
