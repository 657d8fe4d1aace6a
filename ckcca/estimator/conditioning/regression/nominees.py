"""The terms that are worth pricing, given what is still unexplained."""

from collections.abc import Collection, Iterator

import numpy as np

from ckcca.estimator.conditioning.regression import screens
from ckcca.estimator.conditioning.regression.evidence import Evidence
from ckcca.estimator.conditioning.regression.terms import (
    FLOOR,
    MAX_COLUMNS,
    MAX_FEATURES,
    STEP,
    Term,
)
from ckcca.estimator.conditioning.regression.views import VALUES, VIEWS, coordinates
from ckcca.operators.kernels import Delta, Kernel, Linear, Periodic, Rbf, Squares, Threshold
from ckcca.operators.moments import Array


class Nominees:
    """`points` are the `Views` of a sample of Z. Terms are kept for later targets."""

    def __init__(self, points: Array, levels: dict[int, int], seed: int) -> None:
        self._points, self._levels, self._seed = points, levels, seed
        self.varying = np.flatnonzero(np.ptp(points[:, ::2], axis=0))
        self.numeric = np.setdiff1d(self.varying, list(levels))
        self._orders = np.argsort(points.T[::2], kind="stable")
        self.absorbed = max(levels, key=levels.__getitem__, default=None)
        self._built: dict[tuple, Term] = {}

    def of(self, kind: type, columns: Collection[int], octave: float = 0) -> list[Term]:
        """On the columns' values, and on their scores. An RBF resolves 2^octave half-waves."""
        views = [
            coordinates(columns, v) for v in VIEWS if v == VALUES or {*columns} - {*self._levels}
        ]
        keys = [(kind, at, octave) for at in views if at]
        self._built |= {key: self._build(*key) for key in keys if key not in self._built}
        return [self._built[key] for key in keys]

    def tiers(
        self, fit: Evidence, chosen: list[Term], least: float, seasons: bool
    ) -> Iterator[list[Term]]:
        """The simplest first: polynomial, of one column, of two, and of many."""
        factors = (t for j in self._levels.keys() - {self.absorbed} for t in self.of(Delta, [j]))
        yield [*self.of(Linear, self.numeric), *self.of(Squares, self.numeric), *factors]
        residuals = (fit.residuals * np.sqrt(fit.rows / fit.energy)).astype(np.float32)
        gains, octaves = screens.singles(self._orders, residuals)
        tier = []
        for j in self.numeric:
            at = coordinates([j], VALUES)
            column = self._points[:, at[0]]
            if gains[j] > least:
                jump = Threshold("Z", 1, {}, screens.jump(column, self._orders[j], residuals))
                # A steep tail looks like a fine pattern in the ranks, so a wide kernel competes.
                for octave in dict.fromkeys((octaves[j], 2)):
                    tier += self.of(Rbf, [j], octave)
                tier.append(self._on(at, jump))
            if seasons and (wave := screens.season(column, residuals, max(gains[j], least))):
                tier.append(self._on(at, Periodic("Z", 1, {}, 1.0, wave)))
        yield tier
        # Joint terms cost the square of the columns, so only the likeliest take part.
        columns = np.sort(self.varying[np.argsort(-gains[self.varying])[:MAX_COLUMNS]])
        pairs = screens.pairs(self._orders[columns], residuals, 2 * least)
        yield [term for pair, octave in pairs for term in self.of(Rbf, columns[pair], octave)]
        # An interaction can hide from the residuals' mean, and still show in their size.
        sizes = np.abs(residuals) / (np.abs(residuals).std(axis=0) + FLOOR)
        sized = screens.singles(self._orders[columns], sizes)[0] > least
        used = [j for term in chosen if len(term.columns) <= 2 for j in term.columns]
        active = columns[sized | np.isin(columns, used)]
        tier = [t for part in (active, columns) if len(part) > 1 for t in self.of(Rbf, part, 1)]
        if len(at := coordinates(np.intersect1d(self.numeric, columns), VALUES)) > 2:
            axis = np.linalg.svd(fit.targets.T @ self._points[:, at], full_matrices=False)[2][0]
            tier.append(self._on(at, Rbf("Z", len(at), {}, np.outer(axis, axis) / STEP)))
        yield tier

    def _build(self, kind: type, at: tuple[int, ...], octave: float) -> Term:
        levels = {a: self._levels[i // 2] for a, i in enumerate(at) if i // 2 in self._levels}
        if kind is Rbf:
            return self._on(at, Rbf("Z", len(at), levels, STEP ** (octave - 2.5) / len(at)))
        rank = min(len(at) + sum(levels.values()), MAX_FEATURES)
        return self._on(at, kind("Z", len(at), levels), rank)

    def _on(self, at: tuple[int, ...], kernel: Kernel, *rank: int) -> Term:
        return Term(at, self._points[:, at], kernel, self._seed, *rank)
