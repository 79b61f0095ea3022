"""Predictors as each version stored them. Never regenerate these files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphsparse as gs

SAVED = Path(__file__).parents[1] / "saved"
EXPECTED = json.loads((SAVED / "predictors_v1.json").read_text())
EXPECTED_2 = json.loads((SAVED / "predictors_v2.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_predictor_scores_as_it_did(name):
    predictor, expected = gs.LinkPredictor.load(SAVED / f"predictor_{name}_v1.npz"), EXPECTED[name]
    assert list(predictor.report_.index[predictor.report_.used]) == expected["used"]
    scores = predictor.score_pairs(np.array(expected["pairs"]))
    np.testing.assert_allclose(scores, expected["scores"], rtol=1e-3)
    assert len(predictor.predict(2, nodes=[0, 1])) == 4


@pytest.mark.parametrize("name", EXPECTED_2)
def test_a_predictor_of_version_2_lists_as_it_did(name):
    predictor = gs.LinkPredictor.load(SAVED / f"predictor_{name}_v2.npz")
    expected, found = EXPECTED_2[name], predictor.predict(2, nodes=[0, 1], evidence=None)
    assert (predictor.method_, len(predictor.edges_)) == (expected["used"], expected["links"])
    np.testing.assert_allclose(found.score, expected["scores"], rtol=1e-3)
    scores = predictor.score_pairs(pd.DataFrame(expected["pairs"]))
    np.testing.assert_allclose(scores, expected["scores"], rtol=1e-3)


def test_a_predictor_of_version_3_takes_new_texts_as_it_did():
    predictor = gs.LinkPredictor.load(SAVED / "predictor_texts_v3.npz")
    predictor.update(features=pd.DataFrame({"text": ["alpha1 beta1 gamma1"]}, index=[500]))
    expected = json.loads((SAVED / "predictors_v3.json").read_text())
    scores = predictor.score_pairs(pd.DataFrame(expected["pairs"]))
    np.testing.assert_allclose(scores, expected["scores"], rtol=1e-3)
