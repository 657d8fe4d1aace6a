"""How V̂ and its singular subspaces answer, to first order, to sampling noise."""

from collections.abc import Callable

import numpy as np

from ckcca.operators.filters import Filter
from ckcca.operators.moments import Array, Covariances
from ckcca.scenarios.family import Law


def direction_count(dimension: int) -> int:
    """A small operator has few degrees of freedom, so its variance needs more directions."""
    return int(np.clip(2**17 // max(dimension, 1) ** 2, 32, 512))


def _divided_differences(function: Callable[[Array], Array], at: Array, epsilon: float) -> Array:
    """(f(λ_i) − f(λ_j))/(λ_i − λ_j): the derivative of f at a diagonal matrix, entry by entry."""
    values, step = function(at), 1e-6 * (at + epsilon)
    slopes = (function(at + step) - values) / step
    gaps = at[:, None] - at
    apart = np.abs(gaps) > step
    return np.where(apart, (values[:, None] - values) / np.where(apart, gaps, 1), slopes)


class Linearisation:
    """The derivative of V_ε along the law's own fluctuations of the covariances."""

    def __init__(self, law: Law, spectral_filter: Filter) -> None:
        self._filter = spectral_filter
        self._eigenvalues = law.population.eigenvalues
        self._exact = law.population.covariances()
        # A fixed seed: this is a quadrature rule, and predictions must not move with the run's.
        directions = law.fluctuations(direction_count(law.dimension), np.random.default_rng(0))
        self._steps = Covariances(*map(np.array, zip(*directions, strict=True)))

    def responses(self, epsilon: float) -> Array:
        """Draws of the limit of √m·(V̂ − V_ε), of shape (directions, d_Y, d_X)."""

        def gain(values: Array) -> Array:
            return self._filter(values, epsilon)

        def root(values: Array) -> Array:
            return np.sqrt(gain(values))

        exact, step = self._exact, self._steps
        x, y, z = self._eigenvalues
        conditional = exact.yx - (exact.yz * gain(z)) @ exact.zx
        z_change = _divided_differences(gain, z, epsilon) * step.zz
        change = step.yx - step.yz @ (gain(z)[:, None] * exact.zx)
        change -= exact.yz @ (gain(z)[:, None] * step.zx + z_change @ exact.zx)
        change *= np.outer(root(y), root(x))
        change += (_divided_differences(root, y, epsilon) * step.yy) @ (conditional * root(x))
        change += (root(y)[:, None] * conditional) @ (
            _divided_differences(root, x, epsilon) * step.xx
        )
        return change


def variance_and_freedom(responses: Array) -> tuple[float, float]:
    """m·E‖V̂−V_ε‖², and its ratio to the largest single mode: a cautious count of χ² terms."""
    flat = responses.reshape(len(responses), -1)
    total = float(np.vdot(flat, flat))
    if total == 0:
        return 0.0, 1.0
    gram = flat @ flat.T if len(flat) < flat.shape[1] else flat.T @ flat
    return total / len(flat), total / float(np.linalg.eigvalsh(gram)[-1])


def subspace_variances(operator: Array, responses: Array, counts: list[int]) -> list[float]:
    """m·E d² between the leading right singular subspaces of V̂ and of V_ε, for each count."""
    squares, vectors = np.linalg.eigh(operator.T @ operator)
    squares, vectors = squares[::-1], vectors[:, ::-1]
    top = vectors[:, : max(counts)]
    moved = operator.T @ (responses @ top) + responses.mT @ (operator @ top)
    coupling = np.mean((vectors.T @ moved) ** 2, axis=0)
    variances = []
    for count in counts:
        gaps = squares[:count] - squares[count:, None]
        # Where the ridge closes the gap, the subspace is not determined.
        closed = gaps.min(initial=np.inf) <= 1e-14 * squares[0]
        variances.append(np.inf if closed else float(np.sum(coupling[count:, :count] / gaps**2)))
    return variances
