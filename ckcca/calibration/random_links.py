"""Links in data that is far from normal, drawn from generators of whole kinds."""

from collections.abc import Callable
from functools import partial

import numpy as np

# Its submodules load on first use, and reading a config needs the laws' names alone.
import scipy
from numpy.random import Generator

from ckcca.calibration.laws import Dataset, DatasetSampler, frame
from ckcca.calibration.random_functions import RandomFunction, smooth, two_signals
from ckcca.operators.moments import Array

# At 400 rows this is five standard errors, so the best test nearly always finds it.
_CORRELATION = 0.25

# From Z, two functions of it and two normal noises, to X and Y.
Response = Callable[[Generator, Array, Array, Array], np.ndarray]


def correlated_noises(
    rng: Generator, m: int, response: Response, kind: RandomFunction = smooth
) -> Dataset:
    """The link is the same in all kinds: two normal noises that correlate."""
    z, signals = two_signals(rng, m, kind, sharing=0.5)
    a, b = rng.normal(size=(2, m))
    noises = np.array([a, _CORRELATION * a + np.sqrt(1 - _CORRELATION**2) * b])
    x, y = response(rng, z, signals, noises)
    return Dataset(x, y, z)


def additive(rng: Generator, z: Array, signals: Array, noises: Array) -> Array:
    return signals + rng.uniform(0.4, 1) * noises


def _counts(rng: Generator, z: Array, signals: Array, noises: Array) -> np.ndarray:
    """Negative binomial, with a mean that follows Z."""
    means, shape = np.exp(rng.uniform(0, 2) + rng.uniform(0.4, 1) * signals), rng.uniform(1, 10)
    return scipy.stats.nbinom.ppf(scipy.special.ndtr(noises), shape, shape / (shape + means))


def _skewed(rng: Generator, z: Array, signals: Array, noises: Array) -> Array:
    """A lognormal noise, added to the signal or multiplied with it."""
    skewed = np.exp(rng.uniform(0.7, 1.5) * noises)
    return signals + skewed if rng.random() < 1 / 2 else np.exp(signals) * skewed


def _heavy_tailed(rng: Generator, z: Array, signals: Array, noises: Array) -> Array:
    """Student's noise, with 1 to 3 degrees of freedom."""
    return signals + scipy.special.stdtrit(rng.uniform(1, 3), scipy.special.ndtr(noises))


def _uneven(rng: Generator, z: Array, signals: Array, noises: Array) -> Array:
    """The size of each noise follows a column of Z."""
    columns = z.T[rng.integers(z.shape[1], size=2)]
    return signals + np.exp(rng.uniform(0.5, 1.2) * columns) * noises


def _strong_z(rng: Generator, m: int) -> Dataset:
    """The end of a job is its start plus its duration, and the starts span far more."""
    start, duration = rng.uniform(0, 10 ** rng.uniform(3, 6), m), rng.gamma(4, 0.7, m)
    return Dataset(start + duration, duration + rng.normal(size=m), start)


def _rare_level(rng: Generator, m: int) -> Dataset:
    """One of 20 to 40 levels, in 2% of the rows, shifts Y by three deviations."""
    level = rng.integers(1, rng.integers(20, 41), size=m)
    level[rng.choice(m, max(m // 50, 1), replace=False)] = 0
    z, noise = rng.normal(size=(2, m))
    return Dataset(frame(level=level).astype("category"), z + 3 * (level == 0) + noise, z)


def _shared_events(rng: Generator, m: int) -> Dataset:
    """Two flags that are true in the same five rows. Z has nothing to do with them."""
    flag = rng.permutation(m) < 5
    return Dataset(flag, flag.copy(), rng.normal(size=(m, 2)) if rng.random() < 1 / 2 else None)


RANDOM_LINKS: dict[str, DatasetSampler] = {
    "linked additive": partial(correlated_noises, response=additive),
    "linked counts": partial(correlated_noises, response=_counts),
    "linked skewed": partial(correlated_noises, response=_skewed),
    "linked heavy tails": partial(correlated_noises, response=_heavy_tailed),
    "linked uneven noise": partial(correlated_noises, response=_uneven),
    "strong Z": _strong_z,
    "rare level": _rare_level,
    "shared events": _shared_events,
}
