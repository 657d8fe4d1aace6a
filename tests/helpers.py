import os
import re
import subprocess
import sys
from pathlib import Path

from ckcca.config import load_study

ROOT = Path(__file__).parent.parent
THREE_SYMBOLS = [[[6, 1], [2, 1], [1, 2]], [[1, 2], [5, 1], [1, 3]], [[2, 1], [1, 4], [2, 5]]]
TINY = f"""\
replicates: 4
m: [1e3, 1e6, 1e9]
theta: [0.1, 0.2]
audit: false
scenarios:
  mine: {{family: table, probabilities: {THREE_SYMBOLS}}}
"""
CKCCA = [sys.executable, "-P", "-m", "ckcca.cli"]


def experiment(**scenario):
    return load_study({"scenarios": {"one": scenario}}).scenarios["one"].experiment


def law(**scenario):
    return experiment(**{"m": 1e6, **scenario}).law


def run(command, folder, status=0, **environment):
    """Run a command, check its exit status (None for any failure), and return all it printed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode != 0 if status is None else done.returncode == status, done.stdout
    return done.stdout


def planned_jobs(output):
    """The job counts that a Snakemake dry run lists."""
    counts = re.findall(r"^(\w+) +(\d+)$", output, flags=re.MULTILINE)
    return {rule: int(count) for rule, count in counts if rule not in ("total", "all")}
