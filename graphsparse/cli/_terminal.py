"""Everything that the commands show. Results go to standard output, the rest to standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text


def printable(text: str) -> str:
    """`text` on one line, with the characters that a terminal would obey spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Terminal:
    """Shows text as it is: nothing in a name or a path is markup. Silent if `quiet`."""

    def __init__(self, quiet: bool = False) -> None:
        self._out = Console(quiet=quiet)
        self._err = Console(quiet=quiet, stderr=True)

    def say(self, message: str, style: str = "") -> None:
        self._err.print(Text(printable(message), style), soft_wrap=True)

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}", "yellow")

    def table(
        self, title: str, header: Sequence[str], rows: Iterable[Sequence[str]], numeric: range
    ) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for column, name in enumerate(header):
            table.add_column(
                name, justify="right" if column in numeric else "left", overflow="fold"
            )
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        self._out.print(Text(printable(title), "bold"), soft_wrap=True)
        self._out.print(table)

    @property
    def is_live(self) -> bool:
        """Whether someone sees the progress bar; a log gets lines instead."""
        return self._err.is_terminal

    @contextmanager
    def bar(self, description: str) -> Iterator[Callable[[float], None]]:
        """A progress bar, to be called with the share that is done."""
        with self.progress() as progress:
            task = progress.add_task(description, total=100)
            yield lambda done: progress.update(task, completed=int(100 * done))

    def progress(self) -> Progress:
        return Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=self._err,
            transient=True,
            redirect_stdout=False,
            disable=self._err.quiet or not self.is_live,
        )
