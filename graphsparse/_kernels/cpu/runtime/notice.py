"""Tells a person at a terminal or in a notebook, once, why a first call is slow."""

import sys
from typing import Any

from numba.core import event

_NOTICE = "graphsparse is compiling kernels, which can take a minute. They are then cached."


class CompileNotice(event.Listener):
    """Numba announces only what it does not find in its cache."""

    is_due = True

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if self.is_due and module.startswith("graphsparse.") and _is_watched():
            self.is_due = False
            print(_NOTICE, file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
