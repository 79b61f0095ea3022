"""One small call of everything that takes an adjacency, and its result as plain values."""

import dataclasses
from functools import partial

import torch

import graphsparse as gs
from graphsparse import compat
from tests.containers import to_dense

PAIRS = torch.tensor([[0, 1, 4, 7], [1, 5, 2, 11]])
H = torch.arange(48.0).view(12, 4).sin()
METHODS = ["jaccard", "l3", "katz", "pagerank", "distance"]


def symmetric():
    """Twelve nodes on a ring, each linked to those 1 and 3 places away."""
    half = torch.eye(12).roll(1, 1) + torch.eye(12).roll(3, 1)
    return half + half.t()


def _call(function, *arguments, **options):
    return lambda adj, **flags: function(adj, *arguments, **options, **flags)


def _twice(function, *arguments):
    return lambda adj: function(adj, adj, *arguments)


def _predicted(predictor, adj):
    return predictor(4).eval()(H, adj, PAIRS)


_ARGUMENTS = {
    "corrupt_targets": (PAIRS[0], 3),
    "dropout_edges": (0.5,),
    "hard_negatives": (PAIRS[0], 3),
    "link_scores": (PAIRS, METHODS),
    "random_walks": (PAIRS[0], 3),
    "sample_negatives": (20,),
    "sample_neighbors": (2,),
    "spmm": (H,),
    **dict.fromkeys(["to_coo", "to_csr", "to_edge_index", "to_scipy"], ()),
    **dict.fromkeys(["has_edges", "remove_edges"], (PAIRS,)),
}
CALLS = {
    **{name: _call(getattr(gs, name), *arguments) for name, arguments in _ARGUMENTS.items()},
    **{
        name: _call(getattr(gs, name), PAIRS, exclude=PAIRS)
        for name in ("common_neighbors", "neighbor_overlap", "distance_counts", "walk_overlap")
    },
    "difference": _twice(gs.difference),
    "enclosing_subgraphs": _call(gs.enclosing_subgraphs, PAIRS, 1),
    "intersection": _twice(gs.intersection),
    "sample_subgraph": _call(gs.sample_subgraph, PAIRS[0], [2, 2], exclude=PAIRS),
    "top_k_links": _call(gs.top_k_links, 3, method=METHODS),
    "adjoverlap": _twice(compat.adjoverlap, PAIRS, False, True, 1, 1),
    "sparse_tensor_multiply": compat.sparse_tensor_multiply,
    "sparsesample": _call(compat.sparsesample, 2),
    "sparsesample_reweight": _call(compat.sparsesample_reweight, 2),
    "spm2elem": compat.spm2elem,
    "spmoverlap_notoverlap_": _twice(compat.spmoverlap_notoverlap_),
    "DegreeEncoder": lambda adj: gs.nn.DegreeEncoder(4)(None, adj),
    "NCNEncoder": lambda adj: gs.nn.NCNEncoder(4, 4)(H, adj),
    "NCNPredictor": partial(_predicted, gs.nn.NCNPredictor),
    "NCNCPredictor": partial(_predicted, gs.nn.NCNCPredictor),
}


def plain(name, adj, **flags):
    torch.manual_seed(0)
    return _listed(CALLS[name](adj, **flags))


def _listed(x):
    if isinstance(x, gs.Graph):
        return _listed(x.adj)
    if dataclasses.is_dataclass(x):
        return _listed(list(vars(x).values()))
    if isinstance(x, tuple | list):
        return [_listed(item) for item in x]
    if x is None or isinstance(x, int):
        return x
    if hasattr(x, "toarray"):
        return x.toarray().tolist()
    return (x if getattr(x, "layout", None) == torch.strided else to_dense(x)).tolist()
