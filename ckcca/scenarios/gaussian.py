"""`gaussian`: jointly normal scalars with the kernel exp(−γ(x−x′)²), solved by Mehler's formula."""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from ckcca.operators.filters import Filter, tikhonov
from ckcca.operators.moments import Array
from ckcca.scenarios.family import ErrorCurve, Family, Law, Regularity
from ckcca.scenarios.fields import Number
from ckcca.scenarios.population import Blocks, Population, Truth
from ckcca.scenarios.streamed import StreamedLaw

VARIANCE_NODES = 120

Correlation = Annotated[Number, Field(ge=-0.98, le=0.98)]


class Gaussian(Family):
    rho_xy: Correlation = 0.7
    rho_xz: Correlation = 0.5
    rho_yz: Correlation = 0.5
    gamma: Annotated[Number, Field(ge=1e-3, le=10)] = 0.5
    tolerance: Annotated[Number, Field(gt=0, lt=1)] = 0.002

    @model_validator(mode="after")
    def _check_correlations(self) -> Self:
        if np.linalg.eigvalsh(self.correlations())[0] < 1e-9:
            raise ValueError("rho_xy, rho_xz and rho_yz do not form a positive definite matrix")
        return self

    def correlations(self) -> Array:
        xy, xz, yz = self.rho_xy, self.rho_xz, self.rho_yz
        return np.array([[1, xy, xz], [xy, 1, yz], [xz, yz, 1]])

    def law(self, smallest_epsilon: float) -> Law:
        return GaussianLaw(self, smallest_epsilon)


@cache
def _gauss_hermite(order: int) -> tuple[Array, Array]:
    """The nodes, and sqrt(weight)·He_j/sqrt(j!) at them, a row for each j."""
    from scipy.linalg import eigh_tridiagonal

    return eigh_tridiagonal(np.zeros(order), np.sqrt(np.arange(1.0, order)))


class _Basis(NamedTuple):
    """The eigenbasis of the covariance of the first few Mercer features."""

    eigenvalues: Array
    # Columns: the eigenfunctions in Hermite polynomials of degree 1 and up, and in Mercer features.
    hermite: Array
    rotation: Array
    mean: Array


class GaussianLaw(StreamedLaw):
    def __init__(self, family: Gaussian, smallest_epsilon: float) -> None:
        self.family = family
        self._width = math.sqrt(1 + 8 * family.gamma)
        # The kernel's eigenvalues are (1 − decay)·decay^k, so those from K on sum to decay^K.
        self._decay = (self._width - 1) / (self._width + 1)
        self._reference_rank = self._rank_for(1e-24)
        target = family.tolerance * min(smallest_epsilon, 1)
        self.dimension = min(self._rank_for(target), self._reference_rank)

    def _rank_for(self, left_out: float) -> int:
        return math.ceil(math.log(left_out) / math.log(self._decay)) + 2

    @cached_property
    def regularity(self) -> Regularity:
        """Derived in docs/scenarios.md."""
        family = self.family

        def order(tilt: float) -> float:
            return math.atanh(tilt / self._width) / -math.log(self._decay)

        def smoothness(rho: float) -> float:
            return order((1 - rho**2) / (1 + rho**2)) if rho else math.inf

        r, q, t = map(smoothness, (family.rho_xy, family.rho_yz, family.rho_xz))
        through_z = family.rho_xz * family.rho_yz
        rho = max(abs(family.rho_xy), abs(through_z))
        null = math.isclose(family.rho_xy, through_z, abs_tol=1e-12)
        # This is exact where outlying pairs (X, Y) lead. Where Z's outliers do, there is no
        # closed form, and the variance curve is followed as far as floating point allows.
        growth = 2 * order(abs(family.rho_xy) / (1 + abs(family.rho_xy)))
        if family.rho_xz or family.rho_yz:
            near, far = (self._variance(epsilon, tikhonov) for epsilon in (1e-12, 1e-14))
            growth = max(growth, round(math.log10(far / near) / 4, 3))
        return Regularity(
            r=r,
            q=q,
            t=t,
            bias_order=q + t if null else smoothness(rho),
            # A polynomial has smoothness ½, the limit of smoothness(ρ) as ρ → 0.
            subspace_bias_order=0.5,
            noise_growth=growth,
        )

    def _mercer_features(self, x: Array, rows: Array) -> Array:
        """Fill rows[k] with the k-th feature at x. The products of all of them sum to k(x,x′)."""
        first = math.sqrt((1 - self._decay) * math.sqrt(self._width))
        rows[0] = first * np.exp(-(self._width - 1) / 4 * x**2)
        scaled = math.sqrt(self._width * self._decay) * x
        rows[1] = scaled * rows[0]
        for k in range(2, len(rows)):
            np.multiply(scaled, rows[k - 1], out=rows[k])
            rows[k] -= self._decay * math.sqrt(k - 1) * rows[k - 2]
            rows[k] *= 1 / math.sqrt(k)
        return rows

    def _basis_of(self, rank: int) -> _Basis:
        order = max(int(1.3 * self._width * self._reference_rank) + 100, 200)
        nodes, polynomials = _gauss_hermite(order)
        mercer = self._mercer_features(nodes, np.empty((rank, order)))
        coefficients = polynomials @ (polynomials[0] * mercer).T
        hermite, roots, rotation = np.linalg.svd(coefficients[1:], full_matrices=False)
        return _Basis(roots**2, hermite, rotation.T, coefficients[0])

    def _population_in(self, basis: _Basis) -> Population:
        family, hermite = self.family, basis.hermite
        # Far enough for ρ^degree to vanish; the basis has nothing beyond its own rows.
        degrees = np.arange(1, len(hermite) + 1001)
        hermite = np.pad(hermite, ((0, 1000), (0, 0)))
        yx, yz, zx = (
            (hermite.T * rho**degrees) @ hermite
            for rho in (family.rho_xy, family.rho_yz, family.rho_xz)
        )
        signed = family.rho_xy**degrees - (family.rho_xz * family.rho_yz) ** degrees
        order = np.argsort(-np.abs(signed), kind="stable")
        x = hermite[order].T
        truth = Truth.projected(np.abs(signed[order]), x, x * np.copysign(1, signed[order]))
        return Population((basis.eigenvalues,) * 3, yx, yz, zx, truth)

    @cached_property
    def _basis(self) -> _Basis:
        return self._basis_of(self.dimension)

    @cached_property
    def population(self) -> Population:
        return self._population_in(self._basis)

    @cached_property
    def _reference(self) -> tuple[Population, list[Array]]:
        """A far larger basis: its operators, and its features at nodes of X | Z, Y | Z and Z."""
        basis, nodes = self._basis_of(self._reference_rank), _gauss_hermite(VARIANCE_NODES)[0]
        given_z = [
            rho * nodes + math.sqrt(1 - rho**2) * nodes[:, None]
            for rho in (self.family.rho_xz, self.family.rho_yz)
        ]
        return self._population_in(basis), [self._features_at(x, basis) for x in (*given_z, nodes)]

    def _features_at(self, x: Array, basis: _Basis) -> Array:
        mercer = self._mercer_features(x, np.empty((len(basis.mean), *x.shape)))
        return (mercer.T - basis.mean) @ basis.rotation

    def _variance(self, epsilon: float, spectral_filter: Filter) -> float:
        """E[‖X's residual‖²·‖Y's residual‖²], for whitened features regressed on Z.

        Outliers come together, so this outgrows N_X·N_Y by a power of ε.
        """
        population, (x, y, z) = self._reference
        exact, gain = population.covariances(), spectral_filter(population.eigenvalues[0], epsilon)
        polynomials = _gauss_hermite(VARIANCE_NODES)[1]
        for_x, for_y = (
            ((rows - ((z * gain) @ cross)[:, None]) ** 2 @ gain * polynomials[0]) @ polynomials.T
            for rows, cross in ((x, exact.zx), (y, exact.yz.T))
        )
        # Given Z, Mehler's formula applies with the partial correlation.
        precision = np.linalg.inv(self.family.correlations())
        partial = -precision[0, 1] / math.sqrt(precision[0, 0] * precision[1, 1])
        return float(polynomials[0] ** 2 @ (for_x * for_y) @ partial ** np.arange(VARIANCE_NODES))

    def untruncated(self, epsilon: float, spectral_filter: Filter) -> ErrorCurve:
        curve = ErrorCurve.of(self._reference[0], epsilon, spectral_filter)
        return curve._replace(variance=self._variance(epsilon, spectral_filter))

    @property
    def kappas(self) -> Sequence[float]:
        return 1.0, 1.0, 1.0

    def features(self, x: Array) -> Array:
        """Centred features, a row for each point."""
        return self._features_at(x, self._basis)

    def extremes(self) -> Blocks:
        # Beyond 8.5 standard deviations, no run of up to 1e12 rows is likely to see a point.
        rows = self.features(np.linspace(0, 8.5, 256))
        return rows, rows, rows

    def draw(self, size: int, rng: Generator) -> Array:
        """X, Y and Z, of shape (3, size)."""
        return np.linalg.cholesky(self.family.correlations()) @ rng.standard_normal((3, size))

    @property
    def axes(self) -> Sequence[Array]:
        return [self._basis.rotation] * 3

    def sample_features(self, size: int, rng: Generator) -> Array:
        features = np.empty((3, self.dimension, size))
        self._mercer_features(self.draw(size, rng), features.swapaxes(0, 1))
        return features.reshape(-1, size).T
