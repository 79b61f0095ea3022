"""Turns the progress of each part of a job into that of the whole."""

from collections.abc import Callable

Report = Callable[[float], None] | bool | None


class Progress:
    """Called with the share that is done, which it never reports as falling."""

    def __init__(self, report: Report) -> None:
        self._report, self._done = _bar() if report is True else report, 0.0

    def __call__(self, done: float) -> None:
        if callable(self._report) and done > self._done:
            self._done = done
            self._report(done)

    def part(self, start: float, stop: float) -> "Progress":
        return Progress(lambda done: self(start + (stop - start) * done))


def _bar() -> Callable[[float], None]:
    """A widget in a notebook that has them, and otherwise a line on standard error."""
    from tqdm.auto import tqdm  # late: in a notebook without widgets, importing it warns

    bar = tqdm(total=100, bar_format="{l_bar}{bar}| {elapsed}<{remaining}")

    def show(done: float) -> None:
        bar.update(round(100 * done) - bar.n)
        if done >= 1:
            bar.close()

    return show
