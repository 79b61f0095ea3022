"""Switches the back end and the device for a test, or skips it where they are not to be had."""

import os
import sys
from contextlib import contextmanager
from importlib.util import find_spec

import pytest
import torch

# Triton reads this once, when it is imported, so one process cannot both interpret and compile.
_TOO_LATE = "triton" in sys.modules and "TRITON_INTERPRET" not in os.environ
if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")

#: Test id: (GRAPHSPARSE_BACKEND, device).
TARGETS = {"numba": ("numba", "cpu"), "portable_on_cpu": ("portable", "cpu")}
if torch.cuda.is_available():
    TARGETS["portable_on_gpu"] = "portable", "cuda"
if os.environ.get("TRITON_INTERPRET") == "1":
    TARGETS["triton_interpreted"] = "triton", "cpu"
elif torch.cuda.is_available():
    TARGETS["triton_on_gpu"] = "triton", "cuda"


def targets_of(backend):
    return [target for target, (name, _) in TARGETS.items() if name == backend]


def require_triton():
    """Without Triton the test skips, or fails where it is required."""
    if find_spec("triton") is None:
        stop = pytest.fail if os.environ.get("GRAPHSPARSE_REQUIRE_TRITON") else pytest.skip
        stop("needs triton: run `pip install triton`")


@contextmanager
def running_on(target):
    """Within it, operations use the target's back end, and new tensors land on its device."""
    backend, device = TARGETS[target]
    if backend == "triton":
        require_triton()
        if device == "cpu" and _TOO_LATE:
            pytest.fail("tests/conftest.py must import tests.backends before PyG imports triton")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHSPARSE_BACKEND", backend)
        if device == "cpu":  # a default device, even this one, slows every torch call
            yield
        else:
            with torch.device(device):
                yield
