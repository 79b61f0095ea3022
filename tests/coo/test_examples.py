"""The examples and the benchmark of `graphsparse.coo`."""

import runpy
from pathlib import Path

import pytest
import torch

from tests.containers import from_dense, layout_of, to_dense

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_polynomials(capsys):
    runpy.run_path(str(EXAMPLES / "polynomials.py"), run_name="__main__")
    assert "p + q = 9 + 2 x5 + 5 x1 x2 x20 + 7 x0 x39\n" in capsys.readouterr().out


def test_normalize_adjacency(layout, capsys):
    example = runpy.run_path(str(EXAMPLES / "normalize_adjacency.py"), run_name="__main__")
    assert f"{layout}: row 0 is [0.0, 0.5, 0.5, 0.5, 0.5, 0.0]".lower() in (
        capsys.readouterr().out.lower()
    )
    upper = (torch.rand(8, 8) * (torch.rand(8, 8) < 0.5)).triu(1)
    upper[0] = 0
    dense = upper + upper.t()
    scale = torch.diag(dense.sum(1).rsqrt().nan_to_num(posinf=0))
    result = example["normalize"](from_dense(layout, dense))
    assert layout_of(result) == layout
    torch.testing.assert_close(to_dense(result), scale @ dense @ scale)


def test_the_benchmark_refuses_results_that_differ():
    pytest.importorskip("sparse")
    from benchmarks.coo import check_agreement, random_matrix

    x = random_matrix(200)
    check_agreement("transpose", [x.t, lambda: x.t().coalesce()])
    for wrong in (x.t, lambda: 2 * x):
        with pytest.raises(RuntimeError, match="results differ"):
            check_agreement("copy", [x.clone, wrong])
