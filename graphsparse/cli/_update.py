"""The update command: changes the graph of a saved predictor, without learning anew."""

from pathlib import Path

from .. import LinkPredictor
from ._data import relaying
from ._output import check_outputs
from ._terminal import Terminal, counted


def run_update(
    model: Path,
    add: Path | None,
    features: Path | None,
    side: str | None,
    remove: Path | None,
    remove_node: list[str] | None,
    save: Path | None,
) -> None:
    if not (add or features or remove or remove_node):
        raise ValueError("pass --add, --features, --remove or --remove-node")
    check_outputs({"--save": (path := save or model)}, add, features, remove)
    with relaying(terminal := Terminal()):
        predictor = LinkPredictor.load(model)
        if features and (predictor.kind == "bipartite") != (side is not None):
            raise ValueError("--features needs --side on a bipartite graph, and on no other")
        if add or features:
            predictor.update(add, features={side: features} if side and features else features)
        if remove or remove_node:
            predictor.remove(remove, nodes=remove_node or None)
        predictor.save(path)
    edges = predictor.edges_
    terminal.say(
        f"Wrote {path}, with {counted(len(edges), 'row')} among {counted(edges.num_nodes, 'node')}"
    )
