"""How good a model is on links with relations: it ranks each among all nodes that could answer."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import torch
from torch import Tensor

from .._evaluation.ranks import filtered_ranks
from .._graph.edges import has_edges
from .._graph.graph import Graph
from .._lists.list_evaluation import MOST_SOURCES, K
from .._lists.pair_evaluation import cutoff, measure
from ..scorers._operations import Candidates
from .judge import LIST_METRICS, checked_metric, on_negatives
from .learner import Learner

#: From `[3, B]` links to their scores.
_Score = Callable[[Tensor], Tensor]
#: After each epoch, so many links are ranked that they make about this many pairs.
_VALIDATION_PAIRS = 4_000_000
#: However large the graph, at least this many links are ranked.
_FEWEST_LINKS = 200
#: This many pairs are scored at a time.
_PAIRS = 1 << 19


class TypedJudge:
    """It has the methods of `Judge`. "mrr" and "hits@K" are filtered, and count both ends."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._task, self._split = learner, learner.task, learner.task.split

    def reported(self, metric: str) -> list[str]:
        return list(
            dict.fromkeys([checked_metric(metric), "mrr", "hits@1", "hits@10", "auc", "ap"])
        )

    def validation(self, metrics: Sequence[str]) -> dict[str, float]:
        task, split = self._task, self._split
        found = on_negatives(self._learner, _of_pairs(metrics), split.valid, split.valid_neg, task)
        most = max(_VALIDATION_PAIRS // task.graph.shape[1], _FEWEST_LINKS)
        score = self._learner.scorer(task)
        return found | self._ranked(metrics, score, split.valid, most, task.graph)

    def test_pairs(self, metrics: Sequence[str]) -> dict[str, float]:
        pairs = self._split.test, self._split.test_neg
        return on_negatives(self._learner, _of_pairs(metrics), *pairs, self._task.at_test)

    def test_lists(self, metrics: Sequence[str]) -> dict[str, float]:
        return self._on_test(self._learner.scorer(self._task.at_test), metrics)

    def baselines(self, metrics: Sequence[str]) -> dict[str, dict[str, float]]:
        """Popularity: how many links of its relation each end has."""
        train = self._task.at_test.split.train.to(self._task.graph.device)
        count = self._task.num_relations
        tables = [(train[end] * count + train[1]).sort().values for end in (0, 2)]

        def popularity(links: Tensor) -> Tensor:
            keys = (links[end] * count + links[1] for end in (0, 2))
            both = zip(tables, keys, strict=True)
            u, v = (
                torch.searchsorted(x, own, right=True) - torch.searchsorted(x, own)
                for x, own in both
            )
            return (u + v).double()

        pos, neg = (
            popularity(x.to(train.device)) for x in (self._split.test, self._split.test_neg)
        )
        found = {name: measure(name, pos, neg) for name in _of_pairs(metrics)}
        return {"popularity": found | self._on_test(popularity, metrics)}

    def lists(self, questions: Tensor, k: int) -> Candidates:
        """The best new `[3, K]` links for `[2, Q]` sources and relations, with probabilities."""
        links, logits = self._best(self._learner.scorer(self._task), questions, k, self._task.graph)
        return Candidates(links.cpu(), logits.float().sigmoid().cpu())

    def _on_test(self, score: _Score, metrics: Sequence[str]) -> dict[str, float]:
        earlier = self._task.typed_graph(self._links("train", "valid"))
        metrics = [*metrics, *LIST_METRICS]
        return self._ranked(metrics, score, self._split.test, MOST_SOURCES, earlier)

    def _ranked(
        self, metrics: Sequence[str], score: _Score, held: Tensor, most: int, earlier: Graph
    ) -> dict[str, float]:
        """Of a uniform sample of at most `most` links. Lists leave out the `earlier` ones."""
        generator, found = torch.Generator().manual_seed(self._learner.seed), {}
        held = held.to(earlier.device)
        some = held[:, torch.randperm(held.size(1), generator=generator)[:most]]
        if on_ranks := [name for name in metrics if name == "mrr" or name.startswith("hits@")]:
            ways = some, torch.stack([some[2], ~some[1], some[0]])
            ranks = torch.cat(
                [
                    filtered_ranks(scores, way[:, at], self._known)
                    for way in ways
                    for at, scores in self._answers(score, way[:2])
                ]
            )
            for name in on_ranks:
                each = 1 / ranks if name == "mrr" else ranks <= cutoff(name)
                found[name] = float(each.double().mean())
        if on_lists := [name for name in LIST_METRICS if name in metrics]:
            count = self._task.num_relations
            links, scores = self._best(score, some[:2].unique(dim=1), K, earlier)
            lists, wanted, asked = (
                torch.stack([x[0] * count + x[1], x[2]]) for x in (links, held, some)
            )
            own = Candidates(lists, scores), wanted[:, torch.isin(wanted[0], asked[0])]
            found |= {name: LIST_METRICS[name](*own) for name in on_lists}
        return found

    def _best(
        self, score: _Score, questions: Tensor, k: int, known: Graph
    ) -> tuple[Tensor, Tensor]:
        links, values = [questions.new_empty(3, 0)], [torch.empty(0, device=questions.device)]
        for at, scores in self._answers(score, questions):
            every = _with_all_nodes(questions[:, at], scores.size(1))
            is_old = has_edges(known, every)
            if known.kind != "bipartite":
                is_old |= every[0] == every[2]
            scores = scores.masked_fill(is_old.view_as(scores), -torch.inf)
            best, nodes = (x[:, :k] for x in scores.sort(dim=1, descending=True, stable=True))
            found = torch.cat([questions[:, at, None].expand(-1, -1, nodes.size(1)), nodes[None]])
            links.append(found[:, best.isfinite()])
            values.append(best[best.isfinite()])
        return torch.cat(links, dim=1), torch.cat(values)

    def _answers(self, score: _Score, questions: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """For some of the `[2, Q]` questions at a time, the score of every node. All their
        relations are r, or all are ~r. A node of the wrong type scores minus infinity."""
        is_backward, links = bool((questions[1] < 0).any()), self._task.graph._links
        size = self._task.graph.shape[not is_backward]
        for start in range(0, questions.size(1), step := max(_PAIRS // size, 1)):
            every = _with_all_nodes(questions[:, start : start + step], size)
            answer, is_allowed = every[2], torch.ones_like(every[0], dtype=torch.bool)
            if is_backward:
                every = torch.stack([every[2], ~every[1], every[0]])
            if links is not None and links.node_ptr is not None and links.end_types is not None:
                wanted, ptr = links.end_types[every[1], int(not is_backward)], links.node_ptr
                is_allowed = (answer >= ptr[wanted]) & (answer < ptr[wanted + 1])
            own = score(every[:, is_allowed])
            scores = own.new_full(is_allowed.shape, -torch.inf).masked_scatter_(is_allowed, own)
            yield slice(start, start + step), scores.view(-1, size)

    def _links(self, *parts: str) -> Tensor:
        links = torch.cat([getattr(self._split, x) for x in parts], dim=1)
        return links.to(self._task.graph.device)

    @cached_property
    def _known(self) -> Graph:
        return self._task.typed_graph(self._links("train", "valid", "test"))


def _of_pairs(metrics: Sequence[str]) -> list[str]:
    return [name for name in metrics if name in ("auc", "ap")]


def _with_all_nodes(questions: Tensor, size: int) -> Tensor:
    nodes = torch.arange(size, device=questions.device).repeat(questions.size(1))
    return torch.cat([questions.repeat_interleave(size, dim=1), nodes[None]])
