"""Saving, loading, pickling and copying a fitted predictor."""

import copy
import json
import pickle
import re
import uuid

import numpy as np
import pandas as pd
import pytest
import torch

import graphsparse as gs
from tests.predictors.tables import karate, plain
from tests.predictors.test_stored import SAVED


@pytest.fixture
def path(tmp_path):
    return tmp_path / "links.predictor"


def reloaded(predictor, path):
    predictor.save(path)
    return gs.LinkPredictor.load(path)


def assert_same(ours, theirs, **options):
    assert (repr(ours), ours.method_) == (repr(theirs), theirs.method_)
    found, expected = ours.predict(3, **options), theirs.predict(3, **options)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    pd.testing.assert_frame_equal(ours.report_, theirs.report_, check_exact=True)


def test_a_loaded_pickled_or_copied_predictor_answers_and_updates_alike(trained, path):
    predictor, _, later, options = trained
    predictor.predict(1)  # builds all that is built at first use
    twins = [pickle.loads(pickle.dumps(predictor)), copy.deepcopy(predictor)]
    for twin in *twins, reloaded(twins[0], path):
        assert_same(twin, predictor, repeats="time" in options)
    assert_same(reloaded(predictor, path).update(later), copy.copy(predictor).update(later))


@pytest.mark.parametrize(
    "method",
    [
        "jaccard",
        ["cosine", "preferential_attachment"],
        gs.scorers.Walk(0, 1, 0.5),
        gs.scorers.Katz(0.1, 2),
        gs.scorers.PageRank(0.3),
        gs.scorers.Distance(3),
    ],
    ids=str,
)
def test_scorers_are_saved_even_after_pickling(method, path):
    predictor = gs.LinkPredictor(method, seed=3).fit(karate())
    for twin in predictor, pickle.loads(pickle.dumps(predictor)), copy.deepcopy(predictor):
        assert_same(reloaded(twin, path), predictor)


@pytest.mark.parametrize(
    "edges",
    [
        karate().astype("uint8"),
        karate().astype("Int64"),
        karate().astype("string"),
        karate() / 3,
        karate().map(lambda i: [f"é\0\n{i}", i + 2**70, (i, ("a", None)), i / 2][i % 4]),
        karate().map(lambda i: pd.Timestamp(1_585_000_000_000_000_001 + i * 10**14, tz="CET")),
        karate().map(lambda i: pd.Timedelta(days=i)),
    ],
)
def test_names_come_back_with_their_type(edges, path):
    predictor = plain().fit(edges)
    assert_same(reloaded(predictor, path), predictor)


def test_a_save_that_fails_keeps_the_old_file(simple, path, full_disk):
    plain().fit(karate()).save(path)
    before = path.read_bytes()
    with pytest.raises(TypeError, match="is a UUID, which cannot be saved"):
        plain().fit(karate().map(lambda i: uuid.UUID(int=i))).save(path)
    formula = gs.scorers.Local(lambda total, d_u, d_v: total)
    with pytest.raises(ValueError, match="holds code, which is never saved"):
        gs.LinkPredictor(formula).fit(karate()).save(path)
    with pytest.raises(ValueError, match="not fitted"):
        plain().save(path)
    with full_disk(1000), pytest.raises(OSError, match=path.name):
        simple.predictor.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_damaged_file_is_refused_or_unharmed(path):
    predictor = plain().fit(karate())
    predictor.save(path)
    whole, expected, errors = path.read_bytes(), predictor.score_pairs(karate()), set()
    flipped = [whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :] for i in range(len(whole))]
    for content in b"", b"a,b\n1,2\n", whole[:-30], whole[30:], *flipped:
        path.write_bytes(content)
        try:
            found = gs.LinkPredictor.load(path).score_pairs(karate())
        except ValueError as error:
            errors.add(str(error))
        else:
            assert np.array_equal(found, expected)
    assert errors == {f"{path} is not a saved LinkPredictor, or it is damaged"}


def rewrite(path, header=(), **arrays):
    with np.load(path) as file:
        saved = dict(file)
    text = json.dumps(json.loads(saved["header"].tobytes()) | dict(header))
    with path.open("wb") as file:
        np.savez(file, **saved | arrays | {"header": np.frombuffer(text.encode(), np.uint8)})


def test_other_files_and_newer_versions_are_named(path):
    with pytest.raises(FileNotFoundError):
        gs.LinkPredictor.load(path)
    gs.Graph(torch.eye(2).to_sparse()).save(path)
    with pytest.raises(ValueError, match="is not a saved LinkPredictor"):
        gs.LinkPredictor.load(path)
    plain().fit(karate()).save(path)
    rewrite(path, {"version": 99})
    with pytest.raises(ValueError, match=r"version 99, .* upgrade it"):
        gs.LinkPredictor.load(path)


def test_a_pickle_inside_the_file_is_never_read(path, monkeypatch):
    plain().fit(karate()).save(path)
    rewrite(path, array0=np.array([{}], object))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("a pickle was read"))
    with pytest.raises(ValueError, match="damaged"):
        gs.LinkPredictor.load(path)


def edits(value):
    """Each part of a JSON value in turn, replaced by something that does not fit."""
    if not isinstance(value, dict | list) or not value:
        yield from (other for other in (None, -1, 10**12, "x") if other != value)
        return
    yield None
    for key in list(value) if isinstance(value, dict) else {0, len(value) - 1}:
        for other in edits(value[key]):
            changed = copy.copy(value)
            changed[key] = other
            yield changed


def misshapen(array):
    yield from (array[:-1], array[None], array.astype("U3"), -array - 1, np.full_like(array, 10**9))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("stored", [None, "undirected"])
def test_an_edited_file_is_refused_at_once_or_works(timed, path, stored):
    """The checksums are valid, so only `load`'s own checks stand before the kernels."""
    timed.predictor.save(path)
    if stored:
        path.write_bytes((SAVED / f"predictor_{stored}_v1.npz").read_bytes())
    whole, refused = path.read_bytes(), 0
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header").tobytes())
    changes = [({key: x}, {}) for key in header for x in edits(header[key])]
    changes += [({}, {key: x}) for key in arrays for x in misshapen(arrays[key])]
    for change in changes[::3]:
        path.write_bytes(whole)
        rewrite(path, change[0], **change[1])
        try:
            predictor = gs.LinkPredictor.load(path)
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(predictor.top(2, predictor.edges_.names[:1]).score).all()
            assert len(predictor.report_)
    assert refused > len(changes) / 6


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r"left_child=\S+", "left_child=0"),
        (r"right_child=\S+", "right_child=999"),
        (r"split_feature=\S+", "split_feature=999"),
        (r"split_feature=\S+", "split_feature=-5"),
        (r"leaf_value=\S+", "leaf_value=nan"),
        (r"leaf_value=\S+ ", "leaf_value="),
        (r"(?s)Tree=3.*", ""),
    ],
)
def test_edited_tree_text_of_version_1_is_refused(path, old, new):
    path.write_bytes((SAVED / "predictor_undirected_v1.npz").read_bytes())
    with np.load(path) as file:
        model = json.loads(file["header"].tobytes())["model"]
    ranker = model["by_ranker"]["ranker"]["ranker"]
    ranker["trees"] = re.sub(old, new, ranker["trees"], count=1)
    rewrite(path, {"model": model})
    with pytest.raises(ValueError, match="damaged"):
        gs.LinkPredictor.load(path)
