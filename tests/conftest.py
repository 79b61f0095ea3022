import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch

import tests.backends  # noqa: F401  (sets TRITON_INTERPRET before PyG imports triton)
from tests.containers import LAYOUTS, require_torch_sparse

# Most graphs here are so small that a predictor would not use the compiled kernels unasked.
os.environ.setdefault("GRAPHSPARSE_BACKEND", "numba")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _scratch_is_left_blank():
    """Kernels share scratch rows, so one stray bit would mislead a later call, or hang it."""
    yield
    memory = sys.modules.get("graphsparse._kernels.cpu.runtime.memory")
    while memory and memory._blank:
        dtype, block = memory._blank.popitem()
        bits = f"u{block.itemsize}"
        stray = np.count_nonzero(block.view(bits) != np.full(1, -0.0, dtype).view(bits))
        assert stray == 0, f"a kernel did not restore its {block.dtype} scratch"


@pytest.fixture(params=LAYOUTS)
def layout(request):
    """Each kind of adjacency in turn; `tests.containers.build` makes one."""
    if request.param == "SparseTensor":
        require_torch_sparse()
    return request.param


@pytest.fixture(scope="session")
def data_dir():
    """The read-only folder of real graphs."""
    if "GRAPHSPARSE_DATA" not in os.environ:
        stop = pytest.fail if os.environ.get("GRAPHSPARSE_REQUIRE_DATA") else pytest.skip
        stop("set GRAPHSPARSE_DATA to the folder of real graphs")
    folder = Path(os.environ["GRAPHSPARSE_DATA"]).resolve()
    if not folder.is_dir():
        pytest.fail(f"GRAPHSPARSE_DATA is {folder}, which is not a folder")
    return folder


@pytest.fixture(scope="session")
def planetoid_root(data_dir, tmp_path_factory):
    """A writable root for PyG's Planetoid, holding Cora and CiteSeer."""
    root = tmp_path_factory.mktemp("planetoid")
    for raw in data_dir.glob("planetoid/*/raw/*"):
        copy = root / raw.relative_to(data_dir / "planetoid")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(raw, copy)
    return root


@pytest.fixture
def full_disk():
    """`with full_disk(size):` makes the system refuse to write a file past that many bytes."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited
