"""What a family of laws must provide to the study."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ckcca.operators.filters import Filter
from ckcca.operators.moments import Covariances
from ckcca.scenarios.fields import Settings
from ckcca.scenarios.population import Blocks, Population

RESOLUTION = 0.02
MAX_STREAMED_SIZE = 10**12
# numpy's binomial squares a deviation in 64-bit integers, which could overflow near 1e18.
MAX_COUNTED_SIZE = 10**17


@dataclass(frozen=True)
class Regularity:
    """A law's exponents. The defaults are those of any finite-dimensional law.

    AA holds for exponents below r, q and t. Covariance eigenvalues fall like k^-alpha.
    Before the filter saturates, the bias is of order ε^bias_order; None means min(r, q, t) or,
    if that is infinite, the order of the exact bias as ε → 0.
    The noise is of order ε^-noise_growth/√m.
    """

    r: float = math.inf
    q: float = math.inf
    t: float = math.inf
    alpha: float = math.inf
    bias_order: float | None = None
    subspace_bias_order: float | None = None
    noise_growth: float = 0.0
    subspace_noise_growth: float = 0.0

    @property
    def smoothness(self) -> float:
        return min(self.r, self.q, self.t)


class ErrorCurve(NamedTuple):
    """The leading-order error at one ε: E‖V̂−V‖² ≈ bias² + variance/m."""

    bias: float
    dimension: float
    variance: float

    @classmethod
    def of(cls, population: Population, epsilon: float, spectral_filter: Filter) -> "ErrorCurve":
        x, y, _ = (float(kept.sum()) for kept in population.kept(epsilon, spectral_filter))
        return cls(population.bias(epsilon, spectral_filter), x, x * y)


class Law(ABC):
    """A joint law of X, Y and Z with kernels, in the eigenbases of its covariances.

    Constructors are cheap, because reading a config builds every law to check it.
    """

    dimension: int

    @property
    def regularity(self) -> Regularity:
        return Regularity()

    @property
    @abstractmethod
    def population(self) -> Population: ...

    @property
    @abstractmethod
    def kappas(self) -> Sequence[float]:
        """sup sqrt(k(x,x)) for each block."""

    @abstractmethod
    def extremes(self) -> Blocks:
        """Rows of centred features for each block, among them the most outlying."""

    @abstractmethod
    def stream(self, sizes: Sequence[int], rng: Generator) -> Iterator[Covariances]:
        """The covariances of one growing i.i.d. sample, at each of the increasing sizes."""

    @abstractmethod
    def fluctuations(self, count: int, rng: Generator) -> list[Covariances]:
        """Random matrices with the mean square of √m·(Ŝ − S), for the first-order variance."""

    @abstractmethod
    def cost(self, sizes: Sequence[int]) -> tuple[float, float]:
        """Rough seconds and megabytes for one stream."""

    def untruncated(self, epsilon: float, spectral_filter: Filter) -> ErrorCurve:
        """The error curve of the infinite-dimensional law that this one stands for."""
        return ErrorCurve.of(self.population, epsilon, spectral_filter)

    def resolves(self, epsilon: float, spectral_filter: Filter) -> bool:
        """Whether the bias and N(ε) are within 2% of the untruncated law's."""
        here = ErrorCurve.of(self.population, epsilon, spectral_filter)
        ideal = self.untruncated(epsilon, spectral_filter)
        # The absolute term is the rounding of a bias that comes from a difference of squares.
        return bool(np.allclose(here[:2], ideal[:2], rtol=RESOLUTION, atol=3e-8))


class Family(Settings):
    """A family's parameters, as the config gives them."""

    def largest_size(self) -> int:
        return MAX_STREAMED_SIZE

    @abstractmethod
    def law(self, smallest_epsilon: float) -> Law:
        """The law. A truncated basis meets its tolerance down to `smallest_epsilon`."""
