"""What to tell a user whose graph has two sides, and whose command does not treat it so."""

import torch

from .._graph.sides import has_two_sides
from .._training.data import LinkData

_NO_NEIGHBORS = (
    "The two sides of a bipartite graph share no neighbours, so common neighbours say nothing "
    "about links between them"
)


def doubt_about_sides(data: LinkData) -> str | None:
    if data.across:
        return _doubt_about_columns(data)
    sources, targets = data.edge_index
    if data.num_sources is not None:
        sign = "read as bipartite"
    elif not torch.bincount(sources, minlength=data.num_nodes)[targets].any():
        sign = "the two columns have no name in common"
    elif has_two_sides(data.edge_index, data.num_nodes):
        return (
            f"the graph is bipartite, though its columns mix the sides. {_NO_NEIGHBORS}; "
            "predict and evaluate cross them with --method l3"
        )
    else:
        return None
    return f"{sign}. {_NO_NEIGHBORS}; pass --bipartite to cross them"


def _doubt_about_columns(data: LinkData) -> str | None:
    """Where rows name the sides in either order, --bipartite cuts nodes in two."""
    ids = {name: node for node, name in enumerate(data.names)}
    if len(ids) == data.num_nodes:
        return None
    by_name = torch.tensor([ids[name] for name in data.names])[data.edge_index]
    if (by_name[0] == by_name[1]).any() or not has_two_sides(by_name, data.num_nodes):
        return None
    return (
        "the columns seem to mix the two sides, and a name in both is read as two nodes; if it is "
        "one, pass --method l3 in place of --bipartite"
    )
