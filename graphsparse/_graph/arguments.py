"""Checks of the arguments that operations share. What passes is safe to hand to a kernel."""

import math
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor

from .._kernels import backend_for, borrowed
from .._kernels.interface.arrays import UNLIMITED

#: A graph keeps 8 bytes for each row, so a mistaken size would exhaust memory before it failed.
MAX_ROWS = 2**31
#: Twice this fits an int32, with a step for each direction.
MAX_RELATIONS = 2**29

Size = int | tuple[int, int]


def as_count(value: Any, name: str, minimum: int = 0) -> int:
    count = value.item() if isinstance(value, Tensor) and value.numel() == 1 else value
    if isinstance(count, bool) or not isinstance(count, Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    count = int(count)
    if count < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {count}")
    return min(count, UNLIMITED)


def as_cap(value: Any, name: str) -> int:
    """A count, where None sets no limit."""
    return UNLIMITED if value is None else as_count(value, name)


def as_number(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite real number strictly between the bounds."""
    value = value.item() if isinstance(value, Tensor) and value.numel() == 1 else value
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{name} must be finite, got {value}")
    if not low < number < high:
        under = f" and under {high:g}" if high < math.inf else ""
        raise ValueError(f"{name} must be over {low:g}{under}, got {value}")
    return number


def as_relation(value: Any, name: str) -> int:
    """r or ~r, which only a graph can check further."""
    return as_count(value, f"a relation of {name}", -UNLIMITED)


def as_shape(size: Any, name: str = "size") -> tuple[int, int]:
    sides = size if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2:
        raise ValueError(f"{name} must be n or (m, n), got {size!r}")
    m, n = (as_count(side, name) for side in sides)
    if m >= MAX_ROWS or max(m, 1) * n >= UNLIMITED:
        raise ValueError(
            f"{name} is {m} x {n}, but a graph has under 2**31 rows and under 2**62 cells; "
            "number the nodes from 0 without gaps"
        )
    return m, n


def as_integers(ids: Any, name: str, device: torch.device | None = None) -> Tensor:
    """`ids` as a plain contiguous int64 tensor."""
    if not isinstance(ids, Tensor):
        raise TypeError(f"{name} must be an integer tensor, got {type(ids).__name__}")
    if hasattr(ids, "as_tensor"):  # PyG's EdgeIndex and Index
        ids = ids.as_tensor()
    if ids.layout != torch.strided:
        raise TypeError(f"{name} must be a dense integer tensor, got layout {ids.layout}")
    if ids.is_floating_point() or ids.is_complex() or ids.dtype == torch.bool:
        hint = "; pass mask.nonzero().flatten()" if ids.dtype == torch.bool else ""
        raise TypeError(f"{name} must be an integer tensor, got {ids.dtype}{hint}")
    if ids.is_meta:
        raise ValueError(f"{name} is on the meta device, which holds no data")
    if device is not None:
        check_device(ids, name, device)
    return borrowed(ids.long().contiguous())


def check_device(tensor: Tensor, name: str, device: torch.device) -> None:
    if tensor.device != device:
        raise ValueError(f"{name} is on {tensor.device}, but the graph is on {device}")


def check_range(ids: Tensor, bound: int, place: str, limit: str) -> None:
    """`place` is a template such as "pairs[1, {}]"; `limit` says where the bound comes from."""
    if not backend_for(ids.device).in_range(ids, bound):
        at = int(((ids < 0) | (ids >= bound)).nonzero()[0])
        reason = "ids cannot be negative" if ids[at] < 0 else limit
        raise IndexError(f"{place.format(at)} is {int(ids[at])}, but {reason}")


def as_rows(ids: Any, name: str, num_rows: int, device: torch.device) -> Tensor:
    ids = as_integers(ids, name, device)
    if ids.dim() != 1:
        raise ValueError(f"{name} must have shape [B], got {list(ids.shape)}")
    check_range(ids, num_rows, name + "[{}]", f"adj has {num_rows} rows")
    return ids


def as_pairs(
    pairs: Any,
    name: str,
    bounds: tuple[int, int],
    device: torch.device | None = None,
    limits: tuple[str, str] = ("adj has {} rows", "adj has {} columns"),
) -> tuple[Tensor, Tensor]:
    """The two rows of `pairs`, each checked against its bound."""
    pairs = as_integers(pairs, name, device)
    if pairs.dim() != 2 or pairs.size(0) != 2:
        hint = f"; pass {name}.t()" if pairs.dim() == 2 and pairs.size(1) == 2 else ""
        if is_triples(pairs) and not hint:
            hint = "; [3, B] is for hiding or looking up the links of a Graph with relations"
        raise ValueError(f"{name} must have shape [2, B], got {list(pairs.shape)}{hint}")
    first, second = pairs.unbind()
    # One check serves a square graph, which on a GPU saves a wait.
    if bounds[0] != bounds[1] or not backend_for(pairs.device).in_range(pairs.view(-1), bounds[0]):
        check_range(first, bounds[0], name + "[0, {}]", limits[0].format(bounds[0]))
        check_range(second, bounds[1], name + "[1, {}]", limits[1].format(bounds[1]))
    return first, second


def is_triples(links: Any) -> bool:
    """Whether it has the shape of (source, relation, target) links."""
    return isinstance(links, Tensor) and links.dim() == 2 and links.size(0) == 3


def as_pairs_or_links(
    edges: Any, name: str, bounds: tuple[int, int], limit: str, device: torch.device | None = None
) -> tuple[Tensor, Tensor | None, Tensor]:
    """The sources, relations and targets of `[3, E]` or `[2, E]`, where no graph says more."""
    if not is_triples(edges):
        source, target = as_pairs(edges, name, bounds, device, (limit, limit))
        return source, None, target
    source, relation, target = as_integers(edges, name, device)
    check_range(source, bounds[0], name + "[0, {}]", limit.format(bounds[0]))
    check_range(relation, MAX_RELATIONS, name + "[1, {}]", "relations must be under 2**29")
    check_range(target, bounds[1], name + "[2, {}]", limit.format(bounds[1]))
    return source, relation, target


def as_times(time: Any, name: str) -> Tensor:
    """`time` as int64 or float64, which hold each of its values exactly."""
    if not isinstance(time, Tensor) or time.layout != torch.strided or time.is_complex():
        got = time.dtype if isinstance(time, Tensor) else type(time).__name__
        raise TypeError(f"{name} must be a dense tensor of real numbers, got {got}")
    if not time.is_floating_point():
        return as_integers(time, name)
    if len(missing := time.flatten().isnan().nonzero()):
        raise ValueError(f"{name}[{int(missing[0])}] is NaN")
    return time.detach().double()


def as_edge_times(time: Any, name: str, edges: Tensor) -> Tensor:
    check_per_edge(time, name, edges)
    if time.dim() != 1:
        raise ValueError(f"{name} must hold one number for each edge, got {list(time.shape)}")
    return as_times(time, name)


def as_edges(edge_index: Any, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    return as_pairs(edge_index, "edge_index", shape, None, ("size is {}", "size is {}"))


def check_per_edge(values: Any, name: str, edges: Tensor) -> None:
    if not isinstance(values, Tensor) or values.layout != torch.strided:
        raise TypeError(f"{name} must be a dense tensor, got {type(values).__name__}")
    check_device(values, name, edges.device)
    if values.shape[:1] != edges.shape:
        raise ValueError(
            f"{name} must have one entry for each of the {len(edges)} edges, "
            f"got shape {list(values.shape)}"
        )


def check_mirrorable(shape: tuple[int, int], undirected: bool, bipartite: bool = False) -> None:
    if undirected and (bipartite or shape[0] != shape[1]):
        raise ValueError(
            f"the graph is {shape[0]} x {shape[1]} with different nodes on each side, so (v, u) "
            "is not the reverse of (u, v); pass undirected=False"
        )


def draw_seed(generator: torch.Generator | None) -> int:
    """One draw from the generator, which keys all the random streams of a call."""
    _check_generator(generator)
    device = "cpu" if generator is None else generator.device
    return int(torch.randint(UNLIMITED, (), generator=generator, device=device))


def generator_on(generator: torch.Generator | None, device: torch.device) -> torch.Generator | None:
    """A generator that torch accepts on `device`, driven by the given one."""
    _check_generator(generator)
    if generator is None or generator.device.type == device.type:
        return generator
    return torch.Generator(device).manual_seed(draw_seed(generator))


def _check_generator(generator: object) -> None:
    if generator is not None and not isinstance(generator, torch.Generator):
        raise TypeError(f"generator must be a torch.Generator, got {type(generator).__name__}")
