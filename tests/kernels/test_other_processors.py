"""The vector steps have a version for each kind of processor, and a host runs only its own."""

import os
import platform
import re
import subprocess
import sys

import llvmlite.binding as llvm
import pytest

pytestmark = pytest.mark.slow
PROGRAM = """
import numpy as np
from graphsparse._kernels.cpu.runtime.jit import kernel
from graphsparse._kernels.cpu.primitives.arrays import copy
from graphsparse._kernels.cpu.primitives.sets import intersect, subtract

def run(a, a_bits, b, b_bits, keep, scratch, out):
    if keep:
        return copy(scratch[: subtract(a, a_bits, b, b_bits, scratch)], out, 0)
    return copy(scratch[: intersect(a, a_bits, b, b_bits, scratch)], out, 0)

run, rng = kernel(run), np.random.default_rng(0)
for trial in range(400):
    flags = rng.random((2, 640)) < rng.random((2, 1)) ** 3
    a, b = (np.flatnonzero(row).astype(np.int32) for row in flags)
    bits = np.packbits(flags, axis=1, bitorder="little").view(np.int64)
    a_bits, b_bits = bits[0, : 10 * (trial % 2)], bits[1, : 10 * (trial % 3 == 0)]
    for keep, expected in ((0, np.intersect1d(a, b)), (-1, np.setdiff1d(a, b))):
        out = np.full(len(expected), -1)
        size = run(a, a_bits, b, b_bits, keep, np.empty(len(a) + 16, np.int32), out)
        assert size == len(out) and (out == expected).all()
print(run.inspect_llvm(run.signatures[0]))
"""


def checked_llvm(cpu, features, prelude=""):
    env = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    return subprocess.check_output([sys.executable, "-c", prelude + PROGRAM], env=env, text=True)


def test_avx2():
    if platform.machine() != "x86_64" or not llvm.get_host_cpu_features().get("avx2"):
        pytest.skip("needs a processor with AVX2")
    assert "avx512" not in checked_llvm("haswell", "+avx,+avx2")


def test_the_merge_is_right_in_the_wider_steps_of_avx512():
    widen = (
        "from graphsparse._kernels.cpu.vector import blocks\n"
        "from graphsparse._kernels.cpu.primitives import sets\n"
        "blocks.STEP = sets.STEP = 16"
    )
    assert re.search(r"icmp u[lg][te] <16 x i32>", checked_llvm("generic", "", widen))


def test_the_plain_version_is_right_and_compiles_for_arm():
    module = llvm.parse_assembly(checked_llvm("generic", ""))
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target = llvm.Target.from_triple("aarch64-unknown-linux-gnu")
    except RuntimeError:
        pytest.skip("this build of LLVM has no Arm target")
    machine = target.create_target_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    assert "cmeq" in machine.emit_assembly(module)  # NEON's vector comparison
