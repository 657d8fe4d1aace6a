import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from ckcca.config import load_study
from ckcca.methods.sample import Sample
from ckcca.pipeline import jobs
from ckcca.pipeline.plan import Plan

ROOT = Path(__file__).parent.parent
THREE_SYMBOLS = [[[6, 1], [2, 1], [1, 2]], [[1, 2], [5, 1], [1, 3]], [[2, 1], [1, 4], [2, 5]]]
TABLE = {"family": "table", "probabilities": THREE_SYMBOLS}
# X and Y are ±1 with correlation ½. So each λ is 1, V = ½, and V̂ has the variance ¾/(1+ε)²/m.
SIGNS = TABLE | {
    "probabilities": [[[3], [1]], [[1], [3]]],
    "kernel": "linear",
    "points": {"x": [1, -1], "y": [1, -1]},
}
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


def sample_of(size, **scenario):
    one = experiment(**scenario, m=size)
    seeds = one.replicate_seeds(0)
    draw = next(one.law.stream([size], np.random.default_rng(seeds), size))
    return Sample(draw, one.spectral_filter, seeds)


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


def finished_jobs(output):
    return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", output))


def work_through(config, figures=False, **overrides):
    """The workflow's jobs in this process, which is quicker. Also returns what was drawn."""
    plan = Plan(load_study(config, **overrides))
    plan.save()
    simulated = {}
    for name, work in plan.works.items():
        if work.recheck:
            jobs.recheck(work.recheck)
        missing = [batch for batch in work.batches(10) if not batch.path.exists()]
        for batch in missing:
            jobs.simulate(batch.path)
        simulated[name] = [number for batch in missing for number in batch.numbers]
    for work in plan.scenarios.values():
        if not work.prediction.exists():
            jobs.predict(work.prediction)
    jobs.tabulate(plan.path)
    if figures:
        for page in plan.pages:
            jobs.draw(plan.path, page)
        jobs.report(plan.path)
    return plan, simulated


def contents(folder):
    """Every file but Snakemake's own."""
    files = (path for path in folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
