"""Rules such as "add z₂ where z₀ > 0.3 and z₁ ≤ 1", which smooth kernels can only approach.

They are grown as in Friedman's MARS (1991, Annals of Statistics 19), with steps for its hinges.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.regression.terms import FLOOR
from ckcca.operators.kernels import Kernel
from ckcca.operators.moments import Array

# Thresholds that are tried in each column. The best is then moved to its exact place.
_GRID = 24
# Neighbouring thresholds part the rows much alike, so they count as about this many choices.
_DISTINCT_THRESHOLDS = 8
# With slopes, a condition also chooses which rule it splits, among several from the start.
_MORE_WITH_SLOPES = 4
_MOST_CONDITIONS, _MOST_TARGETS = 32, 4
# A split's gain is divided by how much of it is new. This is added to that, to avoid 0/0.
_LEAST_NEW = 0.5
# Gains that differ by less than this share are tied.
_TIE = 1e-3
# At most one condition is tried for so many rows.
_ROWS_A_CONDITION = 8
# The number of rules whose splits are priced exactly at each step.
_RULES_PRICED = 4
# To decide when to give up, assume that all further conditions gain this many times a recent one.
_PATIENCE = 4
# A condition may pay only with the next, as in a chequerboard. So in a tree, which is cheap to
# grow, this many may fail in a row.
_UNPAID_CONDITIONS = 2


@dataclass(frozen=True)
class Rules(Kernel):
    """The inner product of the rules' values.

    Condition c holds where column `tested[c]` exceeds `thresholds[c]`. `needs` has a row for each
    rule, with 1 where it needs a condition to hold, −1 where to fail, and else 0. There its value
    is that of the column in `slopes`, or 1 for −1.
    """

    tested: np.ndarray
    thresholds: Array
    needs: np.ndarray
    slopes: np.ndarray

    @classmethod
    def without_conditions(cls, columns: int, slopes: bool) -> Rules:
        """A rule for the constant and, with `slopes`, one for each column."""
        values = np.arange(-1, columns if slopes else 0)
        tested, thresholds = np.empty(0, dtype=np.intp), np.empty(0)
        return cls("Z", columns, {}, tested, thresholds, np.empty((len(values), 0)), values)

    @property
    def cost(self) -> float:
        """What choosing all the conditions gains by chance, in log evidence."""
        return len(self.tested) * condition_cost(self.columns, slopes=self.slopes.max() >= 0)

    def __call__(self, a: Array, b: Array) -> Array:
        return self.values(a).T @ self.values(b)

    def diagonal(self, points: Array) -> Array:
        return np.square(self.values(points)).sum(axis=0)

    def values(self, points: Array, ignored: int | None = None) -> Array:
        """Shape (rules, rows). The `ignored` condition counts as met, either way."""
        needs = self.needs.astype(np.float32)
        if ignored is not None:
            needs[:, ignored] = 0
        holds = points.T[self.tested] > self.thresholds[:, None]
        # This sum is greatest where every condition is as the rule needs it.
        met = needs @ holds.astype(np.float32)
        applies = met == np.maximum(needs, 0).sum(axis=1, keepdims=True)
        values = applies.astype(float)
        sloped = np.flatnonzero(self.slopes >= 0)
        values[sloped] *= points.T[self.slopes[sloped]]
        return values

    def split(self, rule: int, column: int, threshold: float) -> Rules:
        """With two more rules: this one where a new condition holds, and where it fails."""
        needs = np.vstack([self.needs, self.needs[[rule, rule]]])
        new_condition = np.append(np.zeros(len(self.needs)), [1, -1])
        return replace(
            self,
            tested=np.append(self.tested, column),
            thresholds=np.append(self.thresholds, threshold),
            needs=np.column_stack([needs, new_condition]),
            slopes=np.append(self.slopes, self.slopes[[rule, rule]]),
        )


class _Fit(NamedTuple):
    """The least-squares fit of some rules."""

    rules: Rules
    values: Array
    coefficients: np.ndarray
    residuals: Array

    @classmethod
    def of(cls, rules: Rules, points: Array, targets: Array) -> _Fit:
        values = rules.values(points)
        gram = values @ values.T
        # The two halves of a rule sum to it, so the equations need a little ridge.
        gram.flat[:: len(gram) + 1] += FLOOR * (gram.diagonal() + 1)
        coefficients = np.linalg.solve(gram, values @ targets)
        return cls(rules, values, coefficients, targets - values.T @ coefficients)

    @property
    def log_likelihood(self) -> float:
        """For targets of variance 1, against their mean alone."""
        left = np.square(self.residuals).mean(axis=0) + FLOOR
        return float(-len(self.residuals) * np.log(left).sum() / 2)


def condition_cost(columns: int, slopes: bool = False) -> float:
    """What choosing a condition gains by chance, in log evidence: the log of the choices."""
    return float(np.log(_DISTINCT_THRESHOLDS * columns * (_MORE_WITH_SLOPES if slopes else 1)))


class Grown(NamedTuple):
    """`gain` is the rules' log likelihood, against the targets' means alone."""

    rules: Rules
    gain: float


def find_rules(points: Array, targets: Array, needed: float = 0.0, slopes: bool = True) -> Grown:
    """Add one condition at a time, and keep as many as pay best.

    Without `slopes`, each rule adds a constant, as the leaf of a tree does. The search is given up
    once it seems unable to gain what is `needed`, net of the cost of its conditions.
    """
    rows, columns = points.shape
    share = min(_MOST_TARGETS / targets.shape[1], 1)
    targets = targets[:, :_MOST_TARGETS] / (targets[:, :_MOST_TARGETS].std(axis=0) + FLOOR)
    grid = np.quantile(points, np.arange(1, _GRID + 1) / (_GRID + 1), axis=0).T
    above = (points[:, :, None] > grid).reshape(rows, -1).astype(np.float32)
    best = fit = _Fit.of(Rules.without_conditions(columns, slopes), points, targets)
    by_chance = condition_cost(columns, slopes) + targets.shape[1]
    # The gain of each condition, and the net gain of those that came after `best`.
    gains, since_best = [], 0.0
    for count in range(min(_MOST_CONDITIONS, rows // _ROWS_A_CONDITION)):
        at_root = not slopes and not count
        rule, column, place = _best_root(fit, above) if at_root else _best_split(fit, above)
        split = fit.rules.split(rule, column, grid[column, place])
        # A condition that was placed before the new one was known may be a little off too.
        to_move = [count, *np.flatnonzero(fit.rules.needs[rule])]
        larger = _with_best_thresholds(_Fit.of(split, points, targets), to_move, points, targets)
        gains.append(larger.log_likelihood - fit.log_likelihood)
        since_best += gains[-1] - by_chance * _local_noise(fit, larger)
        fit = larger
        if since_best > 0:
            best, since_best = fit, 0.0
        elif len(gains) - len(best.rules.tested) > (0 if slopes else _UNPAID_CONDITIONS):
            break
        hoped = (fit.log_likelihood + _PATIENCE * max(gains[-2:])) / share
        if len(gains) > 1 and hoped - len(gains) * condition_cost(columns, slopes) < needed:
            return Grown(best.rules, best.log_likelihood / share)
    best = _with_best_thresholds(best, range(len(best.rules.tested)), points, targets)
    return Grown(best.rules, best.log_likelihood / share)


def _local_noise(before: _Fit, after: _Fit) -> float:
    """The noise variance on the rows that a split changes, over that on all rows, and at least 1.

    A split can fit a few noisy rows by chance, so it must gain more where the noise is large.
    """
    change = np.square(before.residuals - after.residuals).sum(axis=1)
    shares = change / (change.sum() + FLOOR)
    # Each bounds a row's noise from above: its residual before, and that after if it is left out.
    left_out = after.residuals / (1 + FLOOR - shares[:, None])
    local = min((shares @ part**2).sum() for part in (before.residuals, left_out))
    return max(float(local / (np.square(after.residuals).mean(axis=0).sum() + FLOOR)), 1.0)


def _best_split(fit: _Fit, above: np.ndarray) -> tuple[int, int, int]:
    """The rule, column and place on the grid at which a split explains most of the residuals."""
    variances, axes = np.linalg.eigh(fit.values @ fit.values.T)
    kept = variances > FLOOR**1.5 * variances[-1]
    orthonormal = (axes[:, kept] / np.sqrt(variances[kept])).T @ fit.values
    residuals = fit.residuals.T / (fit.residuals.std(axis=0)[:, None] + FLOOR)
    others = np.vstack([residuals, orthonormal]).astype(np.float32)
    gains = np.zeros((len(fit.values), above.shape[1]))
    all_values = fit.values.astype(np.float32)
    for rule in _promising_rules(all_values, others[: len(residuals)], above):
        rows = np.flatnonzero(all_values[rule])
        values, sides = all_values[rule, rows], above.take(rows, axis=0)
        # A split's upper half is the rule's values times a column of `sides`.
        products = np.square((others.take(rows, axis=1) * values) @ sides)
        explained, known = products[: len(residuals)], products[len(residuals) :]
        # Only the part of a half that the present rules do not span is new.
        new = np.maximum(values**2 @ sides - known.sum(axis=0), 0)
        gains[rule] = explained.sum(axis=0) / (new + _LEAST_NEW)
    # Splits that part the rows alike tie. The first is taken, whatever rounding says.
    best = np.argmax(gains > (1 - _TIE) * gains.max())
    best_rule, candidate = divmod(int(best), gains.shape[1])
    return best_rule, *divmod(candidate, _GRID)


def _best_root(fit: _Fit, above: np.ndarray) -> tuple[int, int, int]:
    """Like `_best_split`, the first split of the best tree of depth two.

    A root whose two branches have the same mean gains nothing by itself.
    """
    gains = np.zeros(above.shape[1])
    for branch in (above, 1 - above):
        # Entry (c, d) is for the rows in this branch of split c, above and below split d.
        upper_rows = branch.T @ above
        lower_rows = branch.sum(axis=0)[:, None] - upper_rows
        explained = np.zeros(upper_rows.shape)
        for target in fit.residuals.T:
            weighted = branch.T * target
            upper = weighted @ above
            lower = weighted.sum(axis=1, keepdims=True) - upper
            explained += upper**2 / (upper_rows + _LEAST_NEW) + lower**2 / (lower_rows + _LEAST_NEW)
        gains += explained.max(axis=1)
    best = np.argmax(gains >= (1 - _TIE) * gains.max())
    return 0, *divmod(int(best), _GRID)


def _promising_rules(values: np.ndarray, residuals: np.ndarray, above: np.ndarray) -> np.ndarray:
    """The few rules whose best split would gain most if there were no other rules."""
    explained = sum(np.square((values * target) @ above) for target in residuals)
    squares = np.square(values)
    whole, upper = squares.sum(axis=1, keepdims=True), squares @ above
    new = np.maximum(upper * (whole - upper), 0) / (whole + FLOOR)
    gains = (explained / (new + _LEAST_NEW)).max(axis=1)
    # Rules that tie with the last one are taken too, whatever rounding says.
    last = np.sort(gains)[-_RULES_PRICED:][0]
    return np.flatnonzero(gains >= (1 - _TIE) * last)


def _with_best_thresholds(
    fit: _Fit, conditions: Iterable[int], points: Array, targets: Array
) -> _Fit:
    """Move each condition in turn to where the squared error is least, and then fit again."""
    rules, residuals = fit.rules, fit.residuals
    for condition in conditions:
        column = points[:, rules.tested[condition]]
        affected = np.flatnonzero(rules.needs[:, condition])
        own = replace(rules, needs=rules.needs[affected], slopes=rules.slopes[affected])
        signed = fit.coefficients[affected] * own.needs[:, [condition]]
        # What the fit gains at each row if the condition holds there, against if it fails.
        step = own.values(points, ignored=condition).T @ signed
        if_failing = residuals + step * (column > rules.thresholds[condition])[:, None]
        saving = (if_failing**2 - (if_failing - step) ** 2).sum(axis=1)
        # Rows that the condition does not affect must not decide where in a gap it lies.
        rows = np.flatnonzero(step.any(axis=1))
        rows = rows[np.argsort(column[rows])]
        gaps = np.flatnonzero(np.diff(column[rows]) > 0)
        if len(gaps):
            gap = gaps[np.argmin(np.cumsum(saving[rows])[gaps])]
            thresholds = rules.thresholds.copy()
            thresholds[condition] = column[rows[gap : gap + 2]].mean()
            rules = replace(rules, thresholds=thresholds)
            residuals = if_failing - step * (column > thresholds[condition])[:, None]
    return _Fit.of(rules, points, targets)
