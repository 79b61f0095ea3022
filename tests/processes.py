"""Runs code in a fresh interpreter."""

import os
import socket
import subprocess
import sys
from pathlib import Path


def run(code, **env):
    """The words that it prints. The limit is only there to end a process that hangs."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[1],
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def torchrun(*words, ranks=2):
    """With gloo on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = f"--nproc-per-node {ranks} --master-addr 127.0.0.1 --master-port {port}".split()
    return subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch, *map(str, words)],
        env={
            **os.environ,
            "GLOO_SOCKET_IFNAME": "lo",
            "OMP_NUM_THREADS": "1",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        },
        capture_output=True,
        timeout=300,
    )
