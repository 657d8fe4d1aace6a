"""A term of a kernel on Z: one kernel on some coordinates, with its features on a sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ckcca.estimator.conditioning.regression.evidence import Offer
from ckcca.estimator.conditioning.regression.sketch import FLOOR, Pivots, Sketch
from ckcca.operators.kernels import Kernel, Rbf
from ckcca.operators.moments import Array

__all__ = ["FLOOR", "MAX_COLUMNS", "MAX_FEATURES", "MAX_RANK", "STEP", "Pivots", "Term"]

# The most features of a term and of all terms, and the most columns of a joint term.
MAX_RANK, MAX_FEATURES, MAX_COLUMNS = 256, 1024, 128
# The features with which a term starts.
FIRST_RANK = 48
# The ratio of one γ to the next, which halves the bandwidth.
STEP = 4.0
# Noise variances, summed over the rows, that must be left out for more features to be tried.
_WORTH_RANK = 10
_TINY = float(np.finfo(float).tiny)


@dataclass(eq=False)
class Term:
    """`points` holds the sample's values of the `coordinates`, which are those of `Views`."""

    coordinates: tuple[int, ...]
    points: Array
    kernel: Kernel
    pivots: Pivots
    max_rank: int = FIRST_RANK
    # The coordinates and points of the same columns in their other view, if that is worth trying.
    other_view: tuple[tuple[int, ...], Array] | None = None

    def __post_init__(self) -> None:
        self.sketch = Sketch.of(self.kernel, self.points, self.max_rank, self.pivots)
        self.features = self.sketch.features
        self._by_step: dict[float, Term] = {}

    @property
    def columns(self) -> list[int]:
        return [coordinate // 2 for coordinate in self.coordinates]

    @cached_property
    def gram(self) -> Array:
        """The inner products of its features. A term is priced many times, so they are kept."""
        return self.features @ self.features.T

    @cached_property
    def in_other_view(self) -> Term | None:
        """The same kernel on the other view."""
        if self.other_view is None:
            return None
        return Term(*self.other_view, self.kernel, self.pivots, self.max_rank)

    @cached_property
    def metric(self) -> Array | None:
        """An RBF term's γ in its numeric columns, as a matrix of trace 1."""
        kernel = self.kernel
        if not isinstance(kernel, Rbf) or len(kernel.levels) == kernel.columns:
            return None
        gamma = kernel.gamma if np.ndim(kernel.gamma) else np.diag(kernel.weights)
        numeric = gamma[kernel.numeric][:, kernel.numeric]
        return numeric / np.trace(numeric)

    def neighbours(
        self, offer: Offer, residuals: Array, steps: tuple[float, ...] = (STEP, 1 / STEP)
    ) -> Iterator[tuple[Term, tuple[float, ...]]]:
        """An RBF term turned towards the function that it fitted, rescaled, or at more rank.

        Each comes with the factors by which its own γ is still worth rescaling.
        """
        kernel = self.kernel
        if not isinstance(kernel, Rbf):
            return
        if kernel.columns > 1 and not kernel.levels:
            for gamma in self._turned(kernel, offer.coefficients, residuals):
                yield replace(self, kernel=replace(kernel, gamma=gamma)), (STEP, 1 / STEP)
        for step in steps:
            yield self._rescaled(kernel, step), (step,)
        # More features can gain only what the prior expects of those that are left out.
        expected = offer.weight * self.sketch.missed[-1] * len(residuals)
        if expected > _WORTH_RANK and self.max_rank < min(MAX_RANK, 2 * len(self.features)):
            yield replace(self, max_rank=min(2 * self.max_rank, MAX_RANK)), (STEP, 1 / STEP)

    def _rescaled(self, kernel: Rbf, step: float) -> Term:
        """With γ times `step`. It is kept, since the next targets often ask for it too."""
        if step not in self._by_step:
            self._by_step[step] = replace(self, kernel=replace(kernel, gamma=kernel.gamma * step))
        return self._by_step[step]

    @property
    def nbytes(self) -> int:
        """Its memory, with that of the variants that it keeps."""
        variants = [*self._by_step.values(), vars(self).get("in_other_view")]
        gram_bytes = self.features.itemsize * len(self.features) ** 2
        own = self.features.nbytes + self.points.nbytes + gram_bytes
        return own + sum(variant.nbytes for variant in variants if variant)

    def _turned(self, kernel: Rbf, coefficients: Array, residuals: Array) -> list[Array]:
        """γ as the gradients' outer product, and as its top axis after a Gauss–Newton step."""
        function = self.sketch.functions.combine(coefficients)
        gamma = kernel.gamma if np.ndim(kernel.gamma) else np.diag(kernel.weights)
        points, duals = self.points, function.coefficients.T[:, :, None]
        values = kernel(points, function.landmarks)
        slopes = 2 * (values @ (duals * function.landmarks) - values @ duals * points) @ gamma
        stacked = slopes.reshape(-1, kernel.columns)
        outer = stacked.T @ stacked
        axis = np.linalg.eigh(outer)[1][:, -1]
        along, left = np.transpose(slopes @ axis), residuals - self.features.T @ coefficients
        hessian = (points.T * np.square(along).sum(axis=1)) @ points
        axis += np.linalg.lstsq(hessian, (along * left).sum(axis=1) @ points)[0]
        # Where the landmarks lie far apart, the function is flat at every row and has no direction.
        forms = [form for form in (outer, np.outer(axis, axis)) if _TINY < np.trace(form) < np.inf]
        return [form * np.trace(gamma) / np.trace(form) for form in forms]
