import os
import shutil
from pathlib import Path

import pytest
import torch

import tests.backends  # noqa: F401  (sets TRITON_INTERPRET before PyG imports triton)
from tests.containers import LAYOUTS, require_torch_sparse


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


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
        pytest.skip("set GRAPHSPARSE_DATA to the folder of real graphs")
    return Path(os.environ["GRAPHSPARSE_DATA"]).resolve()


@pytest.fixture(scope="session")
def planetoid_root(data_dir, tmp_path_factory):
    """A writable root for PyG's Planetoid, holding Cora and CiteSeer."""
    root = tmp_path_factory.mktemp("planetoid")
    for raw in data_dir.glob("planetoid/*/raw/*"):
        copy = root / raw.relative_to(data_dir / "planetoid")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(raw, copy)
    return root
