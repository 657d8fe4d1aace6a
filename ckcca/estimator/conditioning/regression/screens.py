"""Quick estimates of what a term would gain in log evidence, from residuals of variance 1.

They only decide which terms are priced exactly.
"""

from collections.abc import Iterable

import numpy as np
from scipy import fft
from scipy.optimize import minimize_scalar

from ckcca.estimator.data.rows import RowIndices, level_sums
from ckcca.operators.moments import Array

# The cosines for each column in the screen of pairs, and the periodogram's bins for each row.
_ORDER, _CELLS = 8, 4


def _gain(energy: Array, freedom: np.ndarray | int) -> Array:
    """The gain of `freedom` orthonormal features, whose squared projections sum to `energy`."""
    ratio = np.maximum(energy / freedom, 1)
    return freedom * (ratio - 1 - np.log(ratio)) / 2


class Ranks:
    """The order of the rows along each column. Tied rows share their places equally."""

    def __init__(self, points: Array) -> None:
        self.orders = np.argsort(points.T, kind="stable")
        ordered = np.take_along_axis(points.T, self.orders, axis=1)
        # For each column, which of its distinct values stands at each place.
        self._values = np.cumsum(np.diff(ordered, prepend=ordered[:, :1]) > 0, axis=1)
        self.distinct = self._values[:, -1] + 1
        self._cosines: dict[int, np.ndarray] = {}

    def even_out(self, column: int, by_place: np.ndarray) -> np.ndarray:
        """Average the rows that are tied in this column. `by_place` is sorted by the column."""
        labels = self._values[column]
        if self.distinct[column] == len(labels):
            return by_place
        sizes = np.bincount(labels)
        means = np.add.reduceat(by_place, np.cumsum(sizes) - sizes) / sizes[:, None]
        return means.astype(by_place.dtype)[labels]

    def cosines(self, column: int) -> np.ndarray:
        """The first cosines of the column's ranks, of shape (_ORDER, rows)."""
        if column not in self._cosines:
            rows = self.orders.shape[1]
            angles = np.outer(np.arange(rows) + 1 / 2, np.arange(1, _ORDER + 1) * np.pi / rows)
            by_row = np.empty((_ORDER, rows), dtype=np.float32)
            by_row[:, self.orders[column]] = self.even_out(column, np.cos(angles, dtype="f4")).T
            self._cosines[column] = by_row
        return self._cosines[column]

    def labels(self, column: int) -> RowIndices:
        """Which of the column's distinct values each row holds."""
        labels = np.empty_like(self._values[column])
        labels[self.orders[column]] = self._values[column]
        return labels


def singles(ranks: Ranks, columns: Iterable[int], residuals: Array) -> tuple[Array, np.ndarray]:
    """For each column, the best gain from the first 2^k cosines of its ranks, and that k."""
    counts = 2 ** np.arange(int(np.log2(len(residuals))))
    ordered = np.array([ranks.even_out(j, residuals[ranks.orders[j]]).T for j in columns])
    energy = np.square(fft.dct(ordered, norm="ortho")[..., 1:]).sum(axis=1).cumsum(axis=1)
    gains = _gain(energy[:, counts - 1], counts * residuals.shape[1])
    return gains.max(axis=1), gains.argmax(axis=1)


def pairs(
    ranks: Ranks, among: np.ndarray, residuals: Array, least: float
) -> list[tuple[np.ndarray, int]]:
    """The few pairs of columns whose cosines' products gain most, if over `least`, with their k."""
    columns, rows, targets = len(among), len(residuals), residuals.T[: 2 * _ORDER]
    if columns < 2:
        return []
    waves = np.stack([ranks.cosines(j) for j in among], axis=1).reshape(-1, rows)
    energy = sum(np.square((waves * target) @ waves.T) for target in targets) * 4 / rows
    energy = np.reshape(energy, (_ORDER, columns) * 2).cumsum(axis=0).cumsum(axis=2)
    counts = 2 ** np.arange(_ORDER.bit_length())
    freedom = counts[:, None, None] ** 2 * len(targets)
    gains = np.triu(_gain(energy[counts - 1, :, counts - 1], freedom), 1)
    best = gains.max(axis=0)
    leaders = np.argsort(-best, axis=None)[: int(columns**0.5)]
    found = np.column_stack(np.unravel_index(leaders, best.shape))
    return [(among[pair], int(gains[:, *pair].argmax())) for pair in found if best[*pair] > least]


def cells(
    ranks: Ranks, among: list[int], residuals: Array, least: float, most_cells: int
) -> list[int]:
    """The columns whose joint values gain most as categories, if that is over `least`.

    A table of effects may show in no single column. So this starts from as many columns as
    `most_cells` allows, in the order given, and drops them one at a time.
    """
    labels = {j: ranks.labels(j) for j in among}

    def joint(columns: list[int]) -> RowIndices:
        cell: RowIndices = np.zeros(len(residuals), dtype=np.intp)
        for j in columns:
            cell = cell * ranks.distinct[j] + labels[j]
            cell = (np.cumsum(np.bincount(cell) > 0) - 1)[cell]
        return cell

    def gain(columns: list[int]) -> float:
        cell = joint(columns)
        sizes = np.bincount(cell)
        between = (np.square(level_sums(cell, residuals)).sum(axis=1) / sizes).sum()
        within = max(np.square(residuals).sum() - between, 1e-6 * between)
        # The analysis of variance: two variances fit better than one.
        freedom = np.array([len(sizes) - 1, len(cell) - len(sizes)]) * residuals.shape[1]
        if not freedom.all() or between * freedom[1] <= within * freedom[0]:
            return 0.0
        pooled = (between + within) / freedom.sum()
        return float(freedom @ np.log(pooled * freedom / [between, within]) / 2)

    kept: list[int] = []
    for j in among:
        if joint([*kept, j]).max() < most_cells:
            kept.append(j)
    best, best_gain = [], least
    while len(kept) > 1:
        if (found := gain(kept)) > best_gain:
            best, best_gain = kept, found
        kept = max(([j for j in kept if j != dropped] for dropped in kept), key=gain)
    return sorted(best)


def jump(column: Array, order: np.ndarray, residuals: Array) -> float:
    """The threshold that best parts the residuals' means."""
    ordered, below = column[order], np.arange(1, len(order))
    energy = np.square(residuals[order].cumsum(axis=0)[:-1]).sum(axis=1) / (below * below[::-1])
    return float(ordered[np.argmax(energy * (np.diff(ordered) > 0)) :][:2].mean())


def season(column: Array, residuals: Array, least: float) -> float | None:
    """The angular frequency of the periodogram's peak, if that gains more than `least`."""
    width = np.ptp(column) / (_CELLS * len(column))
    binned = level_sums(np.rint((column - column.min()) / width).astype(int), residuals)
    size = fft.next_fast_len(2 * len(binned), real=True)
    spectra = fft.rfft(binned.T.astype(np.float32), size)
    power = (spectra.real**2 + spectra.imag**2).sum(axis=0)
    if _gain(2 * power.max() / len(column), 2 * residuals.shape[1]) <= least + np.log(size):
        return None
    peak, step = power.argmax(), 2 * np.pi / size / width

    def loss(shift: float) -> float:
        return -float(np.linalg.norm(np.exp(1j * (peak + shift) * step * column) @ residuals))

    return float((peak + minimize_scalar(loss, bounds=(-1, 1)).x) * step)
