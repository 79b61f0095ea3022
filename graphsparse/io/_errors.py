"""What the readers say about a file, with the options that they mention kept apart."""

from collections.abc import Callable, Sequence

Part = str | tuple[str, ...]  # Words, or the names of options.


def option(*names: str) -> Part:
    """A mention of options, which reads "the header option" unless a caller spells it."""
    return names


def _in_words(names: Sequence[str]) -> str:
    return f"the {' and '.join(names)} option{'s' * (len(names) > 1)}"


class _Remark(Exception):
    def __init__(self, *parts: Part) -> None:
        self.parts = parts
        super().__init__(self.spelled(_in_words))

    def spelled(self, spell: Callable[[Sequence[str]], str]) -> str:
        """The message, with `spell(names)` wherever it mentions options."""
        return "".join(part if isinstance(part, str) else spell(list(part)) for part in self.parts)


class ReadError(_Remark, ValueError):
    """A file cannot be read, or can mean two things."""


class ReadWarning(_Remark, UserWarning):
    """A file was read, but perhaps not as its owner means it."""


class ContentError(_Remark):
    """What is wrong with a file, and where. It reaches users as a ReadError naming the file."""

    def __init__(self, *cause: Part, place: str = "") -> None:
        super().__init__(f", {place}: " if place else ": ", *cause)
