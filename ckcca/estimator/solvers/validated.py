"""The default on many rows: the ranks and the ε that do best on held-out rows.

A *pass* reads the rows once, and gathers the moments of two halves of them. That costs no more than
the moments of all rows. The pairs that one half gives can then be tried on the other half, for any
ε and any smaller rank, without reading the rows again. Each such trial gets a score, its *merit*,
which is about the sum of the squared held-out correlations (`CrossCheck.merit`).
"""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ckcca.estimator.data.rows import RowIndices, sample_rows
from ckcca.estimator.features.basis import Basis, leading_features
from ckcca.estimator.solvers import low_rank
from ckcca.estimator.solvers.solution import Solution
from ckcca.estimator.solvers.task import Task
from ckcca.estimator.threads import serial_blas
from ckcca.estimator.tuning.epsilons import ladder
from ckcca.estimator.tuning.held_out import CrossCheck, cross_check
from ckcca.estimator.tuning.rank_plan import RANK_A_PAIR, RankPlan
from ckcca.operators.moments import Array

# Landmarks are chosen from a random pool of rows. The pool has at least this many rows.
_LEAST_POOL = 1024
# The pool has at least this many rows for each landmark.
_ROWS_A_LANDMARK = 4
# The pool holds at least this share of all rows.
_POOL_SHARE = 1 / 100
# A basis stops growing once it misses less than this share of k(x, x): the rest is rounding.
_USED_UP = 1e-11
# If ε is fixed, a basis also stops once it misses less than this share of ε, which hides the rest.
_RESOLUTION = 1e-3
# The search for the ranks uses at least this share of the rows.
_SEARCH_SHARE = 1 / 16
# That search uses at least this many rows, if there are so many.
_SEARCH_ROWS = 20_000
# Below this rank a pass gets no cheaper, since reading the rows takes most of it.
_LEAST_RANK = 16
# A smaller rank suffices if it lowers the merit by at most this many standard errors.
_WORTH_RANK = 1.0
# An ε counts as good if its merit is within this many standard errors of the best.
_WORTH_EPSILON = 0.25
# A bias in the singular values is harmless below this share of the sampling error.
_HARMLESS_BIAS = 1 / 2
# On m independent rows without any link, the merit seldom exceeds this number divided by m.
_CHANCE_MERIT = 10
# A correlation that rests on this few rows counts for nothing.
_TOO_FEW_ROWS = 10
# A row is *far* if the features approximate its kernel badly. A pair can correlate by chance on a
# few such rows alone. So the farthest in X, and in Y, are checked: this many times too few.
_FAR_FACTOR = 6


def solve(task: Task, plan: RankPlan) -> tuple[Solution, list[Basis]]:
    """The solution, and the bases of X and Y, whose blocks hold the ε that was chosen."""
    halves = _halves(task.rows, plan.groups, np.random.default_rng(plan.seed))
    share = max(_SEARCH_SHARE, _SEARCH_ROWS / task.rows)
    if not plan.free_ranks:
        last = _SplitPass(task, plan, _bases(task, plan.ranks, plan.seed), halves)
    # A search on more than half of the rows would save less than the pass that must follow it.
    elif share > 1 / 2:
        last = _search_ranks(task, plan, halves)
    else:
        searched = _search_ranks(task, plan, [_thinned(half, share, plan) for half in halves])
        ranks = [searched.least_rank(side) for side in range(2)]
        last = _SplitPass(task, plan, _bases(task, ranks, plan.seed), halves)
    return last.solution(), last.bases


class _SplitPass:
    """The moments of two `halves` of some rows, and the merit of each candidate for ε."""

    def __init__(
        self, task: Task, plan: RankPlan, bases: list[Basis], halves: list[RowIndices]
    ) -> None:
        self._task, self._plan, self.bases = task, plan, bases
        self._independent_rows = plan.independent_rows * sum(map(len, halves)) / task.rows
        # Z is not removed from rows of a kind that its regression hardly saw while it was learned.
        # So given Z, a pair must also rest on enough of the rows that it was learned on.
        self._too_few = _TOO_FEW_ROWS * max(1, len(halves[0]) / plan.rows_that_learned_z)
        streams = [low_rank.stream(bases, task.z, task.verbose, rows) for rows in halves]
        (first, second), kernel_errors = zip(*streams, strict=True)
        with serial_blas():
            self._halves = [
                task.z.take(rows).low_rank(streamed).covariances
                for rows, streamed in zip(halves, (first, second), strict=True)
            ]
            first.moments.merge(second.moments)
            self._whole = first._replace(level_sums=first.level_sums + second.level_sums)
            # For X and for Y, the part of each row's k(x, x) that the features miss.
            self._kernel_errors = np.hstack(kernel_errors)
            self._epsilons = self._candidates()
            self._far = self._far_features(np.concatenate(halves))
            self._checks = self._checks_at([basis.rank for basis in bases], self._epsilons)
        self._merits = np.array([check.merit for check in self._checks])
        # The first term is the standard error of a sum of squared correlations. The second is
        # about the sum that chance gives without any link.
        self._merit_error = (
            2 * math.sqrt(max(self._merits.max(), 0) / self._independent_rows)
            + _CHANCE_MERIT / self._independent_rows
        )

    def _far_features(self, rows: RowIndices) -> list[Array]:
        """For X and for Y, the centred features of the farthest rows and of the landmarks."""
        count = min(round(_FAR_FACTOR * self._too_few), len(rows))
        missed = rows[np.argpartition(self._kernel_errors, -count)[:, -count:]]
        far = np.unique(np.concatenate([*missed, *(basis.support for basis in self.bases)]))
        return [
            basis.features(basis.block.points[far]).T - mean
            for basis, mean in zip(self.bases, self._means, strict=False)
        ]

    @property
    def _means(self) -> list[Array]:
        return np.split(self._whole.moments.mean, np.cumsum([basis.rank for basis in self.bases]))

    def _checks_at(self, ranks: list[int], epsilons: Array) -> list[CrossCheck]:
        """A held-out trial of each row of `epsilons`, on the first `ranks` features of X and Y."""
        halves = [leading_features(half, *ranks) for half in self._halves]
        far_x, far_y = (far[:, :rank] for far, rank in zip(self._far, ranks, strict=True))
        rows = self._whole.moments.count / 2
        checks = cross_check(halves, epsilons, self._task.count)
        return [check.discounted(far_x, far_y, rows, self._too_few) for check in checks]

    def _candidates(self) -> Array:
        """The values of ε to try, as rows (ε_X, ε_Y) with the largest first."""
        moments, free, columns = self._whole.moments, self._plan.free_epsilons, []
        for i, covariance in enumerate(moments.covariances()[:2]):
            variance = np.trace(covariance) + max(self._kernel_errors[i].mean(dtype=float), 0)
            # This is the mean of k(x, x).
            size = variance + self._means[i] @ self._means[i]
            rungs = ladder(variance, size, self._independent_rows)
            columns.append(np.where(free[i], rungs, self._task.sides[i].epsilon))
        candidates = np.transpose(columns)
        return candidates if any(free) else candidates[:1]

    def suffices(self, side: int, rank: int) -> bool:
        """Whether the side's first `rank` features do about as well as all of them."""
        ranks = [basis.rank for basis in self.bases]
        ranks[side] = rank
        with serial_blas():
            (check,) = self._checks_at(ranks, self._epsilons[[self._merits.argmax()]])
        return bool(check.merit >= self._merits.max() - _WORTH_RANK * self._merit_error)

    def least_rank(self, side: int) -> int:
        """The side's rank, cut by a third for as long as that suffices.

        Without a clear link it is not cut, since these rows may be too few to show what is needed.
        """
        rank, least = self.bases[side].rank, max(_LEAST_RANK, RANK_A_PAIR * self._task.count)
        while self._plan.clear_link and rank > least:
            smaller = max(least, 2 * rank // 3)
            if not self.suffices(side, smaller):
                break
            rank = smaller
        return rank

    def solution(self) -> Solution:
        """Solve on all rows, at one of the ε that are about as good as the best.

        Many ε give the same functions, but a large one understates their correlation and a small
        one overstates it. So we take the ε whose singular values come nearest to the held-out
        correlations. If several are well within the sampling error, the largest wins.
        """
        good = self._merits >= self._merits.max() - _WORTH_EPSILON * self._merit_error
        biases = np.array([check.bias for check in self._checks])
        biases = np.maximum(biases, _HARMLESS_BIAS * self._independent_rows**-0.5)
        best = np.where(good, biases, np.inf).argmin()
        for basis, epsilon in zip(self.bases, self._epsilons[best], strict=True):
            basis.block = basis.block._replace(epsilon=float(epsilon))
        task = self._task
        return low_rank.analyse(self._whole, task.z, self._kernel_errors, task.count).solution


def _search_ranks(task: Task, plan: RankPlan, halves: list[RowIndices]) -> _SplitPass:
    """Double each rank for as long as the first two thirds of its features do not suffice."""
    ranks = np.minimum(plan.ranks, task.default_rank // 2)
    resolution = 0 if any(plan.free_epsilons) else _RESOLUTION
    while True:
        last = _SplitPass(task, plan, _bases(task, list(ranks), plan.seed, resolution), halves)
        # A basis that stopped below its rank has used up its kernel, and cannot be short.
        short = [
            basis.rank == rank and not last.suffices(side, 2 * rank // 3)
            for side, (basis, rank) in enumerate(zip(last.bases, ranks, strict=True))
        ]
        if not any(short):
            return last
        ranks = np.where(short, 2 * ranks, ranks)
        if ranks.sum() > task.default_rank:
            warnings.warn(
                "The pairs were still improving at the largest rank that the default spends. "
                "Set rank to a number above rank_ to spend more.",
                ConvergenceWarning,
                stacklevel=4,
            )
            return last


def _bases(task: Task, ranks: list[int], seed: int, resolution: float = 0.0) -> list[Basis]:
    """The features of X and of Y, at these ranks.

    A basis stops short of its rank once it misses less than `resolution` times its ε. Each starts
    afresh from the seed, so a fit that is given the ranks repeats the one that chose them.
    """
    bases = []
    for side, rank in zip(task.sides, ranks, strict=True):
        rng = np.random.default_rng(seed)
        pool_rows = max(_LEAST_POOL, _ROWS_A_LANDMARK * rank, int(_POOL_SHARE * task.rows))
        pool = sample_rows(task.rows, pool_rows, rng)
        size = np.abs(side.kernel.diagonal(side.points[pool])).mean()
        bases.append(Basis(side, rng))
        with serial_blas():
            bases[-1].grow(pool, max(_USED_UP * size, resolution * side.epsilon), rank)
    return bases


def _halves(rows: int, groups: RowIndices | None, rng: np.random.Generator) -> list[RowIndices]:
    """Two random halves of the rows. All rows of a group go into the same half."""
    first = rng.random(rows if groups is None else groups.max() + 1) < 1 / 2
    # Neither half may be empty, however few the groups.
    first[:2] = True, False
    first = first if groups is None else first[groups]
    return [np.flatnonzero(first), np.flatnonzero(~first)]


def _thinned(rows: RowIndices, share: float, plan: RankPlan) -> RowIndices:
    """A random `share` of the rows."""
    rng = np.random.default_rng(plan.seed)
    return np.sort(rows[sample_rows(len(rows), math.ceil(share * len(rows)), rng)])
