"""How often the 95% interval for the correlation covers the truth."""

from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks.independence_draws import generators
from ckcca import conditional_independence_test
from ckcca.calibration.laws import Dataset
from ckcca.calibration.random_functions import HARD_FUNCTIONS, smooth, two_signals

ROWS_A_GROUP = 5


def bent(rng: Generator, z: np.ndarray) -> np.ndarray:
    """A parabola, a wave or an S in each of two columns, and in half of the draws their product."""
    shapes = [np.square, lambda u: 1.5 * np.sin(2 * u), lambda u: 1.5 * np.tanh(2 * u)]
    first, second = (shapes[rng.integers(3)](column) for column in z.T[:2])
    return first + second + rng.integers(2) * z[:, 0] * z[:, 1]


def hard(rng: Generator, z: np.ndarray) -> np.ndarray:
    """A function with jumps or kinks, of a kind that is drawn at random."""
    kinds = list(HARD_FUNCTIONS.values())
    return kinds[rng.integers(len(kinds))](rng, z)


def correlated(rng: Generator, m: int, kind, grouped: bool = False) -> tuple[Dataset, float]:
    """A sample, and the correlation of its noises. With groups, half of a noise is its group's."""
    z, signals = two_signals(rng, m, kind, sharing=0.5)
    truth = rng.uniform(-0.7, 0.7)
    covariance = [[1, truth], [truth, 1]]
    noises, groups = rng.multivariate_normal([0, 0], covariance, m), None
    if grouped:
        groups = np.arange(m) // ROWS_A_GROUP
        noises = (noises + rng.multivariate_normal([0, 0], covariance, m)[groups]) / 2**0.5
    x, y = signals + rng.uniform(0.4, 1) * noises.T
    return Dataset(x, y, z, groups), truth


LAWS = {
    "waves": partial(correlated, kind=smooth),
    "bends and products": partial(correlated, kind=bent),
    "waves, in groups": partial(correlated, kind=smooth, grouped=True),
    "bends and products, in groups": partial(correlated, kind=bent, grouped=True),
    "hard functions": partial(correlated, kind=hard),
}
SAMPLES = {100: 600, 400: 400, 2000: 200}


def intervals(quick: bool) -> None:
    print("| Functions of Z | m | Samples | Covered | Median width |\n|---|--:|--:|--:|--:|")
    for m, count in ({60: 1} if quick else SAMPLES).items():
        for name, law in LAWS.items():
            covered, widths = [], []
            for rng in generators(f"interval {name}", m, count):
                draw, truth = law(rng, m)
                low, high = conditional_independence_test(*draw).confidence_interval()
                covered.append(low <= truth <= high)
                widths.append(high - low)
            figures = f"{np.mean(covered):.1%} | {np.median(widths):.2f}"
            print(f"| {name} | {m:,} | {count} | {figures} |", flush=True)
