"""The rank of a link among all the targets that it could have had."""

import torch
from torch import Tensor

from .._graph.arguments import check_device
from .._graph.autograd import row_ids
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.link_rows import Sides, as_links, link_rows, steps_of
from .._graph.view import view


@eager
def filtered_ranks(scores: Tensor, links: Tensor, known: Adjacency) -> Tensor:
    """The rank of each link's target among all nodes, leaving out its source's other true targets.

    This is the filtered setting of knowledge graphs (Bordes et al. 2013). Ties get their mean rank.
    To rank sources instead, pass each link as (target, ~relation, source). Cost: O(B N).

    Args:
        scores: `[B, N]`, higher for better.
        links: `[3, B]` (source, relation, target), or `[2, B]` pairs of any relation.
        known: a `Graph` of all true links, the held-out ones included.

    Returns:
        float64 `[B]`, from 1. Its `reciprocal().mean()` is the MRR.

    >>> import graphsparse as gs
    >>> known = gs.Graph.from_edges(torch.tensor([[0, 0], [1, 2]]), 4, "directed")
    >>> filtered_ranks(torch.tensor([[0.0, 9, 5, 5]]), torch.tensor([[0], [2]]), known).tolist()
    [1.5]
    """
    graph = view(known, "known")
    source, relation, target = as_links(graph, links, "links")
    (_, size), (to_source, to_target) = Sides.of(graph, relation)
    if not isinstance(scores, Tensor) or scores.layout != torch.strided or scores.is_complex():
        raise TypeError(f"scores must be a dense real tensor, got {type(scores).__name__}")
    check_device(scores, "scores", graph.device)
    if scores.shape != (len(source), size):
        raise ValueError(
            f"scores must have shape [{len(source)}, {size}], got {list(scores.shape)}"
        )
    if scores.isnan().any():
        raise ValueError(f"scores{scores.isnan().nonzero()[0].tolist()} is NaN, which has no rank")

    pattern, rows = graph.pattern, source
    if relation is not None:
        index = link_rows(graph, loops=True)
        rows = index.rows_of(source + to_source, steps_of(graph, relation), graph.backend.find)
        pattern = index.pattern
    true = graph.backend.take_rows(pattern, rows, rows[:0])
    row, col = row_ids(true.rowptr, len(true.col)), true.col.long()
    col -= 0 if relation is None else to_target

    scores = scores.detach()
    own = scores.gather(1, target[:, None])
    # In halves: a better score is two places ahead, and a tie is one.
    ahead = (scores > own).sum(1) + (scores >= own).sum(1) - 1
    others, own = scores[row, col], own[row, 0]
    left_out = ((others > own).long() + (others >= own)) * (col != target[row])
    return 1 + ahead.index_add_(0, row, left_out, alpha=-1).double() / 2
