"""The law of ‖Σ u_i‖² when the sign of each unit's u_i is flipped at random.

With K the matrix of the u_i·u_j less its diagonal, the cumulants are Σ‖u_i‖², 2 tr K² and 8 tr K³.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from scipy.special import gammaincc

from ckcca.estimator.data.rows import RowIndices, add_level_sums
from ckcca.operators.moments import Array

# Values of u that are held at once, and the fewest units that may hold them.
_VALUES, _FEWEST_UNITS = 2**21, 256
# A gamma law cannot lean to the left, and with this skewness it is all but normal.
_LEAST_SKEWNESS = 0.01


def pvalue(factors: list[Array], scale: Array, groups: RowIndices | None) -> float:
    """A row's u is the outer product of its `factors`, and a group's is the sum of its rows'.

    `scale` restores each row's u to the size that it had before the regression on Z.
    """
    total, mean, traces, counts = np.zeros(1), 0.0, np.zeros(2), np.zeros(2)
    for sums, u in _units(factors, scale, groups):
        squares = np.einsum("ij,ij->i", u, u)
        total, mean = total + sums, mean + squares.sum()
        traces += _traces(u, squares)
        counts += _tuples(len(u))
    # Pairs and triples within the blocks stand for those across them.
    units = len(scale) if groups is None else groups.max() + 1
    second, third = np.array([2, 8]) * traces * _tuples(units) / counts
    if second <= 1e-12 * mean**2:
        return 1.0
    shape = 4 / max(third / second**1.5, _LEAST_SKEWNESS) ** 2
    excess = (total @ total - mean) / np.sqrt(second)
    return float(gammaincc(shape, max(shape + excess * np.sqrt(shape), 0)))


def _tuples(units: int) -> Array:
    return units * (units - 1.0) * np.array([1, units - 2.0])


def _traces(u: Array, squares: Array) -> Array:
    """tr K² and tr K³, from the smaller of the two Gram matrices."""
    if len(u) <= u.shape[1]:
        gram = u @ u.T
        np.fill_diagonal(gram, 0)
        return np.array([np.vdot(gram, gram), np.vdot(gram @ gram, gram)])
    gram, weighted = u.T @ u, (u.T * squares) @ u
    second = np.vdot(gram, gram) - squares @ squares
    third = np.vdot(gram @ gram - 3 * weighted, gram) + 2 * (squares**3).sum()
    return np.array([second, third])


def _units(
    factors: list[Array], scale: Array, groups: RowIndices | None
) -> Iterator[tuple[Array, Array]]:
    """For each block of units, the sum of their u, and their u at scale."""
    width = int(np.prod([factor.shape[1] for factor in factors]))
    size = max(_FEWEST_UNITS, _VALUES // width)
    labels = np.arange(len(scale)) if groups is None else groups
    # Dealing the units out in turn keeps the blocks alike, however the rows are sorted.
    blocks = -(-(labels.max() + 1) // size)
    places, turns = np.divmod(labels, blocks)
    order = np.argsort(turns, kind="stable")
    for rows in np.split(order, np.cumsum(np.bincount(turns))[:-1]):
        sums, u = np.zeros(width), np.zeros((places[rows].max() + 1, width))
        for chunk in np.split(rows, range(size, len(rows), size)):
            products = reduce(_row_outer, (factor[chunk].astype(float) for factor in factors))
            sums += products.sum(axis=0)
            add_level_sums(u, places[chunk], products * scale[chunk, None])
        yield sums, u


def _row_outer(a: Array, b: Array) -> Array:
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)
