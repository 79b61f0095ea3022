"""Says what was read, and spells the library's messages in flags."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ..io import EdgeList, ReadError, ReadWarning
from ._terminal import Terminal, counted

#: The options that are set either way by a pair of flags.
_SWITCHES = "header", "dayfirst"
#: The arguments that the predictor's messages name, as flags.
_FLAGS = {"max_neighbors=": "--max-neighbors ", "; nodes=": "; --node NAME"}


def describe(edges: EdgeList, name: str, terminal: Terminal) -> None:
    if edges.num_self_loops and not edges.num_edges and not edges.relations:  # those can loop
        raise ValueError(f"{name} has no edges, only self-loops")
    noun = "directed edge" if edges.directed else "edge"
    line = (
        f"{name}: {counted(edges.num_nodes, 'node')}, {counted(edges.num_edges, noun)}; "
        f"besides them, {counted(edges.num_repeats, 'repeat')} "
        f"and {counted(edges.num_self_loops, 'self-loop')}"
    )
    if edges.relations:
        counts = (edges.num_nodes, "node"), (len(edges), "link"), (len(edges.relations), "relation")
        line = f"{name}: " + ", ".join(counted(*count) for count in counts)
    if len(edges.non_links):
        line += f"; {counted(len(edges.non_links), 'known non-link')}"
    if edges.num_omitted:
        line += f"; left out {counted(edges.num_omitted, 'row')} by --keep"
    terminal.say(line)
    if "source" not in (columns := edges.columns):
        return
    line = f"Links run between columns {columns['source']!r} and {columns['target']!r}, "
    if edges.kind == "bipartite":
        line += "from one side to the other, "
    line += f"with weights in {columns['weight']!r}" if "weight" in columns else "without weights"
    terminal.say(f"{line}; times are in column {columns['time']!r}" if "time" in columns else line)


def describe_features(names: Sequence[str | int], file: Path, terminal: Terminal) -> None:
    shown = ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")
    terminal.say(f"{file.name}: {counted(len(names), 'feature')} ({shown})")


@contextmanager
def relaying(terminal: Terminal, flag: str | None = None) -> Iterator[None]:
    """Passes on warnings as lines. A reader's options are spelled as flags, or as `flag`'s."""
    spell = _as_flags if flag is None else partial(_as_assignments, flag)

    def show(warning: Warning | str, *_: object, **__: object) -> None:
        text = warning.spelled(spell) if isinstance(warning, ReadWarning) else str(warning)
        for argument, own in _FLAGS.items():
            text = text.replace(argument, own)
        terminal.warn(text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", ReadWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        try:
            yield
        except ReadError as error:
            raise ValueError(error.spelled(spell)) from None


def _as_flags(options: Sequence[str]) -> str:
    flags = [name.replace("_", "-") for name in options]
    return " and ".join(f"--{x} or --no-{x}" if x in _SWITCHES else f"--{x}" for x in flags)


def _as_assignments(flag: str, options: Sequence[str]) -> str:
    return " and ".join(f"{flag} {name}=VALUE" for name in options)
