"""What a matrix cannot hold of a graph: the relations of each entry, and their events.

An *entry* is a stored pair, a *link* is an entry with one relation, and an *event* is a link with
one time. Each level points into the next, as the rows of a CSR matrix point into its columns.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .._kernels import Draw, Pattern, backend_for, column_dtype
from .arguments import UNLIMITED
from .autograd import row_ids

_OPTIONAL = "eventptr", "time", "weight", "node_ptr", "end_types"


@dataclass(frozen=True, eq=False)
class Links:
    """An undirected graph has each link in both directions."""

    pattern: Pattern  # the entries
    relations: Pattern  # [entries, relations]; its positions number the links
    typed: bool  # if not, every link has the relation 0
    eventptr: Tensor | None  # from the links into `time`
    time: Tensor | None  # int64 or float64
    weight: Tensor | None  # float64, for each event or, without times, for each link
    node_ptr: Tensor | None = None  # where each type of node starts, and where the last one ends
    end_types: Tensor | None = None  # [relations, 2]: the types of their sources and targets
    derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def num_relations(self) -> int:
        return self.relations.shape[1] if self.typed else 0

    def arrays(self) -> dict[str, Any]:
        """All but the pattern, as tensors and plain values."""
        plain = {"num_relations": self.relations.shape[1], "typed": self.typed}
        own = {"linkptr": self.relations.rowptr, "relation": self.relations.col}
        return plain | own | {name: getattr(self, name) for name in _OPTIONAL}

    @staticmethod
    def from_arrays(pattern: Pattern, arrays: dict[str, Any]) -> "Links":
        own: dict[str, Any] = {
            k: x.to(pattern.device) if isinstance(x, Tensor) else x for k, x in arrays.items()
        }
        shape = len(pattern.col), own["num_relations"]
        relations = Pattern(own["linkptr"], own["relation"], shape)
        return Links(pattern, relations, own["typed"], *(own[name] for name in _OPTIONAL))

    def find(self, source: Tensor, relation: Tensor, target: Tensor) -> Tensor:
        """The number of each link, or -1."""
        backend = backend_for(source.device)
        entry = backend.find(self.pattern, source, target)
        return backend.find(self.relations, entry.clamp(min=0), relation).masked_fill_(
            entry < 0, -1
        )

    def rows(self) -> tuple[Tensor, dict[str, Any]]:
        """For each event or, without times, each link: its entry, and its columns."""
        relation = self.relations.col
        entry = row_ids(self.relations.rowptr, len(relation))
        if self.eventptr is not None:
            link = row_ids(self.eventptr, int(self.eventptr[-1]))
            entry, relation = entry[link], relation[link]
        edge_type = relation if self.typed else None
        return entry, {"edge_type": edge_type, "time": self.time, "weight": self.weight}

    def of_entries(self, entries: Tensor) -> Tensor:
        """The numbers of these entries' links."""
        if len(self.relations.col) == len(self.pattern.col):
            return entries
        links = backend_for(entries.device).sample(self.relations, entries, Draw(UNLIMITED), 0)[1]
        return torch.as_tensor(links)

    def emptied(self, links: Tensor) -> tuple[Tensor, bool]:
        """The entries that these sorted links leave empty, and whether they touch no others."""
        linkptr = self.relations.rowptr
        owners = torch.searchsorted(linkptr, links, right=True) - 1
        entries, lost = owners.unique_consecutive(return_counts=True)
        empty = entries[lost == linkptr[entries + 1] - linkptr[entries]]
        return empty, len(empty) == len(entries)

    def without(self, links: Tensor, entries: Tensor, pattern: Pattern, scale: float) -> "Links":
        """Less these sorted links. They empty `entries`, and `pattern` is what remains."""
        backend = backend_for(links.device)
        thinned = backend.delete(self.relations, links, None)[0]
        linkptr = thinned.rowptr[_kept(len(thinned.rowptr), entries)]
        relations = Pattern(linkptr, thinned.col, (len(pattern.col), thinned.shape[1]))
        kept, eventptr = _kept(len(self.relations.col), links), None
        if self.eventptr is not None:
            counts = self.eventptr.diff()
            eventptr, kept = pointers(counts[kept]), kept.repeat_interleave(counts)
        time = None if self.time is None else self.time[kept]
        weight = None if self.weight is None else self.weight[kept] * scale
        types = self.node_ptr, self.end_types
        return Links(pattern, relations, self.typed, eventptr, time, weight, *types)

    def entry_weights(self) -> Tensor | None:
        """The sum of each entry's weights."""
        if self.weight is None:
            return None
        linkptr = self.relations.rowptr
        return segment_sums(
            self.weight, linkptr if self.eventptr is None else self.eventptr[linkptr]
        )


def pointers(sizes: Tensor) -> Tensor:
    return torch.nn.functional.pad(sizes, (1, 0)).cumsum(0)


def segment_sums(values: Tensor, ptr: Tensor) -> Tensor:
    return values.new_zeros(len(ptr) - 1).index_add(0, row_ids(ptr, len(values)), values)


def pattern_of(ptr: Tensor, col: Tensor, num_columns: int) -> Pattern:
    return Pattern(ptr, col.to(column_dtype(num_columns)), (len(ptr) - 1, num_columns))


def _kept(count: int, gone: Tensor) -> Tensor:
    return gone.new_ones(count, dtype=torch.bool).index_fill_(0, gone, False)
