"""Makes this folder the conformance suite: every test runs on every back end and device."""

import pytest

from tests.backends import TARGETS, running_on, targets_of

#: The modules that reach a Triton kernel. Elsewhere that back end is the portable one.
REACH_TRITON = ("test_overlap.py", "test_heuristics.py")


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        left_out = [] if metafunc.definition.path.name in REACH_TRITON else targets_of("triton")
        metafunc.parametrize("target", [t for t in TARGETS if t not in left_out], indirect=True)


@pytest.fixture(autouse=True)
def target(request, monkeypatch):
    with running_on(request.param):
        if request.param == "triton_interpreted":
            # The interpreter's time goes by the tile. tests/kernels keeps the real height.
            monkeypatch.setattr("graphsparse.kernels.cuda.launches.HEIGHT", 1024)
        yield request.param
