# The public names. `lazy_loader` reads this file at run time, and type checkers read it too.
from . import compat as compat
from . import coo as coo
from . import io as io
from . import metrics as metrics
from . import nn as nn
from . import pyg as pyg
from .audit import SplitAudit as SplitAudit
from .audit import audit_split as audit_split
from .batching import PermIterator as PermIterator
from .convert import from_edge_index as from_edge_index
from .convert import to_coo as to_coo
from .convert import to_csr as to_csr
from .convert import to_edge_index as to_edge_index
from .convert import to_scipy as to_scipy
from .convert import to_sparse_tensor as to_sparse_tensor
from .edges import dropout_edges as dropout_edges
from .edges import has_edges as has_edges
from .edges import remove_edges as remove_edges
from .heuristics import Candidates as Candidates
from .heuristics import link_scores as link_scores
from .heuristics import top_k_links as top_k_links
from .negatives import corrupt_targets as corrupt_targets
from .negatives import hard_negatives as hard_negatives
from .negatives import sample_negatives as sample_negatives
from .overlap import Overlap as Overlap
from .overlap import common_neighbors as common_neighbors
from .overlap import difference as difference
from .overlap import intersection as intersection
from .overlap import neighbor_overlap as neighbor_overlap
from .product import spmm as spmm
from .sampling import sample_neighbors as sample_neighbors
from .split import LinkSplit as LinkSplit
from .split import split_links as split_links
from .subgraph import Subgraph as Subgraph
from .subgraph import sample_subgraph as sample_subgraph

__version__: str
