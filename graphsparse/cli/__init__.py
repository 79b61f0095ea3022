"""The command line. A command imports torch only when it runs, so that `--help` is quick."""

import os
import sys
import warnings

from ._commands import app
from ._terminal import Terminal

__all__ = ["main"]


def main() -> None:
    """Runs a command. A fault in the user's input is one line and exit status 1."""
    warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
    try:
        app(prog_name="graphsparse")
    except (ValueError, OSError) as error:
        # Every rank reports: torchrun stops the others, rank 0 too, as soon as one has failed.
        where = f" on rank {os.environ['RANK']}" if "RANK" in os.environ else ""
        Terminal().say(f"error{where}: {_cause(error)}", "red")
        sys.exit(1)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error).replace("reverse=True", "--reverse")
