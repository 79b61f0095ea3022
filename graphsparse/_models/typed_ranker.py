"""The ranker of a graph with relations: which candidate is the answer, and how many are missing?

A candidate's share of its question is a softmax over a linear model for each step and over trees
that all steps have in common. Other trees estimate how many answers the question is missing. The
product of the two is a chance, in the order of the shares.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from .._evaluation.order import Array, best_of_each
from .softmax import Choices, log_softmax
from .trees import Trees
from .typed_examples import Batch

#: What is believed before any example is seen. Other features start with no weight.
_PRIOR = dict.fromkeys(("rule_best", "rule_flow", "knn", "near", "sources", "link_recent1"), 0.4)
#: How firmly the common weights are drawn to that, and each step's weights to the common ones.
_RIDGE, _STEP_RIDGE = 3, 30
#: A wrong candidate is kept at this many times its share by a first, rough model.
_KEPT = 20
#: But at least at this rate.
_RAREST = 0.03
#: The rough model learns from about this many candidates.
_ROUGH = 150_000
#: The trees start from this share of the common linear model.
_START = 0.5
#: The step's own linear model has this share of the say, and the trees the rest.
_OWN = 0.35
#: One tree is grown for this many answers.
_ANSWERS_PER_TREE = 40
_MOST_TREES, _COUNTING_TREES = 600, 80
_SETTINGS = {"num_leaves": 31, "min_sum_hessian_in_leaf": 2}


@dataclass(frozen=True, eq=False)
class TypedRanker:
    names: list[str]  # of its features
    knees: Array  # the linear models take log(feature + knee)
    weights: Array  # [F, steps]; a step that has no column takes that of step 0
    trees: Trees
    usual: float  # the log of the mean number of hidden answers among a question's candidates
    counting: Trees  # corrects that, from the best candidate's features and its share

    def __post_init__(self) -> None:
        highest = max(self.trees.feature.max(initial=0) + 1, self.counting.feature.max(initial=0))
        if not len(self.names) == len(self.knees) == len(self.weights) >= highest:
            raise ValueError("the ranker's parts have different features")

    def log_counts(
        self, table: Array, step: Array, sizes: Array, is_first: Array
    ) -> tuple[Array, Array]:
        """For each candidate, the log of its share of its question, and that of the number of
        hidden links that the question is expected to have."""
        logs = log_softmax(self.scores(table, step), sizes, is_first).clip(max=0)
        owner = np.arange(len(sizes)).repeat(sizes)
        best = best_of_each(owner, np.where(is_first, logs, -np.inf), 1)
        return logs, (self.usual + self.counting(_summary(table, logs, best)))[owner]

    def scores(self, table: Array, step: Array) -> Array:
        z, step = (1 - _OWN) * self.trees(table), np.where(step < self.weights.shape[1], step, 0)
        for row, knee, weights in zip(table, self.knees, self.weights, strict=True):
            z += weights[step] * np.log(row + knee)  # unlike a product, the same in any batch
        return z

    @staticmethod
    def fit(
        batches: Iterable[Batch], names: list[str], seed: int, advance: Callable[[float], None]
    ) -> "TypedRanker":
        """Without any batch, it ranks by `_PRIOR`."""
        prior, none = np.array([_PRIOR.get(name, 0.0) for name in names]), Trees.parse("")
        with threadpool_limits(1, "blas"):  # the last bits of a product depend on its threads
            sample = _Sample.of(batches, prior, np.random.default_rng(seed))
            if sample is None:
                knees = np.full(len(names), 0.01, np.float32)
                return TypedRanker(names, knees, prior[:, None], none, np.log(0.05), none)
            table, choices, step = sample.answered()
            x = sample.scale(table)
            common = choices.fit(x, sample.rough, _RIDGE, 2)
            own = np.tile(common[:, None], step.max() + 1)
            for one in np.unique(step):
                rows = (step == one).repeat(choices.sizes)
                part = Choices(
                    choices.is_answer[rows], choices.offset[rows], choices.sizes[step == one]
                )
                own[:, one] = part.fit(x[:, rows], common, _STEP_RIDGE, 2)
            start = _START * (common.astype(np.float32) @ x).astype(np.float64)
        del x
        count = int(np.clip(choices.is_answer.sum() // _ANSWERS_PER_TREE, 10, _MOST_TREES))
        trees = Trees.grow(table, start, choices.slopes, count, seed, advance, **_SETTINGS)
        weights = ((1 - _OWN) * _START * common[:, None] + _OWN * own) / sample.scale.spread
        ranker = TypedRanker(names, sample.scale.knees[:, 0], weights, trees, 0, none)
        usual, counting = ranker._counting(sample, seed)
        return replace(ranker, usual=usual, counting=counting)

    def _counting(self, sample: "_Sample", seed: int) -> tuple[float, Trees]:
        """A Poisson regression, in which a question stands for all that were drawn at its rate."""
        (is_answer, offset, sizes), owner = sample.choices, sample.owner
        z = self.scores(sample.table, sample.step[owner])
        logs = log_softmax(z + offset, sizes) - offset
        table = _summary(sample.table, logs, best_of_each(owner, z, 1))
        counts = np.bincount(owner, is_answer)
        weight = sample.rate.max() / sample.rate
        usual = float(np.log(weight @ counts / weight.sum()))

        def objective(z: Array) -> tuple[Array, Array]:
            return weight * (np.exp(z) - counts), weight * (np.exp(z) + counts) / 2

        start = np.full(len(sizes), usual)
        settings = {"num_leaves": 12, "learning_rate": 0.2}
        return usual, Trees.grow(
            table, start, objective, _COUNTING_TREES, seed, lambda _: None, **settings
        )


def _summary(table: Array, logs: Array, best: Array) -> Array:
    return np.vstack([table[:, best], logs[best]], dtype=np.float32)


class _Scale(NamedTuple):
    """Columns that make each feature's logarithm standard."""

    knees: Array
    mean: Array
    spread: Array

    @staticmethod
    def of(table: Array) -> "_Scale":
        knees = np.array([[np.quantile(x[x > 0], 0.3) if x.any() else 1] for x in table], "f4")
        logs = np.log(table + knees.clip(1e-12, out=knees))
        return _Scale(knees, logs.mean(1, keepdims=True), logs.std(1, keepdims=True) + 0.05)

    def __call__(self, table: Array) -> Array:
        x = table + self.knees
        np.log(x, out=x)
        x -= self.mean
        x /= self.spread
        return x


class _Sample(NamedTuple):
    """The answers, and those other candidates that a rough model takes for answers."""

    table: Array
    choices: Choices
    step: Array  # of each question
    rate: Array
    scale: _Scale
    rough: Array

    @property
    def owner(self) -> Array:
        return np.arange(len(self.step)).repeat(self.choices.sizes)

    @staticmethod
    def of(batches: Iterable[Batch], prior: Array, rng: np.random.Generator) -> "_Sample | None":
        """Only the first few batches are ever held whole."""
        batches, first = iter(batches), list[Batch]()
        for batch in batches:
            first.append(batch)
            if sum(x.is_answer.size for x in first) > _ROUGH and batch.is_answer.any():
                break
        if not any(batch.is_answer.any() for batch in first):
            return None
        table, _, is_answer, sizes, step, rate = map(np.hstack, zip(*first, strict=True))
        scale = _Scale.of(table[:, :: 1 + table.shape[1] // 20_000])
        whole = _Sample(
            table, Choices(is_answer, np.zeros(len(is_answer)), sizes), step, rate, scale, prior
        )
        table, choices, _ = whole.answered()
        rough, parts = choices.fit(scale(table), prior, _RIDGE, 6), []
        for batch in (x for some in (first, batches) for x in some):
            z = rough.astype(np.float32) @ scale(batch.features)
            share = np.exp(log_softmax(z, batch.sizes))
            chance = np.maximum((_KEPT * share).clip(_RAREST, 1), batch.is_answer)
            owner = np.arange(len(batch.sizes)).repeat(batch.sizes)
            chance[best_of_each(owner, z, 1)] = 1
            kept = rng.random(len(z)) < chance
            own = batch.is_answer[kept], -np.log(chance[kept]), np.bincount(owner[kept])
            parts.append((batch.features[:, kept], *own, batch.step, batch.rate))
        table, *rest, step, rate = map(np.hstack, zip(*parts, strict=True))
        return _Sample(table, Choices(*rest), step, rate, scale, rough)

    def answered(self) -> tuple[Array, Choices, Array]:
        """The table, the choices and the steps of the questions with an answer."""
        is_answer, offset, sizes = self.choices
        kept = np.bincount(self.owner, is_answer) > 0
        rows = kept.repeat(sizes)
        return (
            self.table[:, rows],
            Choices(is_answer[rows], offset[rows], sizes[kept]),
            self.step[kept],
        )
