"""From a graph that ships with NetworkX to its missing links, and why they can be trusted."""

import networkx

from .. import LinkPredictor
from ._terminal import Terminal

_CHILDREN = {
    "Uranus": ["Cronus", "Hyperion", "Iapetus", "Coeus"],
    "Cronus": ["Zeus", "Hera", "Poseidon", "Hades", "Demeter", "Hestia"],
    "Hyperion": ["Helios", "Selene", "Eos"],
    "Iapetus": ["Atlas", "Prometheus", "Epimetheus"],
    "Coeus": ["Leto", "Asteria"],
    "Zeus": ["Athena", "Ares", "Hermes", "Apollo", "Artemis"],
    "Poseidon": ["Triton"],
    "Helios": ["Circe", "Phaethon"],
    "Atlas": ["Maia", "Calypso"],
}


def run_demo(terminal: Terminal) -> None:
    graph = networkx.les_miserables_graph()
    terminal.say(
        f"{len(graph)} characters of Les Misérables, and {graph.number_of_edges()} pairs who "
        "appear together. Which pairs are missing?"
    )
    with terminal.bar("learning") as progress:
        predictor = LinkPredictor("auto").fit(graph, progress=progress)

    report = predictor.report_
    metrics = report.columns[:2]
    report = report.sort_values(metrics[0], ascending=False, kind="stable")
    terminal.table(
        "How well each method finds links that were hidden from it",
        ["method", *(f"{metric} %" for metric in metrics), ""],
        [
            [str(name), *(f"{100 * x:.1f}" for x in row[metrics]), "used" if row["used"] else ""]
            for name, row in report.iterrows()
        ],
        numeric=range(1, 3),
    )
    terminal.table(
        "The likeliest missing links",
        ["source", "target", "chance", "why"],
        [(u, v, f"{score:.0%}", why) for u, v, score, why in predictor.top(10).to_numpy()],
        numeric=range(2, 3),
    )
    terminal.say("On your own graph: graphsparse predict FILE")


def ask_a_family(terminal: Terminal) -> None:
    """Links can have relations. One is left out here, and then asked for."""
    triples = [(child, "child_of", parent) for parent, kin in _CHILDREN.items() for child in kin]
    triples += [
        (grandchild, "grandchild_of", parent)
        for parent, kin in _CHILDREN.items()
        for child in kin
        for grandchild in _CHILDREN.get(child, ())
        if grandchild != "Athena"
    ]
    predictor = LinkPredictor().fit(triples, relation=2)
    best = predictor.predict(1, "Athena", relation="grandchild_of")
    terminal.table(
        f"From {len(triples)} links among the Greek gods: whose grandchild is Athena?",
        ["answer", "why"],
        best[["target", "why"]].to_numpy().tolist(),
        numeric=range(0),
    )
