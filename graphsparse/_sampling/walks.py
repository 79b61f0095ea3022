"""Random walks."""

import torch
from torch import Tensor

from .._graph.arguments import as_count, as_number, as_rows, draw_seed
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.view import view
from .neighbors import checked_weights
from .plans import check_one_node_set

__all__ = ["random_walks"]

#: A stray huge length would exhaust memory before it failed.
_MAX_STEPS = 2**31


@eager
def random_walks(
    adj: Adjacency,
    starts: Tensor,
    length: int,
    *,
    weighted: bool = False,
    p: float = 1.0,
    q: float = 1.0,
    generator: torch.Generator | None = None,
) -> Tensor:
    """A walk from each start, each step to an entry of the current node's row.

    A walk that finds no way on stays where it is. Time follows the result, whatever the degrees: at
    worst a step takes about `max(q, 1 / q)` draws. A weighted call also reads all the values once.
    It runs on the CPU for every device.

    Args:
        adj: `[N, N]`.
        starts: `[B]` nodes; a repeated one walks anew.
        length: the number of steps.
        weighted: step in proportion to the values, as is always done on a weighted `Graph`.
        p, q: node2vec's biases (Grover and Leskovec 2016, arXiv 1607.00653). After a step from t,
            the chance of going back to t is divided by p, and that of a node which t's row does not
            list, by q.
        generator: the source of randomness.

    Returns:
        `[B, length + 1]` nodes, the starts first.

    >>> import graphsparse as gs
    >>> chain = gs.from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3)
    >>> random_walks(chain, torch.tensor([0]), 3)
    tensor([[0, 1, 2, 2]])
    """
    graph, length = view(adj), as_count(length, "length")
    check_one_node_set(graph, "to walk on")
    starts = as_rows(starts, "starts", graph.shape[0], graph.device)
    if length > _MAX_STEPS:
        raise ValueError(f"length must be at most 2**31, got {length}")
    p, q = as_number(p, "p", 0), as_number(q, "q", 0)
    values = graph.values() if weighted or graph.weighted else None
    weights = None if values is None else checked_weights(graph.pattern, values)

    least = min(p, 1.0, q)
    biases = least / p, least, least / q
    return graph.backend.walk(graph.pattern, starts, length, weights, biases, draw_seed(generator))
