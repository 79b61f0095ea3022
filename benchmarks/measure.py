"""Timing and peak memory, and the rows of the results table."""

import ctypes
import gc
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from graphsparse._kernels.cpu.runtime import memory

ROUNDS, MIN_ROUNDS, SECONDS = 41, 3, 2.0
#: A call slower than this many seconds is not repeated.
VERY_SLOW = 10.0
#: OpenMP threads spin after a torch call, for 0.2 s with LLVM's runtime. Each side gets to start
#: with the cores to itself.
SETTLE = 0.25


class Timing(NamedTuple):
    """Seconds: the median and the quartiles."""

    median: float
    low: float
    high: float

    def __str__(self) -> str:
        spread = f" ({ms(self.low)} to {ms(self.high)})" if self.low < self.high else " (one call)"
        return ms(self.median) + spread


@dataclass(frozen=True)
class Result:
    operation: str
    workload: str
    ours: Timing
    peer: str
    theirs: Timing
    target: float | None = None
    floor: Timing | None = None

    @property
    def speedup(self) -> float:
        return self.theirs.median / self.ours.median


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def timed(call: Callable[..., Any], prepare: Callable[[], tuple] = tuple) -> Timing:
    """Times `call(*prepare())`, freeing its result included. Call it once beforehand to warm up."""
    time.sleep(SETTLE)
    times: list[float] = []
    while len(times) < MIN_ROUNDS or (len(times) < ROUNDS and sum(times) < SECONDS):
        args = prepare()
        start = time.perf_counter()
        call(*args)
        times.append(time.perf_counter() - start)
        if times[0] > VERY_SLOW:
            return Timing(*times * 3)
    low, median, high = statistics.quantiles(times, n=4, method="inclusive")
    return Timing(median, low, high)


def resident(field: str = "VmRSS") -> int:
    """Bytes of this process in memory. Linux only."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def settled() -> int:
    """`resident()` once everything free has gone back to the system. Needs glibc."""
    gc.collect()
    memory.release()
    ctypes.CDLL(None).malloc_trim(0)
    return resident()


def peak_bytes(call: Callable[[], Any]) -> tuple[int, Any]:
    """How far the call raises resident memory at its highest, and its result."""
    before = settled()
    Path("/proc/self/clear_refs").write_text("5")
    result = call()
    return resident("VmHWM") - before, result


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
