# The public names. `lazy_loader` reads this file at run time, and type checkers read it too.
from . import compat as compat
from . import coo as coo
from . import io as io
from . import metrics as metrics
from . import nn as nn
from . import pyg as pyg
from ._evaluation.audit import SplitAudit as SplitAudit
from ._evaluation.audit import audit_split as audit_split
from ._evaluation.split import LinkSplit as LinkSplit
from ._evaluation.split import split_links as split_links
from ._graph.convert import from_edge_index as from_edge_index
from ._graph.convert import to_coo as to_coo
from ._graph.convert import to_csr as to_csr
from ._graph.convert import to_edge_index as to_edge_index
from ._graph.convert import to_scipy as to_scipy
from ._graph.convert import to_sparse_tensor as to_sparse_tensor
from ._graph.edges import dropout_edges as dropout_edges
from ._graph.edges import has_edges as has_edges
from ._graph.edges import remove_edges as remove_edges
from ._graph.product import spmm as spmm
from ._sampling.batching import PermIterator as PermIterator
from ._sampling.negatives import corrupt_targets as corrupt_targets
from ._sampling.negatives import hard_negatives as hard_negatives
from ._sampling.negatives import sample_negatives as sample_negatives
from ._sampling.neighbors import sample_neighbors as sample_neighbors
from ._sampling.subgraph import Subgraph as Subgraph
from ._sampling.subgraph import sample_subgraph as sample_subgraph
from ._structure.overlap import Overlap as Overlap
from ._structure.overlap import common_neighbors as common_neighbors
from ._structure.overlap import difference as difference
from ._structure.overlap import intersection as intersection
from ._structure.overlap import neighbor_overlap as neighbor_overlap
from .scorers._operations import Candidates as Candidates
from .scorers._operations import link_scores as link_scores
from .scorers._operations import top_k_links as top_k_links

__version__: str
