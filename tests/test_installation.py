"""What must hold in a fresh interpreter: light imports, and awkward machines."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import graphsparse

pytestmark = pytest.mark.slow
USE = """
import torch, graphsparse as gs
dense = (torch.rand(60, 3000) < torch.rand(60, 1) ** 4).float()
adj, pairs = dense.to_sparse_csr(), torch.randint(60, (2, 200))
a, b = dense[pairs]
for part, expected in zip(gs.neighbor_overlap(adj, pairs), (a * b, a - a * b, b - a * b)):
    assert torch.equal(part.to_dense(), expected)
"""


def run(code, cwd, **env):
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | env
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_imports_are_lazy_and_compile_nothing(tmp_path):
    code = """
import sys, graphsparse as gs
print("torch" in sys.modules)
for name in set(gs.__all__) - {"nn", "pyg", "io"}:
    getattr(gs, name)
print([name in sys.modules for name in ("torch_geometric", "torch_sparse", "numba")].count(True))
"""
    assert run(code, tmp_path) == ["False", "0"]


def test_unwritable_install_broken_torch_sparse_and_the_plainest_processor(tmp_path):
    """One process for all three, because each would pay for a cold compilation."""
    package = tmp_path / "graphsparse"
    shutil.copytree(
        Path(graphsparse.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # Root ignores permissions, but nobody can make a folder where a file is.
    for module in package.rglob("*.py"):
        (blocker := module.with_name("__pycache__")).touch()
    (tmp_path / "torch_sparse.py").write_text("raise OSError('undefined symbol')")
    code = f"""{USE}
print(gs.__file__)
try:
    gs.to_sparse_tensor(adj)
except ImportError as error:
    print("undefined symbol" in str(error))
"""
    nowhere = {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker)}
    output = run(code, tmp_path, NUMBA_CPU_NAME="generic", **nowhere)
    assert output == [str(package / "__init__.py"), "True"]
    assert not list(tmp_path.rglob("*.nbi"))
