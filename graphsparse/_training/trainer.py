"""The public training loop, for our modules or the user's own."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Self

import pandas as pd
import torch
from torch import Tensor, nn

from .._evaluation.split import LinkSplit
from .._graph.arguments import as_count, as_rows
from .._graph.containers import Adjacency
from .._graph.graph import Graph
from .._lists.lister import Lister
from .._sampling.plans import as_fanouts
from ..distributed._ranks import Ranks
from ..io import EdgeList, NodeNames, read_edges
from ..nn import TwoHopPredictor
from ..nn._layers import as_probability
from ..scorers._operations import Candidates
from .calls import attributes_for
from .checks import check_features, check_ranks_agree, check_split
from .given import Given, features_of, is_pyg_split, of_pyg, of_split, of_table
from .job import Job, Metric
from .judge import Judge
from .learner import Learner, has_bfloat16
from .losses import LossFunction, as_loss
from .messages import Messages
from .model import LinkModel
from .model_file import MODEL_FORMAT, describe_model, is_embedding, restore_model
from .negatives import NegativeSampler, as_sampler
from .seeds import RandomStream
from .tables import TableNames
from .task import Task
from .typed_judge import TypedJudge

__all__ = ["Trainer"]


class Trainer:
    """Trains an encoder and a predictor on a split, and keeps the epoch with the best lists.

    Each batch of links is hidden from the graph that the model sees. It runs on the device of the
    modules, and shares the work among the ranks if a process group is initialised. On the CPU, the
    same seed and starting weights give the same result, and torch's global generator is left alone.

    Args:
        encoder: called as `encoder(x, adj_t)`, with PyG's `adj_t` in CSR layout; gives `[N, H]`.
            With PyG's data or with relations, it gets `edge_index` instead, unless it calls that
            parameter `adj_t`. It also gets each of `edge_type`, `edge_weight`, `edge_time` and
            `edge_attr` that it has a parameter for. On a `HeteroData`, all are dicts by type,
            unless it asks for `edge_type`.
        predictor: called as `predictor(h, adj, pairs)`, and with the pairs' `edge_type` if it has
            that parameter; gives `[B]` logits. It sees one graph of all nodes, type after type.
        split: a `LinkSplit`, whose negatives may also be `[2, B, M]`, for each link its own. Or the
            three parts that `SplitLinks` returns. Or a table in any form that `read_edges` takes,
            which is then split as by `EdgeList.split`, and whose nodes go by name.
        x: a tensor with a row for each node, such as features or ids. With a table of edges, also
            anything that `encode_features` takes; such columns are scaled into [-1, 1]. By default
            that of PyG's data, or else its nodes' ids.
        loss: "bce"; "bpr" or "softmax", which compare each link with its share of the negatives;
            or a function from the logits of the links `[B]` and the negatives `[M]` to a mean.
        negatives: "mixed", for one uniform and three hard ones for each link; "uniform"; a pair of
            those two counts; or a function from the training `Graph` and a batch of its links to
            pairs `[2, M]`, or to those and their weights `[M]`.
        optimizer: over both modules. By default Adam at 0.003.
        lr_decay: the rates fall to 0 over the second half of each `fit`. By default they do, unless
            you pass an optimizer.
        batch_size: links in a step, over all ranks. By default a sixteenth, at most 16,384.
        neighbors: how many to sample in each hop around a batch, so that a step does not encode
            the whole graph. Give it one number for each layer of the encoder.
        missing: the share of the surest links that are thought to be absent from the graph. Drawn
            as negatives, such pairs then cost a bounded loss.
        non_links: `[2, K]` pairs that are never listed; by default those that a table denies.
        repeats: a pair may link again at a later time, and so be in two parts of the split.
            Otherwise that is a leak, and is refused.
        valid_at_test: the validation links join the graph for the test, as in ogbl-collab. By
            default they do just in PyG's data, whose test part holds them.
        bfloat16: take the steps under autocast, if the device has that type in hardware.
        seed: for the batches, the negatives and the model's own draws. Rank 0's holds for all.

    >>> import graphsparse as gs, networkx as nx
    >>> split = gs.split_links(torch.tensor(list(nx.karate_club_graph().edges)).t(), 34)
    >>> trainer = Trainer(gs.nn.DegreeEncoder(8), gs.nn.TwoHopPredictor(8), split)
    >>> len(trainer.fit(2)["loss_by_epoch"]), trainer.predict(3).pairs.shape
    (2, torch.Size([2, 102]))
    """

    def __init__(
        self,
        encoder: nn.Module,
        predictor: nn.Module,
        split: Any,
        x: Any = None,
        *,
        loss: str | LossFunction = "bce",
        negatives: str | tuple[int, int] | NegativeSampler = "mixed",
        optimizer: torch.optim.Optimizer | None = None,
        lr_decay: bool | None = None,
        batch_size: int | None = None,
        neighbors: Sequence[int] | None = None,
        missing: float = 0.0,
        non_links: Tensor | None = None,
        repeats: bool = False,
        valid_at_test: bool | None = None,
        bfloat16: bool = False,
        seed: int = 0,
    ) -> None:
        ranks = Ranks.current(_first_parameter(encoder, predictor).device)
        seed = ranks.from_leader(lambda: as_count(seed, "seed"))
        self._names: TableNames | None = None
        scales, joins_valid, given = False, bool(valid_at_test), split
        if isinstance(split, LinkSplit):
            check_split(split, repeats=True)  # its shapes now, and its leaks below
            given = of_split(split, joins_valid)
        elif is_pyg_split(split):
            joins_valid = valid_at_test is not False
            given, features = of_pyg(split, joins_valid)
            x = features if x is None else x
        elif not isinstance(split, Given):
            edges = read_edges(split, weight=None if isinstance(split, EdgeList | Graph) else False)
            given = of_table(edges, seed, joins_valid)
            self._names = TableNames(edges.nodes, edges.columns)
            if not given.stages or not attributes_for(_first_encoder(encoder), given.stages[0]):
                given = Given(given.split)
            non_links = torch.from_numpy(edges.non_links.pairs) if non_links is None else non_links
            x = edges.features if x is None else x
            scales, x = x is not None and not isinstance(x, Tensor), self._names.features(x)
        check_split(split := given.split, repeats)
        if neighbors is not None and given.stages:
            given = _for_mini_batches(given, encoder)
        if joins_valid and len(given.stages) == 2:
            raise ValueError("this split was saved without its graph for valid_at_test")
        task = Task(given, x, ranks.device, non_links, joins_valid)
        if task.is_typed and task.non_links.size:
            raise ValueError("non_links are pairs, and do not go with links that have relations")
        check_features(x, task.seen)
        check_ranks_agree(task, ranks)
        model = _as_model(encoder, predictor, task, scales)
        if neighbors is not None and not len(as_fanouts(neighbors, "neighbors", False)):
            raise ValueError("neighbors must hold a number for at least one hop, or be None")
        if not isinstance(optimizer, torch.optim.Optimizer | None):
            raise TypeError(
                f"optimizer must be an instance of a torch optimizer, got {optimizer!r}"
            )
        if batch_size is None:  # the model cannot see a batch, so it is a small share of the graph
            batch_size = min(max(task.links.size(1) // 16, ranks.size), 1 << 14)
        if bfloat16 and not has_bfloat16(ranks.device):
            warnings.warn(f"{ranks.device} has no bfloat16, so training uses float32", stacklevel=2)
        self._learner = Learner(
            model,
            optimizer or torch.optim.Adam(model.parameters(), 0.003),
            task,
            as_sampler(negatives, task, seed),
            as_loss(loss, as_probability(missing, "missing")),
            as_count(batch_size, "batch_size", ranks.size),
            neighbors,
            optimizer is None if lr_decay is None else lr_decay,
            bfloat16 and has_bfloat16(ranks.device),
            seed,
            ranks,
        )
        self._options: dict[str, Any] = {"loss": loss, "negatives": negatives, "lr_decay": lr_decay}
        self._options |= {"batch_size": batch_size, "neighbors": neighbors, "missing": missing}
        self._options |= {"repeats": repeats, "bfloat16": bfloat16, "seed": seed}
        self._options["valid_at_test"] = joins_valid
        self._options["non_links"] = torch.from_numpy(task.non_links)

    @property
    def split(self) -> LinkSplit:
        """The links that it trains, validates and tests on."""
        return self._learner.task.split

    @property
    def nodes(self) -> NodeNames | None:
        """The names of the ids in `split`, if it was made from a table."""
        return None if self._names is None else self._names.nodes

    def fit(
        self,
        epochs: int = 30,
        patience: int | None = None,
        *,
        metric: Metric = "recall@10",
        select: str | None = None,
        callback: Callable[[dict[str, Any]], object] | None = None,
    ) -> dict[str, Any]:
        """Trains from the modules' present weights, and leaves them with the best epoch's.

        Args:
            epochs: passes over the training links.
            patience: stop once this many epochs in a row have brought no better one.
            metric: "recall@10" and "ndcg@10" judge lists against all non-edges; "auc", "ap", "mrr"
                and "hits@K" use the split's negatives. So does a function, which gets the logits of
                the links and of their negatives, and gives more for a better model. With relations,
                "mrr" and "hits@K" are filtered ranks among all nodes, from both ends of a link.
            select: the metric that chooses the epoch on the validation links; by default `metric`.
            callback: called after each epoch with the result so far.

        Returns:
            `best_epoch`; its `valid` and `test` by `metric`; its `test_metrics`, and the same for
            each scorer under `baselines`; `loss_by_epoch`, `valid_by_epoch` and `select_by_epoch`.
        """
        patience = None if patience is None else as_count(patience, "patience", 1)
        job = Job(self._learner, as_count(epochs, "epochs", 1), patience, metric, select)
        job.run(lambda: None, lambda: callback and callback(asdict(job.record)))
        return asdict(job.record)

    def score_pairs(self, pairs: Any, *, adj: Adjacency | None = None, x: Any = None) -> Tensor:
        """The model's logits. Every rank must make the same call.

        Args:
            pairs: `[2, B]`, numbered as in the split or in `adj`. If it was given a table, and here
                gets no `adj`, pairs of names in any form that `read_pairs` takes. With relations,
                `[3, B]`.
            adj: the graph that the model sees, of the split's kind, or PyG's data if the split was;
                by default the training links.
            x: the nodes' features; by default those of PyG's `adj`, or those of training.

        Returns:
            `[B]`.
        """
        learner, task = self._learner, self._learner.task
        if self._names is not None and adj is None:
            pairs, x = self._names.pairs(pairs), self._names.features(x)
        seen, graph, shape = (task.seen, None, None) if adj is None else task.seen_like(adj)
        if x is None and isinstance(graph, Messages):  # `adj` is PyG's data
            x = features_of(adj, graph)
        check_features(task.x if x is None else x, seen)
        x = learner.x if x is None else learner.model.prepare(x)
        pairs = task.joined(task.checked(pairs, "pairs", shape), graph)
        with RandomStream(pairs.device, learner.seed).active():
            return learner.logits(learner.encoded(x, seen), seen, pairs)

    def predict(
        self, top_k: int = 10, sources: Any = None, *, relation: int | None = None
    ) -> Candidates | pd.DataFrame:
        """The model's best among `LinkPredictor`'s candidates, given the training links.

        Args:
            top_k: the longest list.
            sources: `[S]` rows or, if it was given a table, names; by default all.
            relation: the one to list, if the links have relations. Every node is then a candidate,
                and the result holds `[3, K]` links.

        Returns:
            Pairs and probabilities on the CPU, by ascending source and then best first. If it was
            given a table, a DataFrame with the columns source, target and score.
        """
        k, task = as_count(top_k, "top_k"), self._learner.task
        rows = task.graph.shape[0]
        if sources is None:
            sources = torch.arange(rows)
        elif self._names is not None:
            sources = self._names.sources(sources)
        sources = as_rows(sources, "sources", rows, getattr(sources, "device", torch.device("cpu")))
        if task.is_typed != (relation is not None):
            raise ValueError(
                "predict needs a relation if the split's links have them, and else none"
            )
        if relation is not None:
            asked = sources.unique().repeat(3, 1)
            asked[1], asked[2] = as_count(relation, "relation"), 0
            return TypedJudge(self._learner).lists(task.checked(asked, "relation")[:2], k)
        lister = Lister(task.snapshot, Judge(self._learner).model(task), task.non_links)
        pairs, scores = lister.all_lists(sources.unique().numpy(force=True), k)
        if self._names is not None:
            return self._names.nodes.named(pairs).assign(score=scores)
        return Candidates(torch.from_numpy(pairs), torch.from_numpy(scores).float())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model, the split, `x` and the options, but no code and no optimizer.

        The file is versioned and replaced whole, and `torch.load(weights_only=True)` reads it.

        Args:
            path: the file to write or replace.
        """
        task = self._learner.task
        data = task.given.stored() | {"x": task.x, "options": self._options}
        names = {"table": None if self._names is None else self._names.stored()}
        MODEL_FORMAT.save(path, describe_model(self._learner.model) | _storable(data) | names)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        encoder: nn.Module | None = None,
        predictor: nn.Module | None = None,
        **options: Any,
    ) -> Self:
        """Reads what `save` wrote, or a run folder's `best.pt`. It runs no code from the file.

        Args:
            path: the file.
            encoder, predictor: modules of your own, which receive the saved weights. Ours are
                rebuilt, on the device of yours or else on the CPU.
            **options: other arguments of `Trainer`, in place of the saved ones. To train on, pass
                your own `loss` or `negatives` again. Another `split` needs its `x`, and a run
                folder's model needs both.

        Returns:
            A trainer that scores and lists as the saved one did.
        """
        saved = MODEL_FORMAT.load(path)
        if "encoders" not in saved:
            raise ValueError(f"{path} does not describe its modules; open it with runs.Run.load")
        model = restore_model(saved, encoder, predictor)
        stored = {}
        if "split" in saved:
            stored = saved["options"]
            if "split" in options:  # the saved ids may mean other nodes there
                del stored["non_links"]
                stored["valid_at_test"] = stored.get("valid_at_test") or None
            else:
                stored |= {"split": Given.restored(saved), "x": saved["x"]}
        elif "split" not in options:
            raise ValueError(f"{path} is a run folder's model, which holds no graph; pass split=")
        for name in "loss", "negatives":
            if stored.get(name) == _OWN_FUNCTION:
                stored[name] = _not_saved
        trainer = cls(model, model.predictor, **stored | options)
        if "split" not in options and saved["table"] is not None:
            trainer._names = TableNames.restored(saved["table"])
        return trainer


#: Stands in a file for a function of the user's.
_OWN_FUNCTION = "function"


def _not_saved(*_: Any) -> Any:
    raise ValueError("a loss or negatives of your own are not saved; pass them to Trainer.load")


def _storable(value: Any) -> Any:
    """As tensors and plain values. Tensors are copied, since torch saves a view's whole storage."""
    if isinstance(value, dict):
        return {name: _storable(item) for name, item in value.items()}
    if isinstance(value, Tensor):
        return value.detach().to("cpu", copy=True)
    if isinstance(value, tuple | list | range):
        return tuple(map(_storable, value))
    if callable(value):
        return _OWN_FUNCTION
    return value.tolist() if hasattr(value, "tolist") else value


def _first_parameter(encoder: nn.Module, predictor: nn.Module) -> Tensor:
    for name, module in ("encoder", encoder), ("predictor", predictor):
        if not isinstance(module, nn.Module):
            raise TypeError(f"{name} must be a torch module, got {type(module).__name__}")
    if not (parameters := [*encoder.parameters(), *predictor.parameters()]):
        raise ValueError("neither the encoder nor the predictor has a parameter to train")
    return parameters[0]


def _first_encoder(encoder: nn.Module) -> nn.Module:
    """The encoder itself, or the first of a model that came from a config or a file."""
    return next(iter(encoder.encoders.values())) if isinstance(encoder, LinkModel) else encoder


def _for_mini_batches(given: Given, encoder: nn.Module) -> Given:
    messages, own = given.stages[0], _first_encoder(encoder)
    if messages.is_hetero or len(given.split.train) == 3 or attributes_for(own, messages):
        raise ValueError(
            "neighbors samples a graph without types, relations or attributes; for mini-batches "
            "with those, write a loop over graphsparse.pyg.LinkLoader"
        )
    return given._replace(stages=())


def _as_model(encoder: nn.Module, predictor: nn.Module, task: Task, scales: bool) -> LinkModel:
    kind, x = task.graph.kind, task.x
    if isinstance(predictor, TwoHopPredictor) and predictor.kind != kind:
        raise ValueError(f"the split is {kind}, so give the predictor kind={kind!r}")
    if isinstance(encoder, LinkModel):  # from a config or a file
        return encoder
    has_ids = x is not None and (isinstance(x, dict) or not x.is_floating_point())
    encoders = {"embedding" if is_embedding(encoder) and not has_ids else "own": encoder}
    model = LinkModel(encoders, predictor, x.size(1) if scales else None, None, kind == "directed")
    like = _first_parameter(encoder, predictor)
    model.feature_scale = model.feature_scale.to(like.device, like.dtype)
    if scales:
        model.fit_feature_scale(x)
    return model
