import sys

import numba
import pytest
from numba.core import event

from graphsparse._kernels.cpu.runtime.notice import CompileNotice


@pytest.mark.parametrize(
    ("module", "is_terminal", "notices"),
    [("graphsparse.own", True, 1), ("graphsparse.own", False, 0), ("theirs", True, 0)],
)
def test_only_a_person_is_told_once_of_our_compiling(
    capsys, monkeypatch, module, is_terminal, notices
):
    def double(x):
        return 2 * x

    double.__module__ = module
    monkeypatch.setattr(CompileNotice, "is_due", False)  # silences the one that is installed
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    notice = CompileNotice()
    notice.is_due = True
    with event.install_listener("numba:compile", notice):
        assert (numba.njit(double)(1), numba.njit(double)(0.5)) == (2, 1.0)
    assert capsys.readouterr().err.count("is compiling") == notices
