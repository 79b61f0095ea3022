"""A linear model of which of a question's candidates is its answer."""

from typing import NamedTuple

import numpy as np

from .._evaluation.order import Array


def log_softmax(z: Array, sizes: Array, counted: Array | bool = True) -> Array:
    """Within each run of `sizes`, against its `counted` members, of which it has at least one."""
    starts, own = sizes.cumsum() - sizes, np.where(counted, z, -np.inf)
    highest = np.maximum.reduceat(own, starts).repeat(sizes)
    return z - highest - np.log(np.add.reduceat(np.exp(own - highest), starts)).repeat(sizes)


class Choices(NamedTuple):
    """Some questions, each with a sample of its candidates that holds an answer."""

    is_answer: Array
    offset: Array  # minus the log of the rate at which each candidate was sampled
    sizes: Array

    def sums(self, values: Array) -> Array:
        """Over each candidate's question."""
        starts = self.sizes.cumsum() - self.sizes
        return np.add.reduceat(values, starts, axis=-1).repeat(self.sizes, axis=-1)

    def slopes(self, z: Array) -> tuple[Array, Array]:
        """The slope and the curvature of the loss in each score."""
        share = np.exp(log_softmax(z + self.offset, self.sizes))
        expected = share * self.sums(self.is_answer.astype(float))
        return expected - self.is_answer, expected * (1 - share)

    def fit(self, x: Array, prior: Array, ridge: float, rounds: int) -> Array:
        """Weights for the float32 `[F, B]` `x`, which are drawn to `prior`, by Newton's method."""
        answers = self.sums(self.is_answer.astype(float))

        def evaluate(w: Array) -> tuple[Array, float]:
            logs = log_softmax(w.astype(np.float32) @ x + self.offset, self.sizes)
            return np.exp(logs), ridge * np.square(w - prior).sum() / 2 - logs[self.is_answer].sum()

        w, (share, loss) = prior, evaluate(prior)
        for _ in range(rounds):
            slope = x @ (answers * share - self.is_answer).astype(np.float32) + ridge * (w - prior)
            centred = x - self.sums(x * share.astype(np.float32))
            centred *= np.sqrt(answers * share).astype(np.float32)
            step = np.linalg.solve(centred @ centred.T + ridge * np.eye(len(w)), slope)
            for _ in range(12):
                share, lower = evaluate(w - step)
                if lower <= loss:
                    break
                step /= 2
            w, loss = w - step, lower
        return w
