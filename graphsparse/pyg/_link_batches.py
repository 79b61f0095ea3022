"""Reads a `LinkLoader`'s pairs, of one edge type or several, and makes their batches."""

import copy
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import TemporalData
from torch_geometric.sampler import NegativeSampling

from ._attributes import gather, put
from ._links import as_relations
from ._loader import Batches
from ._negatives import Inputs, NegativeSampler
from ._pair_task import PairTask, Targets, sample_around
from ._structure import PairStructure


class PairArguments(NamedTuple):
    """A loader's unchecked arguments for one edge type. Without `pairs`, it takes the edges."""

    pairs: Any
    labels: Any
    relations: Any
    times: Any
    sampler: NegativeSampler | None


class LinkBatches(Batches):
    """Positions count through the edge types, one after another."""

    def set_inputs(self, data: Any, arguments: dict[Any, PairArguments], is_several: bool) -> None:
        """With `is_several`, the types came as a list or a dict, even if there is just one."""
        self.is_several, self.structures = is_several, dict[Any, PairStructure]()
        read = [self._read(data, key, given) for key, given in arguments.items()]
        self.tasks, self.inputs, sizes = zip(*read, strict=True)
        *self.firsts, self.size = accumulate(sizes, initial=0)

    def make(self, positions: Tensor, generator: torch.Generator | None) -> Any:
        ids = [positions]
        if len(self.tasks) > 1:
            of_type = torch.searchsorted(positions.new_tensor(self.firsts), positions, right=True)
            ids = [positions[of_type == i + 1] - first for i, first in enumerate(self.firsts)]
        chosen, commons = [], []
        for task, inputs, at in zip(self.tasks, self.inputs, ids, strict=True):
            pairs = inputs.pairs
            pairs = task.links.edges.edge_index(at) if pairs is None else gather(pairs, at, 1)
            inputs = Inputs(pairs, *(x if x is None else x.index_select(0, at) for x in inputs[1:]))
            targets = task.targets(inputs, generator)
            structure = self.structures.get(task.links.key)
            commons.append(structure.common(targets, generator) if structure else None)
            chosen.append(targets._replace(extra=commons[-1].seeds) if commons[-1] else targets)
        sample, described, extras = sample_around(chosen, generator)

        keys = [task.links.key for task in self.tasks]
        metadata: Any = {key: (at, *x) for key, at, x in zip(keys, ids, described, strict=True)}
        batch, metadata = self.assemble(sample, metadata if self.is_several else metadata[keys[0]])
        for key, targets, common, extra in zip(keys, chosen, commons, extras, strict=True):
            store = self._describe(
                batch, targets, *(metadata[key] if self.is_several else metadata)
            )
            if common:
                store["common_neighbors"] = common.among(extra, sample.nodes)
            if key in self.structures:
                put(store, edge_label_score=self.structures[key].scores(targets))
        return batch

    def _describe(self, batch: Any, targets: Targets, input_id: Tensor, *described: Any) -> Any:
        task, relations = targets.task, targets.inputs.relations
        store = source = target = task.links.of(batch)
        store["input_id"] = input_id
        if not task.is_triplet:
            put(store, edge_label_index=described[0], edge_label=described[1])
            for key, values in ("time", described[2]), ("type", targets.per_pair(relations)):
                if values is not None:
                    store[f"edge_label_{key}"] = values
            return store
        if not self.is_several:  # as in PyG; but several edge types can share a node type
            source, target = (self.index.nodes[t].of(batch) for t in (task.source, task.target))
        put(source, src_index=described[0], seed_time=described[3])
        put(target, dst_pos_index=described[1], dst_neg_index=described[2], seed_time=described[3])
        put(store, edge_label=None, edge_label_type=relations)
        return store

    def _read(self, data: Any, key: Any, given: PairArguments) -> tuple[PairTask, Inputs, int]:
        pairs, labels, relations, times, sampler = given
        links, clock, stored_at = self.growth.stores.links(key), self.index.clock, None
        if is_own := pairs is None:
            size = data.num_events if isinstance(data, TemporalData) else links.num_edges
            if relations is None and links.relations is not None:
                relations = links.relations[:size]
            if clock is not None and self.index.has_edge_times(key):
                stored_at = clock.ranks[key][:size]
                times = links.values[clock.name][:size].clone() if times is None else times
        elif relations is None and pairs is links.values.get("edge_label_index"):
            relations = None if links.relations is None else links.values.get("edge_label_type")
        elif relations is None and links.relations is not None and _are_triples(pairs):
            pairs, relations = pairs[::2], pairs[1]
        if not is_own:
            pairs = links.pairs(pairs, "edge_label_index")
        elif clock is not None or relations is not None:
            pairs = links.edges.edge_index()[:, :size].contiguous()

        num_relations = 0
        if relations is not None:
            if links.relations is None:
                raise ValueError(
                    "edge_label_type needs a Data with edge_type, its edges' relations"
                )
            links.check_copies_match("hiding a link of one relation")
            relations = as_relations(relations, "edge_label_type", pairs.size(1), links.device)
            num_relations = max(links.num_relations, len(relations.bincount()))
        if isinstance(data, TemporalData) and isinstance(sampler, NegativeSampling):
            sampler = _within_sides(sampler, data, links.shape[0])
        task = PairTask(self.growth, self.hiding, key, sampler, num_relations)
        if pairs is None:  # the graph's own edges are read where they lie
            inputs = task.read(None, size, labels, relations, times)
        else:
            inputs = task.read(pairs, size := pairs.size(1), labels, relations, times, stored_at)
        if sampler is not None and labels is not None and _has_class_zero(labels):
            inputs = inputs._replace(labels=labels + 1)
        return task, inputs, size


def _are_triples(pairs: Any) -> bool:
    return isinstance(pairs, Tensor) and pairs.shape[:-1] == (3,)


def _has_class_zero(labels: Tensor) -> bool:
    """Floats that are all 0 or 1 tell links from non-links, and 0 is then no class."""
    if labels.numel() == 0 or labels.min() != 0:
        return False
    return not (labels.is_floating_point() and bool(((labels == 0) | (labels == 1)).all()))


def _within_sides(sampler: NegativeSampling, events: TemporalData, num_nodes: int) -> Any:
    """As in PyG's loader of events, where users and items have separate ranges of ids."""
    sampler, nodes = copy.copy(sampler), torch.arange(num_nodes, device=events.src.device)
    for name, ids in ("src_weight", events.src), ("dst_weight", events.dst):
        if getattr(sampler, name) is None and len(ids):
            setattr(sampler, name, ((nodes >= ids.min()) & (nodes <= ids.max())).float())
    return sampler
