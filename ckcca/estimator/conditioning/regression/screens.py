"""Cheap score tests on residuals of unit variance. Their gains in log evidence only nominate."""

import numpy as np
from scipy import fft
from scipy.optimize import minimize_scalar

from ckcca.estimator.data.rows import level_sums
from ckcca.operators.moments import Array

# Cosines a column in the screen of pairs, and cells a row in the periodogram.
_ORDER = 8


def _gain(energy: Array, freedom: np.ndarray | int) -> Array:
    """That of orthonormal features whose projections have this energy, at their best weight."""
    ratio = np.maximum(energy / freedom, 1)
    return freedom * (ratio - 1 - np.log(ratio)) / 2


def singles(orders: np.ndarray, residuals: Array) -> tuple[Array, np.ndarray]:
    """For each column, the best gain from the first 2^k cosines of its ranks, and that k."""
    counts = 2 ** np.arange(int(np.log2(len(residuals))))
    spectra = (fft.dct(residuals.T[:, order], norm="ortho")[:, 1:] for order in orders)
    energy = np.array([np.square(spectrum).sum(axis=0).cumsum() for spectrum in spectra])
    gains = _gain(energy[:, counts - 1], counts * residuals.shape[1])
    return gains.max(axis=1), gains.argmax(axis=1)


def pairs(orders: np.ndarray, residuals: Array, least: float) -> list[tuple[np.ndarray, int]]:
    """The few pairs of columns whose cosines' products gain most, if over `least`, with their k."""
    (columns, rows), targets = orders.shape, residuals.T[: 2 * _ORDER]
    waves = np.cos(np.outer(np.arange(1, _ORDER + 1), np.arange(rows) + 1 / 2) * np.pi / rows)
    waves = waves.astype(np.float32)[:, np.argsort(orders)].reshape(-1, rows)
    energy = sum(np.square((waves * target) @ waves.T) for target in targets) * 4 / rows
    energy = np.reshape(energy, (_ORDER, columns) * 2).cumsum(axis=0).cumsum(axis=2)
    counts = 2 ** np.arange(_ORDER.bit_length())
    freedom = counts[:, None, None] ** 2 * len(targets)
    gains = np.triu(_gain(energy[counts - 1, :, counts - 1], freedom), 1)
    leaders = np.argsort(-(best := gains.max(axis=0)), axis=None)[: int(columns**0.5)]
    found = np.column_stack(np.unravel_index(leaders, best.shape))
    return [(pair, int(gains[:, *pair].argmax())) for pair in found if best[*pair] > least]


def jump(column: Array, order: np.ndarray, residuals: Array) -> float:
    """The threshold that best parts the residuals' means."""
    ordered, below = column[order], np.arange(1, len(order))
    energy = np.square(residuals[order].cumsum(axis=0)[:-1]).sum(axis=1) / (below * below[::-1])
    return float(ordered[np.argmax(energy * (np.diff(ordered) > 0)) :][:2].mean())


def season(column: Array, residuals: Array, least: float) -> float | None:
    """The angular frequency of the periodogram's peak, if that gains more than `least`."""
    width = np.ptp(column) / (_ORDER * len(column))
    binned = level_sums(np.rint((column - column.min()) / width).astype(int), residuals)
    size = fft.next_fast_len(2 * len(binned), real=True)
    power = np.square(np.abs(fft.rfft(binned.T.astype(np.float32), size))).sum(axis=0)
    if _gain(2 * power.max() / len(column), 2 * residuals.shape[1]) <= least + np.log(size):
        return None
    peak, step = power.argmax(), 2 * np.pi / size / width

    def loss(shift: float) -> float:
        return -float(np.linalg.norm(np.exp(1j * (peak + shift) * step * column) @ residuals))

    return float((peak + minimize_scalar(loss, bounds=(-1, 1)).x) * step)
