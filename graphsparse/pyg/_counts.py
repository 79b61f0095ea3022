"""Checks ratios and shares, and turns them into counts."""

import math
from numbers import Integral, Real


def as_ratio(value: float, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not 0 <= value < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, got {value}")
    return int(value) if isinstance(value, Integral) else float(value)


def as_share(value: float, name: str) -> float:
    """A float is a fraction and an int is a count."""
    share = as_ratio(value, name)
    if isinstance(share, float) and share > 1:
        raise ValueError(f"{name} must be a fraction between 0 and 1, or a count, got {value}")
    return share


def count_of(share: float, total: int) -> int:
    return share if isinstance(share, int) else round_down(share * total)


def round_down(count: float) -> int:
    return math.floor(round(count, 6))  # 0.29 * 100 is a shade under 29


def round_up(count: float) -> int:
    return -round_down(-count)
