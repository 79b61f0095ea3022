"""The CPU back end: Numba kernels on a thread pool."""

from ..interface import Backend
from . import lookup, product, ranking, scores, structure
from .completion import NumbaCompletion
from .layers import NumbaLayers
from .overlap import overlap
from .relations import NumbaRelational
from .runtime import memory
from .sampling import NumbaSampling
from .walks import NumbaWalks


class Numba(NumbaCompletion, NumbaLayers, NumbaRelational, NumbaSampling, NumbaWalks, Backend):
    distinct = staticmethod(lookup.distinct)
    equal = staticmethod(lookup.equal)
    find = staticmethod(lookup.find)
    in_range = staticmethod(lookup.in_range)
    relabel = staticmethod(lookup.relabel)
    overlap = staticmethod(overlap)
    release = staticmethod(memory.release)
    spmm = staticmethod(product.spmm)
    best_in_rows = staticmethod(ranking.best_in_rows)
    tree_sums = staticmethod(ranking.tree_sums)
    common_sums = staticmethod(scores.common_sums)
    adopt = staticmethod(structure.adopt)
    delete = staticmethod(structure.delete)
    take_rows = staticmethod(structure.take_rows)
    transpose = staticmethod(structure.transpose)
