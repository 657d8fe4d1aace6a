"""Nulls drawn from generators of whole kinds, so that no test can pass by knowing one law."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from ckcca.calibration.laws import Dataset, DatasetSampler, frame
from ckcca.calibration.random_functions import (
    HARD_FUNCTIONS,
    RandomFunction,
    any_function,
    two_signals,
)
from ckcca.operators.moments import Array

# How a measurement is written down. It takes X and Y as the two rows of an array.
Recording = Callable[[Generator, Array], np.ndarray]


def noisy_functions(rng: Generator, m: int, kind: RandomFunction, sharing: float = 0.5) -> Dataset:
    """X and Y are each a function of Z plus their own noise, of deviation 0.4 to 1."""
    z, signals = two_signals(rng, m, kind, sharing)
    x, y = signals + rng.uniform(0.4, 1) * rng.normal(size=(2, m))
    return Dataset(x, y, z)


def _rounded(rng: Generator, values: Array) -> Array:
    return np.rint(values / rng.uniform(0.5, 1.5))


def _censored(rng: Generator, values: Array) -> Array:
    return np.minimum(values, np.quantile(values, rng.uniform(0.3, 0.9)))


def _high_threshold(rng: Generator, values: Array) -> float:
    """From 1% to 15% of the values exceed it."""
    return float(np.quantile(values, 1 - np.exp(rng.uniform(np.log(0.01), np.log(0.15)))))


def _rare(rng: Generator, values: Array) -> np.ndarray:
    return values > _high_threshold(rng, values)


def _zero_inflated(rng: Generator, values: Array) -> Array:
    return (values > _high_threshold(rng, values)) * rng.lognormal(size=values.shape)


def _recorded(rng: Generator, m: int, recording: Recording) -> Dataset:
    x, y, z, _ = noisy_functions(rng, m, any_function)
    x, y = recording(rng, np.array([x, y]))
    return Dataset(x, y, z)


def _rare_and_unrelated(rng: Generator, m: int) -> Dataset:
    """Rare flags or amounts, with no Z or with one of their own kind."""
    recording = _rare if rng.random() < 1 / 2 else _zero_inflated
    x, y, *given = recording(rng, rng.normal(size=(rng.integers(2, 5), m)))
    return Dataset(x, y, np.transpose(given) if given else None)


def _bayesian_network(rng: Generator, m: int, as_categories: bool) -> Dataset:
    """Each variable is drawn from a random table of its parents. Z holds those of X and Y."""

    def table(parents: np.ndarray, levels: int) -> Array:
        """The probabilities of the levels, for each row."""
        cells = np.unique(parents, axis=0, return_inverse=True)[1].ravel()
        return rng.dirichlet(np.ones(levels), cells.max() + 1)[cells]

    def draw(probabilities: Array) -> np.ndarray:
        return (rng.random((m, 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)

    z = rng.integers(rng.integers(2, 5), size=(m, 1))
    for _ in range(rng.integers(1, 5)):
        levels = int(rng.integers(2, 4))
        # Mixed with the uniform law, so that most cells of Z occur.
        z = np.column_stack([z, draw((table(z[:, -1:], levels) + 1 / levels) / 2)])
    parents, levels = z[:, : rng.integers(2, z.shape[1] + 1)], int(rng.integers(2, 4))
    for_x = table(parents, levels)
    x, y = draw(for_x), draw(for_x if rng.random() < 1 / 2 else table(parents, levels))
    if not as_categories:
        return Dataset(x, y, z)
    given = frame(**{f"z{j}": column for j, column in enumerate(z.T)})
    return Dataset(*(block.astype("category") for block in (frame(x=x), frame(y=y), given)))


RANDOM_NULLS: dict[str, DatasetSampler] = {
    **{f"random {name}": partial(noisy_functions, kind=f) for name, f in HARD_FUNCTIONS.items()},
    "random categories": partial(_bayesian_network, as_categories=True),
    "random codes": partial(_bayesian_network, as_categories=False),
    "random rounded": partial(_recorded, recording=_rounded),
    "random censored": partial(_recorded, recording=_censored),
    "random rare": partial(_recorded, recording=_rare),
    "random zero-inflated": partial(_recorded, recording=_zero_inflated),
    "random unrelated": _rare_and_unrelated,
}
