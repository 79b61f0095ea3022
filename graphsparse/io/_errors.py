"""What the readers say about a file, with the options that they mention kept apart."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from string import Formatter

Part = str | tuple[str, ...]  # Words, or the names of options.


def _in_words(names: Sequence[str]) -> str:
    return f"the {' and '.join(names)} option{'s' * (len(names) > 1)}"


class _Message(Exception):
    def __init__(self, *parts: Part) -> None:
        self.parts = parts
        super().__init__(self.spelled(_in_words))

    def spelled(self, spell: Callable[[Sequence[str]], str]) -> str:
        """The message, with `spell(names)` wherever it mentions options."""
        return "".join(part if isinstance(part, str) else spell(list(part)) for part in self.parts)


class ReadError(_Message, ValueError):
    """A file cannot be read, or can mean two things."""


class ReadWarning(_Message, UserWarning):
    """A file was read, but perhaps not as its owner means it."""


class Complaint(Exception):
    """What is wrong with a file, and where: an error if raised, a warning if noted.

    `advice` is a template in which ``{header}`` or ``{source target}`` mentions options, so text
    from the file belongs in `cause`.
    """

    def __init__(self, cause: str | list[Part], advice: str = "", place: str = "") -> None:
        self.parts: list[Part] = [f", {place}: " if place else ": "]
        self.parts += [cause] if isinstance(cause, str) else cause
        for words, names, _, _ in Formatter().parse(advice and f"; {advice}"):
            self.parts += [words, tuple(names.split())] if names else [words]


@contextmanager
def reading(name: str, stacklevel: int) -> Iterator[list[Complaint]]:
    """Put the file's name on complaints. Those added to the list are warnings, if all goes well."""
    notes: list[Complaint] = []
    try:
        yield notes
    except Complaint as complaint:
        raise ReadError(name, *complaint.parts) from None
    for note in notes:
        warnings.warn(ReadWarning(name, *note.parts), stacklevel=stacklevel + 2)


@contextmanager
def parsing(form: str) -> Iterator[None]:
    """Around a call of another library's parser, which may raise anything on a damaged file."""
    try:
        yield
    except (Complaint, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise Complaint(f"the {form} data is truncated or damaged ({cause})") from None
