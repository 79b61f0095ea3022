"""What the readers say about their input, with the options that they mention kept apart."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from string import Formatter
from traceback import walk_stack

Phrase = str | tuple[str, ...]  # Words, or the names of options.


def _in_words(names: Sequence[str]) -> str:
    return f"the {' and '.join(names)} option{'s' if len(names) > 1 else ''}"


class _Message(Exception):
    def __init__(self, *parts: Phrase) -> None:
        self.parts = parts
        super().__init__(self.spelled(_in_words))

    def spelled(self, spell: Callable[[Sequence[str]], str]) -> str:
        """The message, with `spell(names)` wherever it mentions options."""
        return "".join(part if isinstance(part, str) else spell(list(part)) for part in self.parts)


class ReadError(_Message, ValueError):
    """The input cannot be read, or can mean two things.

    A program with its own names for the options, such as flags, gets its message from
    `error.spelled(spell)`, where `spell` turns a list of option names into text.

    Args:
        parts: text, and tuples of option names.
    """


class ReadWarning(_Message, UserWarning):
    """The input was read as it is written, which may be a slip. It has `spelled`, like `ReadError`.

    Args:
        parts: text, and tuples of option names.
    """


class Complaint(Exception):
    """What is wrong with the input, and where: an error if raised, a warning if noted.

    `advice` is a template in which ``{header}`` or ``{source target}`` mentions options, so text
    from the input belongs in `cause`.
    """

    def __init__(self, cause: str | list[Phrase], advice: str = "", place: str = "") -> None:
        self.parts: list[Phrase] = [f", {place}: " if place else ": "]
        self.parts += [cause] if isinstance(cause, str) else cause
        for words, names, _, _ in Formatter().parse(advice and f"; {advice}"):
            self.parts += [words, tuple(names.split())] if names else [words]


@contextmanager
def reading(data: object) -> Iterator[list[Complaint]]:
    """Puts the input's name on complaints. Those in the list are warnings, if all goes well."""
    name = str(data) if isinstance(data, str | os.PathLike) else type(data).__name__
    notes: list[Complaint] = []
    try:
        yield notes
    except Complaint as complaint:
        raise ReadError(name, *complaint.parts) from None
    for note in notes:
        warn(ReadWarning(name, *note.parts))


def warn(message: str | Warning) -> None:
    """Warns at the user's line, past the frames of this package, torch and contextlib."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    packages = (module.partition(".")[0] for module in modules)
    inside = takewhile(lambda name: name in ("graphsparse", "torch", "contextlib"), packages)
    warnings.warn(message, stacklevel=len(list(inside)) + 1)


@contextmanager
def parsing(form: str, errors: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
    """Reports the `errors` of another library's parser as damage. Most may raise anything."""
    try:
        yield
    except (Complaint, MemoryError, ImportError):
        raise
    except errors as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise Complaint(f"the {form} data is truncated or damaged ({cause})") from None
