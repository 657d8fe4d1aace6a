"""Laws with X ⟂ Y | Z: one for each basic difficulty, and the list of all built-in nulls."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ckcca.calibration.confounders import CONFOUNDERS, Confounded
from ckcca.calibration.everyday_nulls import EVERYDAY_NULLS
from ckcca.calibration.laws import Dataset, DatasetSampler, frame, from_z, noise
from ckcca.calibration.random_nulls import RANDOM_NULLS


def _noisy(confounder: Callable[[Generator, int], Confounded]) -> DatasetSampler:
    def law(rng: Generator, m: int) -> Dataset:
        z, shared, deviation, _ = confounder(rng, m)
        x, y = shared + deviation * rng.normal(size=(2, m))
        return Dataset(x, y, z)

    return law


def _faint(rng: Generator, m: int) -> Dataset:
    """The hardest strength: Z's effect is about at the edge of detection, whatever m is."""
    z = rng.normal(size=(m, 3))
    shared = (np.sin(2 * z[:, 0]) + z[:, 1] * z[:, 2] / 2) * 4 / np.sqrt(m)
    return Dataset(shared + rng.normal(size=m), shared + rng.normal(size=m), z)


def _heteroscedastic(rng: Generator, m: int) -> Dataset:
    z = rng.normal(size=(m, 2))
    x, y = z[:, 0] + np.exp(z[:, 1] / 2) * rng.normal(size=(2, m))
    return Dataset(x, y, z)


def _post_nonlinear(rng: Generator, m: int) -> Dataset:
    z = rng.normal(size=(m, 3))
    a, b = z.sum(axis=1) / 2 + rng.normal(size=(2, m)) / 2
    return Dataset(np.tanh(a), b**3, z)


def _counts(rng: Generator, m: int) -> Dataset:
    z = rng.normal(size=(m, 2))
    x, y = rng.poisson(np.exp(z.sum(axis=1) / 2), size=(2, m))
    return Dataset(x, y, z)


def _heavy_tails(rng: Generator, m: int) -> Dataset:
    z = rng.standard_t(3, size=(m, 2))
    x, y = z.sum(axis=1) + rng.standard_t(2, size=(2, m))
    return Dataset(x, y, z)


def _binary(rng: Generator, m: int) -> Dataset:
    z = rng.normal(size=(m, 2))
    x, y = z[:, 0] + z[:, 1] ** 2 - 1 + rng.logistic(size=(2, m)) / 2 > 0
    return Dataset(x, y, z)


def _subjects(rng: Generator, m: int) -> Dataset:
    groups = np.arange(m) % max(20, m // 10)
    z, x, y = rng.normal(size=(3, m))[:, groups] + rng.normal(size=(3, m)) / 2
    return Dataset(x + np.sin(z), y + z, z, groups)


def _copies(rng: Generator, m: int) -> Dataset:
    groups = np.arange(m) % max(20, m // 10)
    z, x, y = rng.normal(size=(3, m))[:, groups] + 1e-9 * rng.normal(size=(3, m))
    return Dataset(x + z, y + z, z, groups)


def _factors(rng: Generator, m: int) -> Dataset:
    a, b = rng.integers(4, size=(2, m))
    x, y = rng.normal(size=(4, 4))[a, b] + rng.normal(size=(2, m)) / 2
    return Dataset(x, y, frame(a=a, b=b).astype("category"))


def _collinear(rng: Generator, m: int) -> Dataset:
    z = rng.normal(size=(m, 1)) + rng.normal(size=(m, 6)) / 3
    x, y = np.tanh(z[:, 0]) + z[:, 1] - z[:, 2] + rng.normal(size=(2, m)) / 2
    return Dataset(x, y, z)


def _missing_code(rng: Generator, m: int) -> Dataset:
    z, missing = rng.normal(size=m), rng.random(m) < 0.1
    x, y = np.where(missing, 1, z) + rng.normal(size=(2, m)) / 2
    return Dataset(x, y, np.where(missing, -999, z))


def _visits(rng: Generator, m: int) -> Dataset:
    groups = np.arange(m) % max(20, m // 8)
    time = rng.random(m)
    x, y = rng.normal(size=(2, m))[:, groups] * (1 + time) + time + rng.normal(size=(2, m)) / 2
    return Dataset(x, y, time, groups)


def _words(rng: Generator, z: np.ndarray) -> np.ndarray:
    return np.array(["low", "mid", "high"])[np.digitize(z.sum(0) + noise(rng, z), [-1, 1])]


BASIC_NULLS: dict[str, DatasetSampler] = {
    **{name: _noisy(confounder) for name, confounder in CONFOUNDERS.items()},
    "faint": _faint,
    "heteroscedastic": _heteroscedastic,
    "post-nonlinear": _post_nonlinear,
    "counts": _counts,
    "heavy tails": _heavy_tails,
    "binary": _binary,
    "subjects": _subjects,
    "copies": _copies,
    "no Z, skewed": lambda rng, m: Dataset(*rng.lognormal(size=(2, m))),
    "product": from_z(3, "normal", lambda r, z: z[0] * z[1] + noise(r, z) / 2),
    "step": from_z(2, "normal", lambda r, z: 2 * (z[0] > 0.4) + noise(r, z) / 2),
    "maximum": from_z(3, "uniform", lambda r, z: 4 * z.max(axis=0) + noise(r, z) / 2),
    "ratio": from_z(2, "exponential", lambda r, z: z[0] / (1 + z[1]) + noise(r, z) / 3),
    "bump": from_z(2, "normal", lambda r, z: 3 * np.exp(-(z**2).sum(0)) + noise(r, z) / 2),
    "skewed noise": from_z(1, "normal", lambda r, z: np.cos(z[0]) + r.exponential(size=len(z.T))),
    "multiplicative": from_z(2, "uniform", lambda r, z: r.gamma(2, 0.2 + 3 * z[0] * z[1])),
    "zero-inflated": from_z(1, "normal", lambda r, z: np.maximum(z[0] + noise(r, z) - 0.5, 0)),
    "mixture": from_z(1, "normal", lambda r, z: z[0] * np.sign(noise(r, z)) + noise(r, z) / 3),
    "three columns": from_z(3, "normal", lambda r, z: (np.sin(z) + r.normal(size=z.shape) / 2).T),
    "words": from_z(2, "normal", _words),
    "crossed factors": _factors,
    "collinear": _collinear,
    "missing code": _missing_code,
    "visits": _visits,
}
NAMED_NULLS = BASIC_NULLS | EVERYDAY_NULLS
NULLS = NAMED_NULLS | RANDOM_NULLS
