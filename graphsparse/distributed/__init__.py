"""Work that the processes of one torchrun job share."""

from ._launch import choose_device, join_ranks
from ._ranks import Ranks

__all__ = ["Ranks", "choose_device", "join_ranks"]
