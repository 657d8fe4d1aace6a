"""Kernel ridge regression on Z, with its ε and bandwidth chosen by leave-one-out error."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ckcca.estimator.basis import Basis
from ckcca.estimator.kernels import DistanceKernel, Kernel, Rbf
from ckcca.estimator.problem import Block
from ckcca.operators.moments import Array
from ckcca.operators.nccco import Eigensystem

# Values of ε, as shares of the block's total variance in feature space.
_RIDGE_SHARES = np.logspace(0, -8, 17)
# With a wide Z the error is flat as ε → 0, but a fit through every row leaves nothing to find.
_INTERPOLATION_COST = 0.25
_MAX_RANK = 256
_RESIDUAL_SHARE = 1e-8
_BANDWIDTH_STEP = 3.0
_MOST_STEPS = {_BANDWIDTH_STEP: 6, 1 / _BANDWIDTH_STEP: 3}
# A search goes on only while each move cuts the error by this factor.
_GAIN = 0.997
_METRIC_ROUNDS = 4
_ROWS_PER_METRIC_COLUMN = 20
_METRIC_TARGETS = 6


class Components(NamedTuple):
    """A block's centred low-rank features on their principal axes, largest variance first."""

    basis: Basis
    axes: Array
    variances: Array
    scores: Array
    total_variance: float

    @classmethod
    def of(
        cls, block: Block, residual_share: float, max_rank: int, rng: np.random.Generator
    ) -> "Components":
        basis, rows = Basis(block, rng), len(block.points)
        size = block.kernel.diagonal(block.points).mean()
        features = basis.grow(np.arange(rows), residual_share * size, max_rank)
        mean = features.mean(axis=1)
        features -= mean[:, None]
        variances, axes = Eigensystem.of(features @ features.T / rows)
        variances, axes = variances[::-1], np.ascontiguousarray(axes[:, ::-1])
        # A constant block has no variance, and then any positive ε serves.
        total = max(size - mean @ mean, 1e-5 * size) or 1.0
        return cls(basis, axes, variances, features.T @ axes, total)


class Regression(NamedTuple):
    """`error` is the leave-one-out squared error, as a share of the targets' variance."""

    components: Components
    epsilon: float
    error: float

    @property
    def kernel(self) -> Kernel:
        return self.components.basis.block.kernel

    @classmethod
    def best(cls, components: Components, targets: Array, epsilon: float | None) -> "Regression":
        """The fit at `epsilon`, or at the best value of a grid if that is None."""
        scores, rows = components.scores, len(targets)
        ridges = np.array([epsilon]) if epsilon else _RIDGE_SHARES * components.total_variance
        filters = 1 / (rows * (components.variances + ridges[:, None]))
        slack = np.maximum(1 - 1 / rows - filters @ (scores**2).T, 1e-12)
        projections = scores.T @ targets
        total = (targets**2).sum() or 1.0

        def error(i: int) -> float:
            misses = targets - scores @ (filters[i, :, None] * projections)
            return np.einsum("ij,ij->i", misses, misses) @ slack[i] ** -2 / total

        def cost(i: int) -> float:
            return errors[i] * (1 + _INTERPOLATION_COST * (1 - slack[i].mean()) ** 4)

        errors = {i: error(i) for i in range(0, len(ridges), 2)}
        coarse = min(errors, key=cost)
        errors |= {i: error(i) for i in (coarse - 1, coarse + 1) if 0 <= i < len(ridges)}
        best = min(errors, key=cost)
        return cls(components, float(ridges[best]), float(errors[best]))

    def weights(self, targets: Array) -> Array:
        """The regression's coefficients on the principal axes."""
        scale = len(targets) * (self.components.variances + self.epsilon)
        return self.components.scores.T @ targets / scale[:, None]

    def residuals(self, targets: Array) -> Array:
        """Each row's residual from the fit to all other rows."""
        scores, rows = self.components.scores, len(targets)
        leverage = scores**2 @ (1 / (self.components.variances + self.epsilon)) + 1
        slack = np.maximum(1 - leverage / rows, 1e-12)
        return (targets - scores @ self.weights(targets)) / slack[:, None]


def regress(
    z: Block, targets: Array, epsilon: float | None, tune_gamma: bool, rng: np.random.Generator
) -> Regression:
    """Regress centred targets on Z. With `tune_gamma`, the search starts from Z's kernel."""

    def fit(kernel: Kernel) -> Regression:
        components = Components.of(z._replace(kernel=kernel), _RESIDUAL_SHARE, _MAX_RANK, rng)
        return Regression.best(components, targets, epsilon)

    def rescale(best: Regression) -> Regression:
        start = best
        for step, most in _MOST_STEPS.items():
            for _ in range(most):
                assert isinstance(best.kernel, DistanceKernel)
                trial = fit(replace(best.kernel, gamma=best.kernel.gamma * step))
                if trial.error > _GAIN * best.error:
                    break
                best = trial
            if best is not start:
                break
        return best

    best = fit(z.kernel)
    if not tune_gamma or not isinstance(z.kernel, DistanceKernel):
        return best
    best = rescale(best)
    numeric = z.kernel.columns - len(z.kernel.levels)
    if isinstance(z.kernel, Rbf) and 1 < numeric <= len(targets) / _ROWS_PER_METRIC_COLUMN:
        isotropic = best
        for _ in range(_METRIC_ROUNDS):
            trial = fit(_along_gradients(best, targets, z.kernel))
            # The metric is fitted to these targets, so it must beat what its freedom would gain.
            if trial.error > best.error * min(_GAIN, 1 - numeric / len(targets)):
                break
            best = trial
        if best is not isotropic:
            best = rescale(best)
    return best


def _along_gradients(fit: Regression, targets: Array, start: Rbf) -> Rbf:
    """An RBF kernel that is narrow where the fitted functions vary, and wide where they do not.

    Its matrix γ is the mean outer product of their gradients, in the units of the kernel `start`.
    """
    kernel, basis = fit.kernel, fit.components.basis
    assert isinstance(kernel, Rbf)
    weights = fit.weights(targets)
    explained = Eigensystem.of((weights.T * fit.components.variances) @ weights)
    weights = fit.components.axes @ weights @ explained.vectors[:, -_METRIC_TARGETS:]
    duals = basis.expansion(weights, np.zeros(basis.rank)).coefficients

    numeric = np.ix_(*[np.arange(kernel.columns)[kernel.numeric]] * 2)
    gamma = np.array(kernel.gamma) if np.ndim(kernel.gamma) == 2 else np.diag(kernel.weights)
    units = np.sqrt(start.weights[kernel.numeric])
    metric = gamma[numeric] / units / units[:, None]
    points, landmarks = (
        p[:, kernel.numeric] * units for p in (basis.block.points, basis.landmarks)
    )
    values = kernel(basis.block.points, basis.landmarks)
    outer = np.zeros_like(metric)
    for dual in duals.T:
        slopes = (values @ (dual[:, None] * landmarks) - (values @ dual)[:, None] * points) @ metric
        outer += slopes.T @ slopes
    if np.trace(outer) > 0:
        gamma[numeric] = outer * (np.trace(metric) / np.trace(outer)) * units * units[:, None]
    return replace(kernel, gamma=gamma)
