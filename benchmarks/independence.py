"""The test's level, power, intervals and speed. docs/independence-performance.md has the results.

python -m benchmarks.independence [--quick] [--seed N] [PART...]
"""

import argparse
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchmarks import independence_draws
from benchmarks.independence_intervals import intervals
from benchmarks.independence_level import generated, named, stability
from benchmarks.independence_peers import peers
from benchmarks.independence_power import everyday, power
from benchmarks.independence_speed import graphs, large, speed, tables
from ckcca import UnlearnedZWarning

PARTS = {
    part.__name__: part
    for part in (
        peers,
        generated,
        named,
        power,
        everyday,
        intervals,
        stability,
        speed,
        large,
        graphs,
        tables,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it runs")
    parser.add_argument("--seed", type=int, default=independence_draws.SEED, help="of the samples")
    arguments = parser.parse_args()
    independence_draws.SEED = arguments.seed
    warnings.simplefilter("ignore", UnlearnedZWarning)
    # KCI's Gaussian process warns whenever a column of Z is idle.
    warnings.simplefilter("ignore", ConvergenceWarning)
    for part in arguments.parts or PARTS:
        # RCIT draws from numpy's global generator.
        np.random.seed(arguments.seed)  # noqa: NPY002
        print(f"\n### {part.capitalize()}\n")
        PARTS[part](arguments.quick)
