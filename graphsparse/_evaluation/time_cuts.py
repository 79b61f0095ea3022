"""Where to cut pairs that are sorted by time, so that training precedes what is held out.

Simultaneous links give each other away: two pairs of a paper's authors imply the third.
"""

import math

from torch import Tensor


def sizes_between_times(times: Tensor, valid: int, test: int) -> tuple[int, int]:
    """The sizes of the held-out parts, once each cut has moved to the nearest change of time.

    `times` ascend. The end of training moves however far it must, but leaves no part empty. The
    rest is shared in the proportion asked for. Its cut moves only if both parts keep half their
    pairs, since neither part is trained on.
    """
    total, wanted = len(times), valid + test
    if wanted in (0, total):
        held_out = wanted
    else:
        held_out = _nearest_cut(times, wanted, (valid > 0) + (test > 0), total - 1)
    if valid == 0 or test == 0:
        return (held_out, 0) if valid else (0, held_out)
    test = min(max(round(held_out * test / wanted), 1), held_out - 1)
    test = _nearest_cut(times, test, (test + 1) // 2, (held_out + test) // 2)
    return held_out - test, test


def last_visible_time(held_out: Tensor, oldest: Tensor) -> Tensor:
    """The moment before the first `held_out` time; or that time, if it is also the `oldest`."""
    if held_out <= oldest:
        return held_out
    if held_out.is_floating_point():
        return held_out.nextafter(held_out.new_tensor(-math.inf))
    return held_out - 1


def _nearest_cut(times: Tensor, count: int, least: int, most: int) -> int:
    """A number of newest pairs that divides no time, within the bounds; failing that, `count`."""
    at_cut = times[len(times) - count]
    counts = int((times >= at_cut).sum()), int((times > at_cut).sum())
    allowed = [n for n in counts if least <= n <= most]
    return min(allowed, key=lambda n: abs(n - count), default=count)
