from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import graphsparse as gs
from tests.predictors.tables import events, groups

#: Between them: each kind, with and without weights, times and features.
CASES = "undirected", "directed weighted features", "bipartite features", "undirected timed"


class Trained(NamedTuple):
    predictor: gs.LinkPredictor  # shared, so update only a copy
    edges: pd.DataFrame
    held_out: pd.DataFrame
    options: dict


@cache
def _trained(case):
    (kind, *extras), rng = case.split(), np.random.default_rng(0)
    table = events(kind) if "timed" in extras else groups(kind)
    options = {"weight": "w", "time": "t"} if "timed" in extras else {}
    if "weighted" in extras:
        table, options["weight"] = table.assign(w=rng.random(len(table)) + 0.5), "w"
    if "features" in extras:
        group = np.arange(96) // 12
        x = pd.DataFrame({"place": group + rng.random(96), "team": [f"t{g}" for g in group]})[5:]
        options["features"] = {"source": x, "target": x[["team"]]} if kind == "bipartite" else x
    edges, held_out = table[: len(table) * 9 // 10], table[len(table) * 9 // 10 :]
    return Trained(gs.LinkPredictor(kind=kind).fit(edges, **options), edges, held_out, options)


@pytest.fixture(params=CASES)
def trained(request):
    """Each predictor that "auto" has fitted, in turn."""
    return _trained(request.param)


@pytest.fixture
def simple():
    return _trained(CASES[0])


@pytest.fixture
def timed():
    return _trained(CASES[-1])
