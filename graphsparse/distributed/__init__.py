"""Work that the processes of one torchrun job share."""

from ._launch import choose_device, join_ranks
from ._ranks import Ranks
from ._sharded import ShardedGraph

__all__ = ["Ranks", "ShardedGraph", "choose_device", "join_ranks"]
