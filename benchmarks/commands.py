"""Timing whole commands, each in a scratch folder."""

import os
import subprocess
import sys
import time
from pathlib import Path

CKCCA = [sys.executable, "-P", "-m", "ckcca.cli"]
# A process starts with its parent's peak memory, so a small one in between does the measuring.
_MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def command(words: list[str], folder: Path, repeats: int = 1) -> tuple[float, float]:
    """The best wall time, and the resident megabytes of the command's largest process."""
    # As for a user: bytecode may be cached.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURE, *words],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        times.append(time.perf_counter() - start)
        if done.returncode:
            raise RuntimeError(done.stderr)
    return min(times), int(done.stdout) / (2**20 if sys.platform == "darwin" else 2**10)
