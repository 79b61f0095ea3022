"""Runs code in a fresh interpreter."""

import os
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
