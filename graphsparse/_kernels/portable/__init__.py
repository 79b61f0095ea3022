"""The back end for any device: vectorised torch, with every tensor made where its input is.

The host waits for the device only to learn a size or a verdict, never once for each row or step.
"""

from torch import Tensor

from ..interface import Backend, Caps, Pattern, Rows
from . import lookup, product, ranking, scores, structure, surroundings
from .overlap import overlap
from .relations import PortableRelational
from .sampling import PortableSampling
from .walks import PortableWalks


class Portable(PortableRelational, PortableSampling, PortableWalks, Backend):
    fuses_layers = False

    distinct = staticmethod(lookup.distinct)
    equal = staticmethod(lookup.equal)
    find = staticmethod(lookup.find)
    in_range = staticmethod(lookup.in_range)
    relabel = staticmethod(lookup.relabel)
    spmm = staticmethod(product.spmm)
    best_in_rows = staticmethod(ranking.best_in_rows)
    tree_sums = staticmethod(ranking.tree_sums)
    common_sums = staticmethod(scores.common_sums)
    adopt = staticmethod(structure.adopt)
    delete = staticmethod(structure.delete)
    take_rows = staticmethod(structure.take_rows)
    transpose = staticmethod(structure.transpose)
    near_targets = staticmethod(surroundings.near_targets)
    nearest_nodes = staticmethod(surroundings.nearest_nodes)
    short_walks = staticmethod(surroundings.short_walks)
    witnesses = staticmethod(surroundings.witnesses)

    def overlap(
        self, left: Pattern, source: Tensor, right: Pattern, target: Tensor, caps: Caps, seed: int
    ) -> list[Rows]:
        return overlap(left, source, right, target, caps, seed)
