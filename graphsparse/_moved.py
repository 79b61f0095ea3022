"""Keeps the module paths of earlier releases importable: pickles and programs record them."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_COO = ("elementwise", "indexing", "lookup", "products", "reductions", "shaping", "tiling")
#: Where each module's names are now.
MOVED = {
    "audit": "_evaluation.audit",
    "batching": "_sampling.batching",
    "convert": "_graph.convert",
    "edges": "_graph.edges",
    "heuristics": "scorers._operations",
    "negatives": "_sampling.negatives",
    "overlap": "_structure.overlap",
    "pipeline": "cli",
    "pipeline.config": "cli._config",
    "product": "_graph.product",
    "sampling": "_sampling.neighbors",
    "split": "_evaluation.split",
    "subgraph": "_sampling.subgraph",
    **{f"coo.{name}": f"coo._{name}" for name in _COO},
}
_PREFIX = "graphsparse."


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_moved = name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in MOVED
        return ModuleSpec(name, self, is_package=True) if is_moved else None

    def exec_module(self, module: ModuleType) -> None:
        home = import_module(_PREFIX + MOVED[module.__name__.removeprefix(_PREFIX)])
        package = sys.modules[__package__]  # has the public names that have moved on since
        vars(module)["__getattr__"] = lambda name: getattr(
            package if name in package.__all__ and not hasattr(home, name) else home, name
        )


def install() -> None:
    sys.meta_path.append(_Forwarder())
