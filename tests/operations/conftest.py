"""Makes this folder the conformance suite: every test runs on every back end and device."""

import pytest

from tests.backends import TARGETS, running_on

#: Triton's interpreter is slow, so it runs only the modules that are about its kernels.
INTERPRETED = ("test_overlap.py", "test_heuristics.py", "test_edges.py")


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        left_out = None if metafunc.definition.path.name in INTERPRETED else "triton_interpreted"
        metafunc.parametrize("target", [t for t in TARGETS if t != left_out], indirect=True)


@pytest.fixture(autouse=True)
def target(request, monkeypatch):
    with running_on(request.param):
        if request.param == "triton_interpreted":
            # The interpreter's time goes by the tile. tests/kernels keeps the real height.
            monkeypatch.setattr("graphsparse._kernels.cuda.launches.HEIGHT", 1024)
        yield request.param
