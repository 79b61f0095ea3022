"""Statistical checks. Tests are seeded, and a right sampler fails one once in a million seeds."""

from collections import Counter

import scipy.stats
import torch


def follows(outcomes, probabilities):
    """Whether hashable `outcomes` pass a chi-square test against {outcome: probability}."""
    counts = Counter(outcomes)
    if not set(counts) <= set(probabilities):
        return False
    total = sum(counts.values())
    observed = [counts[outcome] for outcome in probabilities]
    expected = [total * p for p in probabilities.values()]
    return scipy.stats.chisquare(observed, expected).pvalue > 1e-6


def uniform(outcomes):
    outcomes = list(outcomes)
    return dict.fromkeys(outcomes, 1 / len(outcomes))


def unbiased(samples, expected):
    """Whether each column of `samples` has its expected mean, within 5.5 standard errors."""
    samples, expected = samples.double(), torch.as_tensor(expected).double()
    error = samples.std(0) / len(samples) ** 0.5
    return bool(((samples.mean(0) - expected).abs() <= 5.5 * error + 1e-6 * expected.abs()).all())
