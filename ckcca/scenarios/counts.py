"""Laws on a finite support, where the table of counts is an exact i.i.d. sample of any size."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ckcca.operators.moments import Array, Covariances
from ckcca.scenarios.family import Law
from ckcca.scenarios.population import Blocks

MAX_POINTS = 256


class CountSampler:
    """Exact multinomial counts, by whichever route is cheapest at each size."""

    def __init__(self, probabilities: Array) -> None:
        self._probabilities = probabilities
        self._cumulative = np.cumsum(probabilities)[:-1]
        # numpy subtracts each probability from a running total and gives the last cell the rest.
        # Rounding would swamp a rare cell at the end, so a likely one trades places with it.
        # Not the likeliest: among equal cells, a processor's last bit would then pick the sample.
        likely = np.argmax(probabilities > probabilities.max() / math.e)
        self._traded = np.array([likely, len(probabilities) - 1])
        self._likely_last = self._trade(probabilities.copy())

    def _trade(self, values: NDArray) -> NDArray:
        values[self._traded] = values[self._traded[::-1]]
        return values

    def add(self, counts: NDArray[np.int64], size: int, rng: Generator) -> None:
        """Add `size` new draws to `counts`."""
        cells = len(counts)
        if size <= cells:
            uniforms = np.sort(rng.random(size))
            np.add.at(counts, np.searchsorted(self._cumulative, uniforms, side="right"), 1)
        elif (margin := 2 * math.sqrt(size)) < cells / 2 and margin < size / 2:
            # Given their total, Poisson counts are multinomial, and they cost half as much.
            # Aim a little short of the size, then draw the few that are missing one by one.
            missing = -1
            while missing < 0:
                draw = rng.poisson((size - margin) * self._probabilities)
                missing = size - int(draw.sum())
            counts += draw
            self.add(counts, missing, rng)
        else:
            counts += self._trade(rng.multinomial(size, self._likely_last))


class FiniteLaw(Law):
    cells: int

    @property
    @abstractmethod
    def probabilities(self) -> Array:
        """P[x, y, z]."""

    @property
    @abstractmethod
    def features(self) -> Blocks:
        """For each block, the centred features of its support points, a row for each."""

    def extremes(self) -> Blocks:
        return self.features

    @cached_property
    def _sampler(self) -> CountSampler:
        return CountSampler(self.probabilities.ravel())

    def stream(self, sizes: Sequence[int], rng: Generator) -> Iterator[Covariances]:
        table = np.zeros(self.probabilities.shape, dtype=np.int64)
        for before, size in pairwise([0, *sizes]):
            self._sampler.add(table.ravel(), size - before, rng)
            xy, xz, yz = (table.sum(axis) / size for axis in (2, 1, 0))
            margins = xy.sum(1), xy.sum(0), xz.sum(0)
            centred = [rows - p @ rows for rows, p in zip(self.features, margins, strict=True)]
            yield _products(centred, xy, xz, yz)

    def fluctuations(self, count: int, rng: Generator) -> list[Covariances]:
        """The normal limit of the counts. With a direction for each cell it is exact."""
        probabilities = self.probabilities
        roots = np.sqrt(probabilities)
        exact = self.cells <= count
        directions = []
        for index in range(count):
            if exact:
                weights = math.sqrt(count) * np.eye(1, self.cells, index).reshape(roots.shape)
            else:
                weights = rng.standard_normal(roots.shape)
            weights *= roots
            weights -= weights.sum() * probabilities
            directions.append(_products(self.features, *(weights.sum(axis) for axis in (2, 1, 0))))
        return directions

    def cost(self, sizes: Sequence[int]) -> tuple[float, float]:
        return 5e-8 * self.cells * len(sizes), 1e-4 * self.cells


def _products(features: Sequence[Array], xy: Array, xz: Array, yz: Array) -> Covariances:
    """Weighted sums of products of features. Only the table's three pair margins matter."""
    x, y, z = features
    return Covariances(
        (x.T * xy.sum(1)) @ x,
        (y.T * xy.sum(0)) @ y,
        (z.T * xz.sum(0)) @ z,
        y.T @ xy.T @ x,
        y.T @ yz @ z,
        z.T @ xz.T @ x,
    )
