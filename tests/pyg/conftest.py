import pytest

from tests.containers import LAYOUTS, require_torch_sparse


@pytest.fixture(params=["edge_index", *LAYOUTS])
def form(request):
    """Each way for a `Data` to hold its graph; `tests.pyg.graphs.make` builds one."""
    if request.param == "SparseTensor":
        require_torch_sparse()
    return request.param
