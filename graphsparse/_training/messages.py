"""The edges that an encoder passes messages along, with their attributes, as PyG keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import as_pairs
from .._graph.convert import from_edge_index
from .._graph.graph import Graph
from .._graph.view import view

#: The names that an edge's time may have, in the data or as an encoder's parameter.
TIMES = "edge_time", "time", "t"


@dataclass(frozen=True, eq=False)
class Messages:
    """A graph of one type has the key None in both dicts.

    Attributes:
        sizes: the number of nodes of each type. The whole graph numbers them type after type.
        blocks: for each edge type, its `edge_index` and the attributes of its edges.
        is_mutual: whether a predictor sees each edge from both ends.
    """

    sizes: dict[Any, int]
    blocks: dict[Any, dict[str, Tensor]]
    is_mutual: bool

    @staticmethod
    def of_pyg(data: Any, is_mutual: bool) -> "Messages":
        is_typed = hasattr(data, "node_types")
        nodes = dict(data.node_items()) if is_typed else {None: data}
        if unknown := [key for key, store in nodes.items() if store.num_nodes is None]:
            raise ValueError(f"set the num_nodes of {unknown[0] or 'the data'}, or its x")
        sizes, blocks = {key: store.num_nodes for key, store in nodes.items()}, {}
        for key, store in data.edge_items() if is_typed else [(None, data)]:
            if "edge_index" not in store:
                raise ValueError(f"a Trainer needs the edge_index of {key or 'the data'}")
            shape = (sizes[key[0]], sizes[key[2]]) if key else (sizes[None],) * 2
            edges = torch.stack(as_pairs(store["edge_index"], "edge_index", shape))
            blocks[key] = {"edge_index": edges}
            for name, values in store.items():
                is_named = name in TIMES or name.startswith("edge_")
                is_own = isinstance(values, Tensor) and values.shape[:1] == edges.shape[1:]
                if is_named and is_own and not name.startswith(("edge_index", "edge_label")):
                    blocks[key]["edge_time" if name in TIMES else name] = values
        return Messages(sizes, blocks, is_mutual)

    @staticmethod
    def of_graph(graph: Graph) -> "Messages":
        """A bipartite graph's columns follow its rows, and its edges run both ways."""
        whole = view(graph)
        edges, columns = torch.stack(patterns.entries(whole.pattern)), {"weight": whole.values()}
        if (links := whole.links) is not None:
            entry, columns = links.rows()
            edges = edges[:, entry]
        weight = columns["weight"] if graph.weighted else None
        block = {"edge_type": columns.get("edge_type"), "edge_time": columns.get("time")}
        block["edge_weight"] = weight
        own = {name: x for name, x in block.items() if x is not None}
        own = {name: x.long() if name == "edge_type" else x for name, x in own.items()}
        size = graph.shape[0]
        if graph.kind == "bipartite":
            edges[1] += size
            edges, size = torch.cat([edges, edges.flip(0)], dim=1), sum(graph.shape)
            own = {name: x.repeat(2) for name, x in own.items()}
        return Messages(
            {None: size}, {None: {"edge_index": edges, **own}}, graph.kind != "directed"
        )

    @property
    def is_hetero(self) -> bool:
        return None not in self.sizes

    def __len__(self) -> int:
        """The number of nodes, as for a matrix."""
        return sum(self.sizes.values())

    @cached_property
    def starts(self) -> dict[Any, int]:
        return dict(zip(self.sizes, accumulate(self.sizes.values(), initial=0), strict=False))

    def offsets(self, key: Any) -> list[int]:
        """What the whole graph adds to the ids of an edge type's sources and targets."""
        return [0, 0] if key is None else [self.starts[key[0]], self.starts[key[2]]]

    @cached_property
    def whole(self) -> dict[str, Tensor]:
        """All types in one block, with each type's place as its `edge_type`."""
        if not self.is_hetero:
            return self.blocks[None]
        parts = []
        for relation, (key, block) in enumerate(self.blocks.items()):
            edges = block["edge_index"]
            edges = edges + edges.new_tensor(self.offsets(key))[:, None]
            parts.append(
                block
                | {"edge_index": edges, "edge_type": edges.new_full(edges.shape[1:], relation)}
            )
        shared = [
            name
            for name, first in parts[0].items()
            if all(
                name in x and (name == "edge_index" or x[name].shape[1:] == first.shape[1:])
                for x in parts
            )
        ]
        return {
            name: torch.cat([x[name] for x in parts], int(name == "edge_index")) for name in shared
        }

    @property
    def links(self) -> Tensor:
        """`[3, E]`, with the relation 0 if there are none."""
        source, target = self.whole["edge_index"]
        return torch.stack([source, self.whole.get("edge_type", source * 0).long(), target])

    @cached_property
    def adj(self) -> Tensor:
        """The union of all, as a predictor sees it."""
        return from_edge_index(self.whole["edge_index"], len(self), undirected=self.is_mutual)

    def where(self, kept: Tensor) -> Self:
        """`kept` is a mask of the edges, type after type."""
        masks = kept.split([block["edge_index"].size(1) for block in self.blocks.values()])
        blocks = {}
        for (key, block), mask in zip(self.blocks.items(), masks, strict=True):
            at = mask.nonzero()[:, 0]
            blocks[key] = {
                x: own.index_select(int(x == "edge_index"), at) for x, own in block.items()
            }
        return replace(self, blocks=blocks)

    def to(self, device: torch.device) -> Self:
        blocks = {
            key: {x: own.to(device) for x, own in block.items()}
            for key, block in self.blocks.items()
        }
        return replace(self, blocks=blocks)

    @staticmethod
    def restored(saved: Mapping[str, Any]) -> "Messages":
        return Messages(saved["sizes"], saved["blocks"], saved["is_mutual"])

    def stored(self) -> dict[str, Any]:
        return {"sizes": self.sizes, "blocks": self.blocks, "is_mutual": self.is_mutual}


def mirror_relations(messages: Messages, count: int) -> Tensor:
    """For each of `count` relations, the one that holds just its links backwards, or -1.

    A symmetric relation is its own mirror. Edge types named with `rev_` are taken at their word.
    """
    (u, relation, v), size = messages.links.unique(dim=1).cpu(), len(messages)
    # A sum of hashes stands for each relation's set of links, forwards and then backwards.
    digests = []
    for keys in u * size + v, v * size + u:
        mixed = (keys + 1) * 0x2D358DCCAA6C78A5
        mixed = (mixed ^ mixed >> 29) * 0x4CF5AD432745937F
        digests.append(keys.new_zeros(count).index_add_(0, relation, mixed ^ mixed >> 32).tolist())
    by_digest = {digest: r for r, digest in reversed(list(enumerate(digests[0]))) if digest}
    found = [
        r if digest == own != 0 else by_digest.get(digest, -1)
        for r, (own, digest) in enumerate(zip(*digests, strict=True))
    ]
    types = list(messages.blocks) if messages.is_hetero else []
    for r, (source, name, target) in enumerate(types):
        if (reverse := (target, f"rev_{name}", source)) in types:
            found[r], found[types.index(reverse)] = types.index(reverse), r
    return torch.tensor(found)
