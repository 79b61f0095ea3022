"""Turns the progress of each part of a job into that of the whole."""

from collections.abc import Callable

Report = Callable[[float], None] | None


class Progress:
    """Called with the share that is done, which it never reports as falling."""

    def __init__(self, report: Report) -> None:
        self._report, self._done = report, 0.0

    def __call__(self, done: float) -> None:
        if self._report is not None and done > self._done:
            self._done = done
            self._report(done)

    def part(self, start: float, stop: float) -> "Progress":
        return Progress(lambda done: self(start + (stop - start) * done))
