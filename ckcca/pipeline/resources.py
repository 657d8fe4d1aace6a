"""Memory and run time to ask a scheduler for, estimated from the scenario."""

import math
from functools import cache

from ckcca.pipeline.plan import load_experiment
from ckcca.study.linearisation import direction_count

# The interpreter with its libraries, and Snakemake's own process on the node.
BASE_MEGABYTES = 500
# Nodes may be slower than the laptop that the estimates come from.
SLOWDOWN = 4

_experiment = cache(load_experiment)


def _minutes(seconds: float) -> int:
    return 5 + math.ceil(SLOWDOWN * seconds / 60)


def simulation(folder: str, replicates: int) -> dict[str, int]:
    experiment = _experiment(folder)
    stored = (
        24e-6 * len(experiment.sizes) * len(experiment.thetas) * 2 * (1 + experiment.components)
    )
    return {
        "mem_mb": math.ceil(
            BASE_MEGABYTES + experiment.law.cost(experiment.sizes)[1] + stored * replicates
        ),
        "runtime": _minutes(replicates * experiment.seconds_per_replicate()),
    }


def prediction(folder: str) -> dict[str, int]:
    experiment = _experiment(folder)
    law = experiment.law
    entries = direction_count(law.dimension) * law.dimension**2
    points = len(experiment.sizes) * len(experiment.thetas)
    return {
        "mem_mb": math.ceil(BASE_MEGABYTES + law.cost(experiment.sizes)[1] + 2e-4 * entries),
        "runtime": _minutes(30 + points * (0.02 + 5e-10 * entries * law.dimension)),
    }
