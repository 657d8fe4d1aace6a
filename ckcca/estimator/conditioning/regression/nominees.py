"""The terms that are worth pricing, given what is still unexplained."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from ckcca.estimator.conditioning.regression import screens
from ckcca.estimator.conditioning.regression.evidence import Evidence
from ckcca.estimator.conditioning.regression.rules import find_rules
from ckcca.estimator.conditioning.regression.terms import (
    FIRST_RANK,
    FLOOR,
    MAX_COLUMNS,
    MAX_FEATURES,
    MAX_RANK,
    STEP,
    Pivots,
    Term,
)
from ckcca.estimator.conditioning.regression.views import SCORES, VALUES, VIEWS, coordinates
from ckcca.operators.kernels import Delta, Kernel, Linear, Periodic, Rbf, Squares, Threshold
from ckcca.operators.moments import Array

# A column with up to this many values may act as a category, even if it holds numbers.
_FEW_VALUES = 12
# The most columns among which rules are sought, and a table of effects.
_RULE_COLUMNS, _TABLE_COLUMNS = 10, 16
# In more columns than this, rows lie too far apart for a kernel with a short bandwidth.
_FINE_COLUMNS = 4
# Two views count as one if their correlation is this near to 1. On m rows of a normal law, chance
# takes up to _BY_CHANCE / m more off it.
_ALIKE, _BY_CHANCE = 0.005, 2


class Nominees:
    """`points` are the `Views` of a sample of Z. Terms are kept for later targets."""

    def __init__(self, points: Array, levels: dict[int, int], pivots: Pivots) -> None:
        self._points, self._levels, self._pivots = points, levels, pivots
        self.varying = np.flatnonzero(np.ptp(points[:, ::2], axis=0))
        self.numeric = np.setdiff1d(self.varying, list(levels))
        self._ranks = screens.Ranks(points[:, ::2])
        self.absorbed = max(levels, key=levels.__getitem__, default=None)
        self._built: dict[tuple, Term] = {}
        # The columns whose two views differ, such as skewed ones.
        self._bent = {int(j) for j in self.numeric if _differ(*points[:, 2 * j : 2 * j + 2].T)}

    @property
    def nbytes(self) -> int:
        """The memory of the terms that are kept."""
        return self._points.nbytes + sum(term.nbytes for term in self._built.values())

    def of(self, kind: type, columns: Collection[int], octave: float = 0) -> list[Term]:
        """Terms of one kind on the columns' values, and on their scores if those differ.

        An RBF term's bandwidth lets it follow about 2^octave half-waves across a column.
        """
        views = [VALUES] if self._bent.isdisjoint(columns) else VIEWS
        return [self._term(kind, coordinates(columns, v), octave) for v in views if len(columns)]

    def smooth(self, columns: Collection[int], octave: float) -> Term:
        """One RBF term. If the scores differ from the values, it starts on the scores."""
        view = VALUES if self._bent.isdisjoint(columns) else SCORES
        return self._term(Rbf, coordinates(columns, view), octave)

    def tiers(
        self, fit: Evidence, chosen: list[Term], least: float, seasons: bool, joined: int
    ) -> Iterator[list[Term]]:
        """Lists of nominees, simplest first: polynomials, then terms of one, two or more columns.

        A screen must show a gain of `least`. A smooth term may join up to `joined` columns.
        """
        factors = (t for j in self._levels.keys() - {self.absorbed} for t in self.of(Delta, [j]))
        yield [*self.of(Linear, self.numeric), *self.of(Squares, self.numeric), *factors]
        residuals = (fit.residuals * np.sqrt(fit.rows / fit.energy)).astype(np.float32)
        gains, octaves = screens.singles(self._ranks, range(len(self._ranks.orders)), residuals)
        tier = self._table(gains, residuals, least)
        for j in self.numeric.tolist():
            at = coordinates([j], VALUES)
            column = self._points[:, at[0]]
            if gains[j] > least:
                jump = Threshold("Z", 1, {}, screens.jump(column, self._ranks.orders[j], residuals))
                # A steep tail looks like a fine pattern in the ranks, so a wide kernel competes.
                for octave in dict.fromkeys((octaves[j], 2)):
                    tier.append(self.smooth([j], octave))
                tier.append(self._on(at, jump))
            if seasons and (wave := screens.season(column, residuals, max(gains[j], least))):
                tier.append(self._on(at, Periodic("Z", 1, {}, 1.0, wave)))
        yield tier
        if joined == 1:
            return
        # Joint terms cost the square of the columns, so only the likeliest take part.
        columns = np.sort(self.varying[np.argsort(-gains[self.varying])[:MAX_COLUMNS]])
        pairs = screens.pairs(self._ranks, columns, residuals, 2 * least)
        yield [self.smooth(pair, octave) for pair, octave in pairs]
        if joined == 2:
            return
        # An interaction can hide from the residuals' mean, and still show in their size.
        sizes = np.abs(residuals) / (np.abs(residuals).std(axis=0) + FLOOR)
        sized = screens.singles(self._ranks, columns, sizes)[0] > least
        used = [j for term in chosen if len(term.columns) <= 2 for j in term.columns]
        active = columns[sized | np.isin(columns, used)]
        tier = [self.smooth(part, 1) for part in (active, columns) if len(part) > 1]
        # Several joint terms in a few columns approach one function, which a fine term may fit.
        joint = [t.columns for t in chosen if len(t.columns) > 1 and t.metric is not None]
        shared = np.intersect1d([j for part in joint for j in part], columns).astype(np.intp)
        if len(joint) > 1 and 1 < len(shared) <= _FINE_COLUMNS:
            tier.append(self.smooth(shared, 3))
        if len(at := coordinates(np.intersect1d(self.numeric, columns), VALUES)) > 2:
            axis = np.linalg.svd(fit.targets.T @ self._points[:, at], full_matrices=False)[2][0]
            key = at, axis.tobytes()
            if key not in self._built:
                self._built[key] = self._on(at, Rbf("Z", len(at), {}, np.outer(axis, axis) / STEP))
            tier.append(self._built[key])
        yield tier

    def rules(self, targets: Array, chosen: list[Term], needed: float, trees: bool) -> Term | None:
        """Rules in the numeric columns that the `chosen` terms use most, if they gain enough.

        With `trees`, rules without slopes compete. On few rows, slopes take up the first steps of
        a tree, and so hide the rest.
        """
        uses = Counter(j for term in chosen for j in term.columns)
        columns = sorted(sorted(self.numeric.tolist(), key=lambda j: -uses[j])[:_RULE_COLUMNS])
        if len(columns) < 2:
            return None
        at, best = coordinates(columns, VALUES), None
        for slopes in [False, True] if trees else [True]:
            # Each slope gains about 1 for each target by chance.
            slopes_cost = slopes * trees * len(at) * targets.shape[1]
            kernel, gain = find_rules(self._points[:, at], targets, needed + slopes_cost, slopes)
            net_gain = gain - slopes_cost - kernel.cost
            if len(kernel.tested) and net_gain > needed:
                best, needed = kernel, net_gain
        return None if best is None else self._on(at, best, MAX_RANK)

    def _table(self, gains: Array, residuals: Array, least: float) -> list[Term]:
        """A term with an effect for each combination of some columns that take few values."""
        few = [int(j) for j in self.varying if self._ranks.distinct[j] <= _FEW_VALUES]
        likeliest = sorted(few, key=lambda j: -gains[j])[:_TABLE_COLUMNS]
        most_cells = min(3 * len(residuals) // 4, MAX_FEATURES // 2)
        columns = screens.cells(self._ranks, likeliest, residuals, least, most_cells)
        key = Delta, coordinates(columns, VALUES), 0
        if columns and key not in self._built:
            self._built[key] = self._on(key[1], Delta("Z", len(columns), {}), most_cells)
        return [self._built[key]] if columns else []

    def _term(self, kind: type, at: tuple[int, ...], octave: float) -> Term:
        if (kind, at, octave) not in self._built:
            self._built[kind, at, octave] = self._build(kind, at, octave)
        return self._built[kind, at, octave]

    def _build(self, kind: type, at: tuple[int, ...], octave: float) -> Term:
        levels = {a: self._levels[i // 2] for a, i in enumerate(at) if i // 2 in self._levels}
        if kind is Rbf:
            term = self._on(at, Rbf("Z", len(at), levels, STEP ** (octave - 2.5) / len(at)))
            if at != (as_values := coordinates(term.columns, VALUES)):
                term.other_view = as_values, self._points[:, as_values]
            return term
        rank = min(len(at) + sum(levels.values()), MAX_FEATURES)
        return self._on(at, kind("Z", len(at), levels), rank)

    def _on(self, at: tuple[int, ...], kernel: Kernel, rank: int = FIRST_RANK) -> Term:
        return Term(at, self._points[:, at], kernel, self._pivots, rank)


def _differ(values: Array, scores: Array) -> bool:
    """Whether a column is further from its normal scores than a sample of a normal law would be."""
    return bool(1 - np.corrcoef(values, scores)[0, 1] > _ALIKE + _BY_CHANCE / len(values))
