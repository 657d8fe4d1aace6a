"""Makes stand-ins: samples that have a size and moments but no rows, so that m can be anything.

- A *noiseless* stand-in has the population's own moments.
- A *noisy* one adds a draw from the normal limit of the moments' sampling noise at its size.
- A *faint* one adds so little of that noise that only the method's first-order response shows.

The same draws serve every size, so the errors lie on smooth curves.
"""

import copy
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.random import Generator, SeedSequence

from ckcca.methods.sample import Found, Sample
from ckcca.operators.filters import Filter
from ckcca.operators.moments import Array, Covariances
from ckcca.scenarios.draw import Draw, RegressionsOnZ, Rows, WeightedPairs
from ckcca.scenarios.family import MAX_COUNTED_SIZE, Law

# A faint stand-in has the noise of a sample of this size. Less would be lost in rounding.
FAINT_SIZE = 1e16
# The normal limit is wrong for features that m rows are too few to estimate, and could even give
# them negative variances. So we go through the features from the largest variance down, and add up
# the squared relative changes of their variances. The noise fades out where that sum passes this
# value.
_MOST_MOVEMENT = 0.1
# For each field of `Covariances`: the blocks of its rows and of its columns, where X is block 0.
_BLOCKS = (0, 0), (1, 1), (2, 2), (1, 0), (1, 2), (2, 0)


class _StandIn(Draw):
    """A draw that has given moments, and takes its higher moments from the population."""

    # Its moments have no error, so `Sample.fit` never needs its more careful decomposition.
    precision = 0.0

    def __init__(self, moments: Covariances, population: Callable[[], Draw]) -> None:
        super().__init__(0, moments)
        self._population = population

    def rows(self, rng: Generator) -> Rows:
        raise NotImplementedError("a stand-in has no rows")

    def pairs(self) -> WeightedPairs:
        return self._population().pairs()

    def fourth_moments(self, x_axes: Array, y_axes: Array) -> Array:
        return self._population().fourth_moments(x_axes, y_axes)

    def residual_moments(self, x: RegressionsOnZ, y: RegressionsOnZ) -> Array:
        return self._population().residual_moments(x, y)


class _StandInSample(Sample):
    """A stand-in as a method receives it."""

    _noiseless: _StandInSample | None
    _known: dict[Callable[[Sample], Any], Any]

    def rng(self) -> Generator:
        """Return the same generator at every size, so that a random method has a smooth curve."""
        return np.random.default_rng(self._seeds)

    def of_size(self, size: float, noiseless: _StandInSample | None = None) -> _StandInSample:
        """Return a copy with another size, which shares this one's eigendecompositions.

        `noiseless` is the noiseless stand-in of that size, unless this is it.
        """
        resized = copy.copy(self)
        # Reading the cached property computes it, once for all the copies.
        resized.decomposition = self.decomposition
        # numpy's functions refuse a whole number beyond 64 bits, so a larger size stays a float.
        resized.size = round(size) if size <= MAX_COUNTED_SIZE else cast(int, float(size))
        resized._noiseless, resized._known = noiseless, {}
        return resized

    def of_the_law(self, estimate: Callable[[Sample], Found]) -> Found:
        """Apply `estimate` to the noiseless stand-in, once, and so get the law's exact value."""
        if self._noiseless:
            return self._noiseless.of_the_law(estimate)
        if estimate not in self._known:
            self._known[estimate] = estimate(self)
        return self._known[estimate]


def _summed_moves(variances: Array, moves: Sequence[Array]) -> Array:
    """Return, for each feature, the sum that is compared with `_MOST_MOVEMENT`, times m.

    It is the mean squared relative change of its variance, plus that of every larger variance.
    """
    squares = np.mean(np.square(moves), axis=0) / variances**2
    # Features with equal variances must be treated alike, whatever their order.
    return (variances >= 0.999 * variances[:, None]) @ squares


class StandIns:
    """Makes the stand-ins of one law. `fluctuations` holds the draws of its noise."""

    def __init__(
        self, law: Law, spectral_filter: Filter, fluctuations: Sequence[Covariances]
    ) -> None:
        self._filter = spectral_filter
        self._fluctuations = fluctuations
        self._exact = law.population.covariances()
        self._population = cache(law.whole_population)
        self._movements = [
            _summed_moves(variances, [np.diag(one[block]) for one in fluctuations])
            for block, variances in enumerate(law.population.eigenvalues)
            if fluctuations
        ]
        self._noiseless = self.with_moments(self._exact)
        self._last_size, self._last_noiseless = math.nan, self._noiseless
        self._faint: dict[tuple[int, float], _StandInSample] = {}

    def noiseless(self, size: float) -> _StandInSample:
        """Return a stand-in with the population's moments."""
        if size != self._last_size:
            self._last_size, self._last_noiseless = size, self._noiseless.of_size(size)
        return self._last_noiseless

    def faint(self, size: float, draw: int, strength: float = 1.0) -> Sample:
        """Return a stand-in with `strength` times the noise of `FAINT_SIZE` rows, at any size."""
        if (draw, strength) not in self._faint:
            step = self._fluctuations[draw]
            self._faint[draw, strength] = self._with_noise(FAINT_SIZE, step, strength)
        return self._faint[draw, strength].of_size(size, self.noiseless(size))

    def noisy(self, size: float, draw: int, strength: float = 1.0) -> Sample:
        """Return a stand-in with `strength` times the noise that a sample of this size has."""
        sample = self._with_noise(size, self._fluctuations[draw], strength)
        return sample.of_size(size, self.noiseless(size))

    def _with_noise(self, size: float, step: Covariances, strength: float) -> _StandInSample:
        fading = [1 / (1 + (one / size / _MOST_MOVEMENT) ** 4) for one in self._movements]
        moved = (
            exact + strength / math.sqrt(size) * move * np.outer(fading[left], fading[right])
            for exact, move, (left, right) in zip(self._exact, step, _BLOCKS, strict=True)
        )
        return self.with_moments(Covariances(*moved))

    def shaken_moments(self, level: float, only: tuple[int, int] | None = None) -> Covariances:
        """Return the population's moments, with each correlation moved at random by about `level`.

        If `only` is given, as the indices of a block and of a feature, no other feature is shaken.
        """
        deviations = [np.sqrt(np.diag(covariance)) for covariance in self._exact[:3]]
        is_shaken = [np.full(len(block), only is None) for block in deviations]
        if only:
            is_shaken[only[0]][only[1]] = True
        rng, moved = np.random.default_rng(0), []
        for exact, (left, right) in zip(self._exact, _BLOCKS, strict=True):
            jitter = rng.standard_normal(exact.shape)
            if left == right:
                jitter = (jitter + jitter.T) / math.sqrt(2)
            jitter *= np.logical_or.outer(is_shaken[left], is_shaken[right])
            moved.append(exact + level * jitter * np.outer(deviations[left], deviations[right]))
        return Covariances(*moved)

    def with_moments(self, moments: Covariances) -> _StandInSample:
        """Return a stand-in with these moments.

        It needs a size from `of_size` before it is used.
        """
        return _StandInSample(_StandIn(moments, self._population), self._filter, SeedSequence(0))
