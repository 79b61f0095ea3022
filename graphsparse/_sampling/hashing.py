"""Random numbers that depend on a key and a seed, and on no order of drawing."""

from typing import Any

import numpy as np


def hash_uniform(keys: np.ndarray[Any, Any], seed: int) -> np.ndarray[Any, Any]:
    """A number in [0, 1) for each key, as if drawn at random: SplitMix64's finaliser."""
    z = keys.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return ((z ^ z >> np.uint64(31)) >> np.uint64(11)) / 2.0**53
