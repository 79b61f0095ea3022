"""What a back end provides. It trusts its arguments: the layers above have checked them."""

from collections.abc import Callable

from .arrays import UNLIMITED, Pattern, RemotePattern, Rows, borrowed, column_dtype
from .completion import Completion
from .layers import Layers
from .one_hop import Caps, OneHop
from .ranking import Rankings
from .relations import Relational
from .sampling import Draw, Sampling
from .surroundings import Surroundings
from .walks import Walks

__all__ = [
    "UNLIMITED",
    "Backend",
    "Caps",
    "Draw",
    "Pattern",
    "RemotePattern",
    "Rows",
    "borrowed",
    "column_dtype",
]


class Backend(Completion, Layers, OneHop, Rankings, Relational, Sampling, Surroundings, Walks):
    """Every operation. A back end overrides those it has, and mypy checks their signatures.

    Ids and positions are contiguous int64 vectors; `hidden` ones are sorted and distinct.
    `fallback()` gives the CPU back end that runs the operations which this one leaves out.
    """

    def __init__(self, fallback: Callable[[], "Backend"] | None = None) -> None:
        self.fallback = fallback

    def release(self) -> None:
        """Returns the memory that is kept for later calls."""
