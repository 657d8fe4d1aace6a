"""Laws in which X and Y depend on each other given Z, in a nonlinear way."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ckcca.calibration.laws import Dataset
from ckcca.calibration.random_links import RANDOM_LINKS


class Link(NamedTuple):
    """X = shared(Z) + a, and Y = shared(Z) + b + strength·effect(X, a, b, Z).

    Z, a and b are standard normal, and Z has shape (columns, m). At strength 0 it is a null.
    """

    columns: int
    shared: Callable[[np.ndarray], np.ndarray]
    effect: Callable[..., np.ndarray]

    def __call__(self, rng: Generator, m: int, strength: float = 1.0) -> Dataset:
        z, (a, b) = rng.normal(size=(self.columns, m)), rng.normal(size=(2, m))
        x = self.shared(z) + a
        return Dataset(x, x - a + b + strength * self.effect(x, a, b, z), z.T)


def _line(z: np.ndarray) -> np.ndarray:
    return z.sum(axis=0) / np.sqrt(len(z))


def _wave(z: np.ndarray) -> np.ndarray:
    return np.sin(2 * z).sum(axis=0)


def _radius(z: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(z).sum(axis=0))


def _first(z: np.ndarray) -> np.ndarray:
    return np.tanh(z[0])


BASIC_LINKS: dict[str, Link] = {
    "cosine of the noise": Link(1, _line, lambda x, a, b, z: 0.4 * np.cos(2 * a)),
    "cube of the noise": Link(2, _wave, lambda x, a, b, z: 0.07 * a**3),
    "tails of the noise": Link(3, _line, lambda x, a, b, z: 0.6 * (abs(a) > 1)),
    "square, five columns": Link(5, _line, lambda x, a, b, z: 0.2 * a**2),
    "absolute value of X": Link(1, _wave, lambda x, a, b, z: 0.4 * abs(x)),
    "cosine of X": Link(2, _line, lambda x, a, b, z: 0.4 * np.cos(x)),
    "hinge of X": Link(4, _line, lambda x, a, b, z: 0.4 * np.maximum(x, 0)),
    "spread set by X": Link(2, _line, lambda x, a, b, z: 0.35 * np.tanh(x) * b),
    "shared spread": Link(1, _line, lambda x, a, b, z: (abs(a) - 0.8) * b / 2),
    "sign set by Z": Link(1, _wave, lambda x, a, b, z: 0.3 * a * np.sign(z[0])),
}
# Each effect but the last three has a deviation of about 0.3, and none shows in the linear
# correlation of the two residuals.
UNCORRELATED_LINKS: dict[str, Link] = {
    "folded noise": Link(2, _first, lambda x, a, b, z: 0.5 * abs(a)),
    "bump of the noise": Link(3, _line, lambda x, a, b, z: 0.9 * np.exp(-(a**2))),
    "log of the noise": Link(1, _first, lambda x, a, b, z: 0.55 * np.log1p(a**2)),
    "ripple of the noise": Link(1, _line, lambda x, a, b, z: 0.42 * np.sin(3 * a)),
    "third Hermite": Link(2, _line, lambda x, a, b, z: 0.12 * (a**3 - 3 * a)),
    "square of X": Link(4, _first, lambda x, a, b, z: 0.16 * x**2),
    "slope set by Z": Link(3, _radius, lambda x, a, b, z: 0.3 * a * z[0]),
    "spread grows with the noise": Link(1, _radius, lambda x, a, b, z: b * np.expm1(a / 4)),
    "spread in the tails": Link(2, _first, lambda x, a, b, z: 0.7 * b * (abs(a) > 1)),
    "skew set by the noise": Link(1, _line, lambda x, a, b, z: 0.2 * np.sign(a) * (b**2 - 1)),
}
NAMED_LINKS = BASIC_LINKS | UNCORRELATED_LINKS
LINKS: dict[str, Any] = {**NAMED_LINKS, **RANDOM_LINKS}
