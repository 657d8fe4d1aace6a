"""The exact solver: a Cholesky factor per Gram matrix, and ARPACK for the leading pairs.

With centred Gram matrices G, R = G (G+mε)^-1 and Q = I − R_Z, the squared singular values are
the eigenvalues of R_X Qᵀ R_Y Q, and its eigenvectors are the values of f on the training rows.
With a learned kernel on Z, Q is the product of Y's residual maker and X's.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np
from scipy.linalg import orth
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigs

from ckcca.estimator.conditioning.interface import Conditioning
from ckcca.estimator.features.blocks import MACHINE_EPSILON, Block, Expansion
from ckcca.estimator.features.gram import STRIP, Smoother
from ckcca.estimator.on_request import OnRequest
from ckcca.estimator.solvers.solution import Solution
from ckcca.estimator.threads import serial_blas
from ckcca.operators.moments import Array
from ckcca.support.progress import Bar

# Up to here, solving on the whole space costs less than iterating.
_DENSE_ROWS = 64
# ARPACK's tolerance is relative to each eigenvalue. A shift lets those at zero converge too.
_SHIFT = 1e-6
# The Rayleigh–Ritz step that follows ARPACK squares this error.
_KRYLOV_TOL = 1e-8
_PROBE_TOL = 1e-3
_RESTARTS = 20


def solve(
    sides: list[Block], z: Conditioning, count: int, rng: np.random.Generator, verbose: bool
) -> Solution:
    """`sides` are the blocks X and Y."""
    with Bar(desc="Factorising", total=3, unit="block", disable=not verbose) as progress:
        x = Smoother(sides[0])
        progress.update()
        y = Smoother(sides[1])
        progress.update()
        removal = z.exact()
        progress.update()
    with serial_blas():
        values, functions, (f, g) = _pairs(x, y, removal.steps, count, rng)
        on_z = removal.regress(f, g)
    rounding = x.rounding + y.rounding + removal.rounding
    norm = OnRequest(partial(hs_norm, sides, z))
    return Solution("exact", values, functions, on_z, rounding, norm)


def _chain(steps: Sequence[Callable[[Array], Array]], values: Array) -> Array:
    return reduce(lambda left, step: step(left), steps, values)


def _pairs(
    x: Smoother,
    y: Smoother,
    steps: Sequence[Callable[[Array], Array]],
    count: int,
    rng: np.random.Generator,
) -> tuple[Array, list[Expansion], tuple[Array, Array]]:
    """The values, f and g, and those at the training rows. Q applies the `steps` in turn."""
    rows = x.rows
    noise = x.rounding + y.rounding + 64 * MACHINE_EPSILON

    if rows <= max(_DENSE_ROWS, 10 * count):
        span = np.eye(rows)
    else:
        cycle = [*steps, y.fitted, *steps[::-1], x.fitted]
        span = _leading_span(partial(_chain, cycle), rows, count, rng)

    # Rayleigh–Ritz. The regression of a target u has ⟨g, (S+ε) g⟩ = uᵀ R u / m.
    g_targets = _chain(steps, span)
    g = y.fitted(g_targets)
    norms, directions = _eigenpairs_above(g_targets.T @ g, noise)
    to_unit = directions * np.sqrt(rows / norms)
    g_targets, g = g_targets @ to_unit, g @ to_unit
    f_targets = _chain(steps[::-1], g) if len(norms) else g
    f = x.fitted(f_targets) if len(norms) else g
    squares, rotation = _eigenpairs_above(f_targets.T @ f / rows, noise)
    values, rotation = np.sqrt(squares[:count]), rotation[:, :count]

    functions = [x.expansion(f_targets @ rotation / values), y.expansion(g_targets @ rotation)]
    return values, functions, (f @ rotation / values, g @ rotation)


def hs_norm(sides: list[Block], z: Conditioning) -> float:
    """The root of trace(Q R_X Qᵀ R_Y). It costs more than a fit, so it is computed on request."""
    x, y = (Smoother(block).into_matrix() for block in sides)
    steps = z.exact().steps
    for start in range(0, len(x), STRIP):
        strip = np.s_[:, start : start + STRIP]
        x[strip] = _chain(steps, x[strip])
        y[strip] = _chain(steps[::-1], y[strip])
    return float(np.sqrt(max(np.einsum("ij,ji->", x, y), 0)))


def _eigenpairs_above(matrix: Array, noise: float) -> tuple[Array, Array]:
    """Those of a symmetric matrix that stand clear of its rounding, largest first."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    kept = np.flatnonzero(values > noise)[::-1]
    return values[kept], vectors[:, kept]


def _leading_span(
    product: Callable[[Array], Array], rows: int, count: int, rng: np.random.Generator
) -> Array:
    """An orthonormal basis of an invariant subspace that holds the leading eigenvectors."""
    span = np.empty((rows, 0))

    def deflated(vector: Array) -> Array:
        image = product(vector)
        return image - span @ (span.T @ image) + _SHIFT * vector

    def search(wanted: int, tol: float, basis_size: int) -> tuple[Array, Array]:
        operator = LinearOperator((rows, rows), deflated, dtype=float)
        # A closure that called itself would keep the factors until the next garbage collection.
        while True:
            try:
                values, vectors = eigs(
                    operator, wanted, ncv=basis_size, tol=tol, maxiter=_RESTARTS, rng=rng
                )
            except ArpackNoConvergence:
                if basis_size == rows:
                    raise
                # Values that crowd at the top need a longer Krylov sequence, not more restarts.
                basis_size = min(4 * basis_size, rows)
            else:
                # Rounding can turn two tied real eigenvalues into a complex pair.
                return values.real, orth(np.hstack([span, vectors.real, vectors.imag]))

    values, span = search(count, _KRYLOV_TOL, max(2 * count + 1, 12))
    # One Krylov sequence holds one copy of a repeated eigenvalue, so look for those it missed.
    for _ in range(count - 1):
        last = np.sort(values)[-count]
        if search(1, _PROBE_TOL, 8)[0][0] < last * (1 - 2 * _PROBE_TOL):
            break
        found, span = search(1, _KRYLOV_TOL, 12)
        if found[0] <= last * (1 + _KRYLOV_TOL):
            break
        values = np.append(values, found)
    return span
