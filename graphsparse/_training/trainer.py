"""One model on one split: epochs of training, and scores of held-out links."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

import graphsparse as gs

from ..cli._config import Config
from ..cli._data import Graph
from .model import LinkModel
from .ranks import Ranks

#: How many pairs are scored at a time outside training.
SCORING_BATCH = 1 << 15


def derive_seed(*keys: int) -> int:
    """An unrelated seed for each list of keys."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0])


class Trainer:
    """An epoch's random numbers follow from the seed, the epoch and the rank, and nothing else.

    The model and the optimizer are therefore all the state that an interrupted run needs.
    """

    def __init__(self, config: Config, graph: Graph, seed: int, ranks: Ranks) -> None:
        self.seed, self.ranks, self.split = seed, ranks, graph.split(config.data, seed)
        self.edges = self.split.train.to(ranks.device)
        self.adj = graph.adjacency(self.edges)
        self.num_non_edges = graph.num_nodes * (graph.num_nodes - 1) - len(self.adj.values())
        # A batch's edges are hidden from the model, so by default it is a small share of them.
        default_batch = min(max(self.edges.size(1) // 16, ranks.size), 1 << 14)
        self.batch_size = config.batch_size or default_batch
        if self.batch_size < ranks.size:
            raise ValueError(f"batch_size is {self.batch_size}, too few for {ranks.size} processes")

        torch.manual_seed(derive_seed(seed))
        self.model = LinkModel(config, graph.num_nodes, 0 if graph.x is None else graph.x.size(1))
        if graph.x is not None and config.data.features is not None:
            self.model.fit_feature_scale(graph.x)
        self.x = self.model.to(ranks.device).prepare(graph.x)
        groups = [
            {"params": self.model.encoders.parameters(), "lr": config.encoder.lr},
            {"params": self.model.predictor.parameters(), "lr": config.predictor.lr},
        ]
        self.optimizer = torch.optim.Adam(groups, fused=True)
        self._forward: nn.Module = self.model
        if ranks.size > 1:
            self._forward = nn.parallel.DistributedDataParallel(self.model, broadcast_buffers=False)

    def batches(self, epoch: int, rank: int = 0, world_size: int = 1) -> gs.PermIterator:
        return gs.PermIterator(
            self.ranks.device,
            self.edges.size(1),
            self.batch_size,
            generator=torch.Generator().manual_seed(derive_seed(self.seed, epoch)),
            rank=rank,
            world_size=world_size,
        )

    def train_epoch(self, epoch: int, after_step: Callable[[], object] = lambda: None) -> float:
        """Returns the mean loss of a link plus that of a negative."""
        self.model.train()
        torch.manual_seed(derive_seed(self.seed, epoch, self.ranks.rank))
        batches, shares = self.batches(epoch), self.batches(epoch, self.ranks.rank, self.ranks.size)
        total = torch.zeros((), device=self.ranks.device)
        for batch, share in zip(batches, shares, strict=True):
            total += self._step(self.edges[:, batch], self.edges[:, share])
            after_step()
        return float(self.ranks.sum(total)) / len(batches)

    def _step(self, batch: Tensor, links: Tensor) -> Tensor:
        """Learns from `links`, this rank's share of the batch. All of the batch is hidden."""
        visible = gs.remove_edges(self.adj, batch, undirected=self.split.undirected)
        count = links.size(1)
        # An undirected graph is stored both ways, so no reverse needs looking up.
        negatives = gs.sample_negatives(self.adj, min(count, self.num_non_edges), undirected=False)
        logits = self._forward(self.x, visible, torch.cat([links, negatives], dim=1))
        loss = (softplus(-logits[:count]).sum() + softplus(logits[count:]).sum()) / batch.size(1)
        self.optimizer.zero_grad()
        (loss * self.ranks.size).backward()  # the ranks' gradients are averaged, not summed
        self.optimizer.step()
        return loss.detach()

    @torch.no_grad()
    def score(self, links: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of both, on every rank, given the training edges."""
        self.model.eval()
        device, rank, size = self.ranks.device, self.ranks.rank, self.ranks.size
        pairs = torch.cat([links, negatives.flatten(1)], dim=1).to(device)
        h = self.model.encode(self.x, self.adj)
        logits = h.new_zeros(pairs.size(1))
        for share in gs.PermIterator(
            device, len(logits), SCORING_BATCH * size, training=False, rank=rank, world_size=size
        ):
            logits[share] = self.model.predictor(h, self.adj, pairs[:, share])
        if not self.ranks.sum(logits).isfinite().all():
            raise ValueError("training diverged; lower encoder.lr and predictor.lr")
        return logits[: links.size(1)], logits[links.size(1) :].view(negatives.shape[1:])
