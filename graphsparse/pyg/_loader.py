"""What the two loaders share: a sampler, and a `DataLoader` over positions."""

from collections.abc import Callable, Iterator, Sequence
from inspect import signature
from itertools import chain, islice, repeat
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import BatchSampler, DataLoader

from .._graph.arguments import as_integers, check_range, generator_on
from .._graph.eager import eager
from .._sampling.shuffling import MANY, Shuffled
from ._batches import assemble, check_features
from ._random import HoldsGenerator, for_this_worker
from ._sampler import Sampler
from ._samples import Sample, from_output, to_output

#: PyG's options that change no result.
_HINTS = ("is_sorted", "filter_per_worker")
_DEFAULTS = {name: option.default for name, option in signature(Sampler).parameters.items()}


class Batches(HoldsGenerator):
    """Turns positions into a batch. It is all that a worker gets.

    It takes the options that it knows out of `options`, and leaves those of a `DataLoader`.
    """

    size: int

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        transform: Callable[[Any], Any] | None,
        generator: torch.Generator | None,
        options: dict[str, Any],
    ) -> None:
        for name in _HINTS:
            options.pop(name, None)
        if not options.pop("directed", True):
            options["subgraph_type"] = "induced"
        own = {name: options.pop(name) for name in _DEFAULTS.keys() & options.keys()}
        sampler = options.pop("neighbor_sampler", None)
        if sampler is None:
            sampler = Sampler(data, num_neighbors, **own)
        elif not isinstance(sampler, Sampler) or sampler.data is not data:
            raise ValueError(
                "neighbor_sampler must be a graphsparse.pyg.Sampler of this very data, got "
                f"{'one of other data' if isinstance(sampler, Sampler) else type(sampler).__name__}"
            )
        elif changed := [k for k, x in own.items() if getattr(x, "value", x) != _DEFAULTS[k]]:
            raise ValueError(f"{changed[0]} is an option of neighbor_sampler; pass it there")
        self.growth, self.hiding = sampler._growth, sampler._hiding
        self.index = self.growth.index
        for store in self.index.nodes:
            check_features(store)
        self.transform = transform
        self.transform_output = options.pop("transform_sampler_output", None)
        if self.transform_output is not None and self.growth.plan.labor:
            raise ValueError(
                "transform_sampler_output cannot carry the weights of method='labor'; use transform"
            )
        # A DataLoader shuffles on the CPU, and a forked worker cannot reach a GPU.
        self.generator = generator_on(generator, torch.device("cpu")) or sampler.generator

    def __call__(self, index: Tensor | Sequence[int] | int) -> Any:
        batch = _make(self, self._positions(index), for_this_worker(self.generator))
        return batch if self.transform is None else self.transform(batch)

    def _positions(self, index: Any) -> Tensor:
        if type(index) is _Chosen and index:  # NumPy reads a list several times as fast as torch
            ids = np.fromiter(index, np.int64, len(index))
            if ids.view(np.uint64).max() < self.size:
                positions, device = torch.from_numpy(ids), self.index.device
                return positions if device.type == "cpu" else positions.to(device)
        given = torch.as_tensor(index, device=self.index.device).flatten()
        positions = as_integers(given if len(given) else given.long(), "index")
        positions = positions.where(positions >= 0, positions + self.size)
        check_range(positions, self.size, "index[{}]", f"the loader has {self.size} inputs")
        return positions

    def warm_up(self) -> None:
        """Makes an empty batch, to check the arguments and compile before any worker is forked."""
        _make(self, self.growth.nothing, torch.Generator())

    def make(self, positions: Tensor, generator: torch.Generator | None) -> Any:
        raise NotImplementedError

    def assemble(self, sample: Sample, metadata: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
        """The batch of a sample; and its metadata, which `transform_sampler_output` may change."""
        if self.transform_output is not None:
            out = self.transform_output(to_output(sample, self.index, metadata))
            sample, metadata = from_output(out, self.index), out.metadata
        return assemble(self.index, sample), metadata


class Loader(DataLoader):
    def __init__(self, data: Any, batches: Batches, options: dict[str, Any]) -> None:
        self.data = data
        positions: Any = _Positions(batches.size)
        if batches.size == 0:  # which torch would refuse to shuffle
            options = options | {"shuffle": False}
        if batches.size >= MANY and options.get("shuffle") and options.get("sampler") is None:
            options = options | {"shuffle": False, "sampler": _LongShuffle(batches)}
        super().__init__(positions, collate_fn=batches, generator=batches.generator, **options)
        self._steps = None
        if batches.index.is_remote:
            if self.num_workers or self.pin_memory or self.batch_sampler is None:
                raise ValueError(
                    "a loader on a ShardedGraph asks the other ranks from this process, so it "
                    "takes a batch_size, and neither num_workers nor pin_memory"
                )
            self._steps = cast(Any, batches.index.backend).greatest(super().__len__())

    def __len__(self) -> int:
        """On a ShardedGraph, that of the longest loader. The others end with empty batches."""
        return super().__len__() if self._steps is None else self._steps

    def __call__(self, index: Tensor | Sequence[int]) -> Any:
        """The batch at these positions of the input."""
        return self.collate_fn(index)  # type: ignore[arg-type]

    def __iter__(self) -> Any:
        stock = super().__iter__()  # made in any case, for the seed that it draws
        is_usual = self._steps is not None or type(self.batch_sampler) is BatchSampler
        if self.num_workers or self.pin_memory or not is_usual:
            return stock
        return _Epoch(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _Epoch(Iterator):
    """torch's iterator without its profiler record, which costs a small batch a tenth."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._indices = loader, iter(cast(BatchSampler, loader.batch_sampler))
        if loader._steps is not None:
            self._indices = islice(chain(self._indices, repeat([])), loader._steps)

    def __next__(self) -> Any:
        return self._loader.collate_fn(_Chosen(next(self._indices)))

    def __len__(self) -> int:
        return len(self._loader)


class _LongShuffle:
    """In place of torch's sampler, which would make a list of all positions."""

    def __init__(self, batches: Batches) -> None:
        self._size, self._generator = batches.size, batches.generator

    def __iter__(self) -> Iterator[int]:
        for part in Shuffled(self._size, self._generator).batches(1 << 12):
            yield from part.tolist()

    def __len__(self) -> int:
        return self._size


class _Chosen(list):
    """Positions that a `DataLoader` hands on."""


class _Positions(Sequence):
    """`range(size)`, from which a `DataLoader` takes a batch in one call."""

    def __init__(self, size: int) -> None:
        self._range = range(size)

    def __len__(self) -> int:
        return len(self._range)

    def __getitem__(self, index: Any) -> Any:
        return self._range[index]

    def __getitems__(self, index: Sequence[int]) -> _Chosen:
        return _Chosen(index)


@eager
def _make(batches: Batches, positions: Tensor, generator: torch.Generator | None) -> Any:
    with batches.index.turn():
        return batches.make(positions, generator)
