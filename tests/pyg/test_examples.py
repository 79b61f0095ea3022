import re
import runpy
import sys
import warnings
from pathlib import Path

import pytest
import torch

from tests.containers import from_dense, require_torch_sparse

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def aucs(output):
    return [float(auc) for auc in re.findall(r"AUC (\S+)", output)]


def test_preprocess_dataset(capsys, tmp_path):
    example = run("preprocess_dataset")
    output = capsys.readouterr().out
    assert output.count("processing") == 1
    assert [auc > 0.85 for auc in aucs(output)] == [True] * 3

    made, transform = [], example["preprocessing"]()
    transform.transforms.append(Record(made))
    example["Communities"](tmp_path, transform)
    with warnings.catch_warnings(action="error", category=UserWarning):
        reloaded = example["Communities"](tmp_path, transform)
    for part, original in zip(reloaded, made, strict=True):
        torch.testing.assert_close(part.to_dict(), original.to_dict(), rtol=0, atol=0)

    transform.transforms[0].neg_sampling_ratio = 2
    with pytest.warns(UserWarning, match="`pre_transform` argument differs"):
        example["Communities"](tmp_path, transform)


class Record:
    def __init__(self, seen):
        self.seen = seen

    def __call__(self, data):
        self.seen.append(data)
        return data


def test_minibatch_sage(capsys):
    run("minibatch_sage")
    untrained, *_, valid, test = aucs(capsys.readouterr().out)
    assert min(valid, test) > max(0.8, untrained + 0.1)


def test_recommend_items(capsys):
    run("recommend_items")
    untrained, *_, valid, test = map(float, re.findall(r"@20 (\S+)", capsys.readouterr().out))
    assert min(valid, test) > 0.55 > 0.2 > untrained


def test_timed_links(capsys):
    run("timed_links")
    untrained, *_, valid, test = aucs(capsys.readouterr().out)
    assert min(valid, test) > max(0.75, untrained + 0.1)


def test_relational_ncn(data_dir, monkeypatch, capsys):
    options = "--users", "300", "--steps", "60"
    monkeypatch.setattr(sys, "argv", ["", str(data_dir / "typed/LastFM"), *options])
    run("relational_ncn")
    *by_path, valid, test = map(float, re.findall(r"0\.\d+", capsys.readouterr().out))
    assert valid + test > sum(by_path) > 0.4


def test_temporal_ncn(data_dir, monkeypatch, capsys):
    options = "--steps", "40", "--ranked", "400"
    monkeypatch.setattr(sys, "argv", ["", str(data_dir / "benchmarks/wiki.npz"), *options])
    run("temporal_ncn")
    found = [float(mrr) for mrr in re.findall(r"0\.\d+", capsys.readouterr().out)]
    assert 0.97 > found[1] > found[0] > 0.7  # near 1, it would have seen the answer
    assert 0.97 > found[3] > found[2] > 0.7


def test_seal(capsys):
    run("seal")
    assert min(aucs(capsys.readouterr().out)) > 0.9


def test_pool_common_neighbors(capsys):
    require_torch_sparse()
    pool = run("pool_common_neighbors")["pool"]
    assert "of 11 and 33, by community: [0, 0, 0, 0]" in capsys.readouterr().out

    dense, x, pairs = (
        (torch.rand(20, 20) < 0.3).float(),
        torch.rand(20, 3),
        torch.randint(20, (2, 50)),
    )
    adj_t, common = from_dense("SparseTensor", dense), dense[pairs].prod(dim=0)
    torch.testing.assert_close(pool(x, adj_t, pairs, "sum"), common @ x)
    torch.testing.assert_close(pool(x, adj_t, pairs, "max"), (common[..., None] * x).amax(dim=1))
