"""The training loop, for a model of the user's own."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor, distributed, nn

import graphsparse as gs

from .._graph.arguments import as_count, as_pairs, as_rows
from .._sampling.plans import as_fanouts
from ..nn import NCNEncoder, SpectralEncoder
from ..nn._layers import as_probability
from .job import EpochFinished, Job, JobEvent
from .judge import Judge
from .learner import Learner, Regimen, has_bfloat16
from .model import LinkModel
from .negatives import HARD, Negatives, NegativeSampler
from .ranks import ALONE, Ranks
from .task import Task, check_split

__all__ = ["Trainer"]


class Trainer:
    """Trains an encoder and a predictor on a split, and keeps the epoch with the best lists.

    Each batch of links is hidden from the graph that the model sees. It runs on the device of the
    modules, and shares the work among the ranks if a process group is initialised. On the CPU, the
    same seed and starting weights give the same result, and torch's global generator is left alone.

    Args:
        encoder: called as `encoder(x, adj)`, with `adj` in CSR layout; gives `[N, H]`.
        predictor: called as `predictor(h, adj, pairs)`; gives `[B]` logits. For both, a bipartite
            graph is one symmetric `adj` in which the columns follow the rows.
        split: its negatives may also be `[2, B, M]`, for each link its own, as in HeaRT.
        x: anything with a row for each node, such as features or ids.
        negatives: "mixed", for uniform and hard ones; "uniform"; or a function from the training
            `Graph` and a batch of its links to pairs `[2, M]`, or to those and their weights `[M]`.
        optimizer: over both modules. By default Adam at 0.003, which falls to 0 over the second
            half of each `fit`. The rates of your own are left to you.
        batch_size: links in a step, over all ranks. By default a sixteenth, at most 16,384.
        neighbors: how many to sample in each hop around a batch, so that a step does not encode
            the whole graph. Give it one number for each layer of the encoder.
        missing: the share of the surest links that are thought to be absent from the graph. Drawn
            as negatives, such pairs then cost a bounded loss.
        bfloat16: take the steps under autocast, if the device has that type in hardware.
        seed: for the batches, the negatives and the model's own draws.

    >>> import networkx as nx
    >>> split = gs.split_links(torch.tensor(list(nx.karate_club_graph().edges)).t(), 34)
    >>> trainer = Trainer(gs.nn.DegreeEncoder(8), gs.nn.TwoHopPredictor(8), split)
    >>> len(trainer.fit(2)["loss_by_epoch"]), trainer.predict(3).pairs.shape
    (2, torch.Size([2, 102]))
    """

    def __init__(
        self,
        encoder: nn.Module,
        predictor: nn.Module,
        split: gs.LinkSplit,
        x: Tensor | None = None,
        *,
        negatives: str | NegativeSampler = "mixed",
        optimizer: torch.optim.Optimizer | None = None,
        batch_size: int | None = None,
        neighbors: Sequence[int] | None = None,
        missing: float = 0.0,
        bfloat16: bool = False,
        seed: int = 0,
    ) -> None:
        model = _as_model(encoder, predictor, x)
        ranks, seed = _ranks_of(model), as_count(seed, "seed")
        task = _as_task(split, x, ranks.device)
        if not callable(negatives):
            if negatives not in ("mixed", "uniform"):
                raise ValueError(
                    f"negatives must be 'mixed', 'uniform' or a function, got {negatives!r}"
                )
            negatives = Negatives(task, 1, HARD * (negatives == "mixed"), seed)
        if neighbors is not None and not len(as_fanouts(neighbors, "neighbors", False)):
            raise ValueError("neighbors must hold a number for at least one hop, or be None")
        if not isinstance(optimizer, torch.optim.Optimizer | None):
            raise TypeError(
                f"optimizer must be an instance of a torch optimizer, got {optimizer!r}"
            )
        if bfloat16 and not has_bfloat16(ranks.device):
            warnings.warn(f"{ranks.device} has no bfloat16, so training uses float32", stacklevel=2)
        regimen = Regimen(
            None if batch_size is None else as_count(batch_size, "batch_size", 1),
            neighbors,
            as_probability(missing, "missing"),
            bfloat16=bfloat16 and has_bfloat16(ranks.device),
        )
        self._decays = optimizer is None
        optimizer = optimizer or torch.optim.Adam(model.parameters(), 0.003)
        model.feature_scale = model.feature_scale.to(next(model.parameters()))
        self._learner = Learner(model, optimizer, task, negatives, regimen, seed, ranks)

    def fit(
        self,
        epochs: int = 30,
        *,
        metric: str = "recall@10",
        callback: Callable[[dict[str, Any]], object] | None = None,
    ) -> dict[str, Any]:
        """Trains from the modules' present weights, and leaves them with the best epoch's.

        Args:
            epochs: passes over the training links.
            metric: chooses the epoch on the validation links. "recall@10" and "ndcg@10" judge
                lists against all non-edges; "auc", "ap", "mrr" and "hits@K" use the split's
                negatives.
            callback: called after each epoch with the result so far.

        Returns:
            `best_epoch`; its `valid` and `test` by `metric`; its `test_metrics`, and the same for
            each scorer under `baselines`; `loss_by_epoch` and `valid_by_epoch`.
        """
        learner, epochs = self._learner, as_count(epochs, "epochs", 1)
        learner.regimen = replace(learner.regimen, decay_over=epochs if self._decays else None)

        def report(event: JobEvent) -> None:
            if callback is not None and isinstance(event, EpochFinished):
                callback(asdict(event.record))

        job = Job(lambda seed: learner, epochs=epochs, metric=metric, seed=learner.seed)
        return asdict(job.run(report)[0])

    def score_pairs(self, pairs: Tensor) -> Tensor:
        """The model's logits, given the training links. Every rank must make the same call.

        Args:
            pairs: `[2, B]`, numbered as in the split.

        Returns:
            `[B]`.
        """
        return self._learner.score(torch.stack(as_pairs(pairs, "pairs", self._shape)))[0]

    def predict(self, top_k: int = 10, sources: Tensor | None = None) -> gs.Candidates:
        """The model's best among `LinkPredictor`'s candidates, given the training links.

        Args:
            top_k: the longest list.
            sources: `[S]` rows; by default all.

        Returns:
            Pairs and probabilities on the CPU, by ascending source and then best first.
        """
        k, task = as_count(top_k, "top_k"), self._learner.task
        sources = torch.arange(self._shape[0]) if sources is None else sources
        sources = as_rows(
            sources, "sources", self._shape[0], getattr(sources, "device", ALONE.device)
        )
        lister = Judge(self._learner).lister(k, sources.unique())
        found = [gs.Candidates(torch.empty(2, 0, dtype=torch.int64), torch.empty(0))]
        found += [
            lister.lists(some, k, i) for i, some in enumerate(lister.blocks(lister.sources, k))
        ]
        pairs = torch.cat([own.pairs.cpu() for own in found], dim=1)
        pairs[1] -= task.offset
        return gs.Candidates(pairs, torch.cat([own.scores.cpu().float() for own in found]))

    @property
    def _shape(self) -> tuple[int, int]:
        return self._learner.task.graph.shape


def _as_model(encoder: nn.Module, predictor: nn.Module, x: Any) -> LinkModel:
    for name, module in ("encoder", encoder), ("predictor", predictor):
        if not isinstance(module, nn.Module):
            raise TypeError(f"{name} must be a torch module, got {type(module).__name__}")
    embeds = isinstance(encoder, NCNEncoder) and encoder.bias is None
    embeds |= isinstance(encoder, SpectralEncoder) and encoder.num_nodes is not None
    embeds &= not isinstance(x, Tensor) or x.is_floating_point()  # ids of the user's own go first
    model = LinkModel({"embedding" if embeds else "own": encoder}, predictor, None)
    if not list(model.parameters()):
        raise ValueError("neither the encoder nor the predictor has a parameter to train")
    return model


def _ranks_of(model: nn.Module) -> Ranks:
    device = next(model.parameters()).device
    if distributed.is_available() and distributed.is_initialized():
        return Ranks(device, distributed.get_rank(), distributed.get_world_size())
    return Ranks(device)


def _as_task(split: Any, x: Any, device: torch.device) -> Task:
    if not isinstance(split, gs.LinkSplit):
        raise TypeError(f"split must be a LinkSplit, got {type(split).__name__}")
    check_split(split)
    task = Task(split, x, device)
    if x is not None and (not isinstance(x, Tensor) or x.shape[:1] != task.adj.shape[:1]):
        found = list(x.shape) if isinstance(x, Tensor) else type(x).__name__
        raise ValueError(
            f"x must be a tensor with a row for each of {len(task.adj)} nodes, got {found}"
        )
    if x is not None and x.layout == torch.strided and len(bad := (~x.isfinite()).nonzero()):
        raise ValueError(f"x must be finite, but x{bad[0].tolist()} is {x[tuple(bad[0])]}")
    return task
