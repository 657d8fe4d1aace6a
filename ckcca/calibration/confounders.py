"""Each draws its own shape, then m rows of Z and of the function of Z that X and Y share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ckcca.calibration.laws import frame


class Confounded(NamedTuple):
    """X and Y are each `shared` plus their own normal noise, of deviation `noise`."""

    z: Any
    shared: np.ndarray
    noise: float
    description: str


def _linear(rng: Generator, m: int) -> Confounded:
    columns = int(rng.integers(5, max(6, min(80, m // 4))))
    weights, z = rng.normal(size=columns), rng.normal(size=(m, columns))
    shared = z @ weights / np.linalg.norm(weights)
    return Confounded(z, shared, rng.uniform(0.2, 0.7), f"linear in {columns} columns")


def _additive(rng: Generator, m: int) -> Confounded:
    active, idle = rng.integers(2, 7), rng.integers(4)
    frequencies, phases = rng.uniform(1, 3, active), rng.uniform(0, 2 * np.pi, active)
    z = rng.normal(size=(m, active + idle))
    shared = np.sin(frequencies * z[:, :active] + phases).sum(axis=1)
    return Confounded(z, shared, rng.uniform(0.1, 0.5), f"{active} sines and {idle} idle columns")


def _hidden_pair(rng: Generator, m: int) -> Confounded:
    columns = int(rng.integers(5, 41))
    pair, z = rng.choice(columns, 2, replace=False), rng.normal(size=(m, columns))
    weights = rng.uniform(1, 2.5, 2) * rng.choice([-1, 1], 2)
    shared = np.sin(z[:, pair] @ weights + rng.uniform(0, 2 * np.pi))
    return Confounded(z, shared, rng.uniform(0.1, 0.4), f"a sine of 2 columns in {columns}")


def _season(rng: Generator, m: int) -> Confounded:
    period, t = np.exp(rng.uniform(np.log(4), np.log(60))), rng.permutation(m).astype(float)
    angle = 2 * np.pi * t / period
    shared = np.sin(angle) + rng.uniform(0, 0.5) * np.cos(2 * angle) + rng.uniform(0, 4) * t / m
    return Confounded(t[:, None], shared, rng.uniform(0.2, 0.7), f"a period of {period:.1f}")


def _sites(rng: Generator, m: int) -> Confounded:
    sites = max(2, m // int(rng.integers(8, 41)))
    site, number = rng.integers(sites, size=m), rng.normal(size=m)
    shared = rng.normal(size=sites)[site] + np.sin(rng.uniform(0.5, 2.5) * number)
    z = frame(site=site, number=number).astype({"site": "category"})
    return Confounded(z, shared, rng.uniform(0.3, 0.7), f"{sites} sites and a number")


def _radial(rng: Generator, m: int) -> Confounded:
    columns, power = rng.integers(3, 9), rng.choice([1, 2])
    z = rng.normal(size=(m, columns))
    shared = np.linalg.norm(z, axis=1) ** power
    return Confounded(z, shared, rng.uniform(0.1, 0.7), f"‖Z‖^{power} in {columns} columns")


def _skewed(rng: Generator, m: int) -> Confounded:
    columns, width = rng.integers(1, 4), rng.uniform(1, 3)
    z = np.exp(width * rng.normal(size=(m, columns)))
    shared = np.log(z).sum(axis=1)
    return Confounded(z, shared, rng.uniform(0.2, 0.7), f"log of {columns} of exp({width:.1f}N)")


CONFOUNDERS: dict[str, Callable[[Generator, int], Confounded]] = {
    "linear": _linear,
    "additive": _additive,
    "hidden pair": _hidden_pair,
    "season": _season,
    "sites": _sites,
    "radial": _radial,
    "skewed": _skewed,
}
