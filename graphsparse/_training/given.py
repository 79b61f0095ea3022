"""What a trainer is given to learn from, in one form: a split, and perhaps its messages."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._evaluation.split import LinkSplit
from .._graph.arguments import as_shape
from .._graph.containers import Kind
from .._graph.graph import Graph
from ..io import EdgeList
from .messages import Messages, mirror_relations

_LABELLED = "edge_label_index", "pos_edge_label_index"


class Given(NamedTuple):
    """Any input of `Trainer`, by id.

    Attributes:
        split: by pairs, in the numbering of their own edge type; or by `[3, n]` links, in that
            of the whole graph. Its training links are all that are known before validation.
        targets: those of them to learn from, if not all.
        stages: the messages in training, in validation and, if they hold the validation links,
            at test time.
        edge_type: that of the pairs, in a `HeteroData`.
    """

    split: LinkSplit
    targets: Tensor | None = None
    stages: tuple[Messages, ...] = ()
    edge_type: Any = None

    def stored(self) -> dict[str, Any]:
        others = {"targets": self.targets, "edge_type": self.edge_type}
        return {"split": vars(self.split), "stages": [x.stored() for x in self.stages], **others}

    @staticmethod
    def restored(saved: Mapping[str, Any]) -> "Given":
        stages = tuple(map(Messages.restored, saved.get("stages", ())))
        split = LinkSplit(**saved["split"])
        return Given(split, saved.get("targets"), stages, saved.get("edge_type"))


def is_pyg_split(split: Any) -> bool:
    return type(split) in (tuple, list) and len(split) > 0 and hasattr(split[0], "edge_stores")


def of_split(split: LinkSplit, valid_at_test: bool) -> Given:
    """With `valid_at_test`, the validation links pass messages at test time."""
    if len(split.train) == 2:
        return Given(split)
    parts = [split.train]
    if valid_at_test:
        parts.append(with_valid(split).train)
    shape, kind = as_shape(split.size), kind_of(split)
    count = 1 + max(int(x[1].max()) for x in (split.train, split.valid, split.test))
    graphs = (
        Graph.from_edges(x[::2], shape, kind, edge_type=x[1], num_relations=count) for x in parts
    )
    seen, *later = map(Messages.of_graph, graphs)
    return Given(split, None, (seen, seen, *later))


def of_table(edges: EdgeList, seed: int, valid_at_test: bool) -> Given:
    """Its pairs are the targets. Its relations, weights and times go with the messages."""
    split, links = edges.split(seed), edges.links
    if links.weight is None and links.time is None and links.relation is None:
        return Given(split)
    stages = []
    for own in [split, with_valid(split)] if valid_at_test else [split]:
        rows = links[edges.training_rows(own)].tidied()
        columns = {"edge_type": rows.relation, "time": rows.time, "weight": rows.weight}
        given: Any = {name: torch.from_numpy(x) for name, x in columns.items() if x is not None}
        graph = Graph.from_edges(torch.from_numpy(rows.pairs), rows.shape, rows.kind, **given)
        stages.append(Messages.of_graph(graph))
    return Given(split, None, (stages[0], *stages))


def of_pyg(parts: Any, valid_at_test: bool) -> tuple[Given, Any]:
    """From the three parts of `SplitLinks` or `RandomLinkSplit`. Also gives their features."""
    if len(parts) != 3:
        raise ValueError(f"a split by PyG has training, validation and test data, got {len(parts)}")
    stages = [Messages.of_pyg(part, True) for part in parts]
    types = list(stages[0].blocks)
    labelled = [key for key in types if any(name in _store(parts[0], key) for name in _LABELLED)]
    if not labelled:
        raise ValueError("the training data has no edge_label_index; split it with SplitLinks")
    seen, key = stages[1], labelled[0]
    first = _store(parts[0], key)
    is_typed = len(labelled) > 1 or "edge_label_type" in first or "pos_edge_label_type" in first

    def links(part: Any, is_link: bool) -> Tensor:
        found = []
        for own in labelled:
            pairs, relation = _labelled(_store(part, own), is_link)
            if is_typed:
                u, v = pairs + pairs.new_tensor(seen.offsets(own))[:, None]
                relation = torch.full_like(u, types.index(own)) if relation is None else relation
                pairs = torch.stack([u, relation, v])
            found.append(pairs)
        return torch.cat(found, dim=1)

    valid, test = (links(part, True) for part in parts[1:])
    valid_neg, test_neg = (links(part, False) for part in parts[1:])
    if not (valid_neg.size(1) and test_neg.size(1)):
        raise ValueError("the held-out data has no negatives; split it with neg_sampling_ratio=1")
    known = seen.links if is_typed else seen.blocks[key]["edge_index"]
    targets = links(parts[0], True)
    # A part without negatives keeps its classes as they are, so 0 is then a class of links.
    if "edge_label" in first and not first["edge_label"].is_floating_point():
        zeros = links(parts[0], False)
        targets = torch.cat([targets, zeros], dim=1) if _are_among(zeros, known) else targets

    size: int | tuple[int, int] = len(seen)
    undirected = False
    if not is_typed and key and key[0] != key[2]:
        size = seen.sizes[key[0]], seen.sizes[key[2]]
    elif not is_typed:
        size = seen.sizes[key and key[0]]
        own_type = Messages({None: size}, {None: {"edge_index": known}}, False)
        undirected = bool(mirror_relations(own_type, 1) == 0)
        stages = [replace(x, is_mutual=undirected) for x in stages]
    train = torch.cat([known, targets], dim=1)
    train = (train.sort(dim=0).values if undirected else train).unique(dim=1)
    split = LinkSplit(train, valid, test, valid_neg, test_neg, size, undirected)
    stages = stages if valid_at_test else stages[:2]
    given = Given(split, targets, tuple(stages), None if is_typed else key)
    return given, features_of(parts[0], seen)


def with_valid(split: LinkSplit) -> LinkSplit:
    """The split whose training links include the validation links."""
    return replace(split, train=torch.cat([split.train, split.valid], dim=1))


def kind_of(split: LinkSplit) -> Kind:
    if isinstance(split.size, tuple):
        return "bipartite"
    return "undirected" if split.undirected else "directed"


def _are_among(links: Tensor, known: Tensor) -> bool:
    ids = torch.cat([links, known], dim=1).unique(dim=1, return_inverse=True)[1]
    return bool(torch.isin(ids[: links.size(1)], ids[links.size(1) :]).all())


def _store(data: Any, key: Any) -> Any:
    return data if key is None else data[key]


def _labelled(store: Any, is_link: bool) -> tuple[Tensor, Tensor | None]:
    """The links or the negatives, and their relations if they have any."""
    if "edge_label_index" in store:
        pairs, relation = store["edge_label_index"], getattr(store, "edge_label_type", None)
        chosen = (store["edge_label"] != 0) == is_link
        return pairs[:, chosen], None if relation is None else relation[chosen]
    name = "pos_edge_label" if is_link else "neg_edge_label"
    none = store["pos_edge_label_index"][:, :0]
    return getattr(store, f"{name}_index", none), getattr(store, f"{name}_type", None)


def features_of(data: Any, messages: Messages) -> Any:
    """The nodes of a type without features have their ids."""
    found = {}
    for key, size in messages.sizes.items():
        x = getattr(_store(data, key), "x", None)
        found[key] = torch.arange(size) if x is None else x
    return found if messages.is_hetero else found[None]
