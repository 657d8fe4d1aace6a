"""Choosing the solver and its ranks, so as to meet the tolerance at the least cost."""

import math
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ckcca.estimator import exact, low_rank
from ckcca.estimator.basis import CHUNK_ROWS, Basis
from ckcca.estimator.learned import LearnedBlock
from ckcca.estimator.levels import Levels
from ckcca.estimator.problem import Block, Solution, negligible, row_labels, sample_rows
from ckcca.estimator.threads import serial_blas
from ckcca.operators.kernels import Linear
from ckcca.operators.moments import Array

DEFAULT_TOL = 1e-5
# The default turns to the exact solver up to here, where it takes a few seconds.
_CHEAP_EXACT_ROWS = 6000
# Low rank costs as much as the exact solver at about this many rows per unit of rank.
_BREAK_EVEN = 6
# Whatever the error estimate says, a mean residual must be below this many times tol·ε.
_MOST_RESIDUAL = 1500
# In units of ε. A residual nearer to ε can hide a whole component, such as a few shared outliers.
_LOOSEST_TARGET = 0.03
_FIRST_RANK = 256
# In units of rows·(total rank)²: a pass of a fraction of a second, and one of about ten.
_CHEAP_WORK, _DEFAULT_MAX_WORK = 1e10, 4.5e11
_DEFAULT_MAX_RANK = 4096
# The default makes no further pass for a rank that is less than this many times the last.
_WORTHWHILE_GROWTH = 1.2
# Within this factor of the limit, a pass would cost nearly as much as one at it.
_NEAR_LIMIT = 1.5
_PILOT_ROWS = 16384
# The default warns of an error above both this and the sampling error.
_NOTABLE_ERROR = 1e-2


class Planner:
    """`z` removes Z without a basis. `tol` is None for the default, which always answers."""

    def __init__(
        self,
        blocks: list[Block],
        z: Levels | LearnedBlock | None,
        count: int,
        tol: float | None,
        memory_mb: float,
        rng: np.random.Generator,
        verbose: bool,
    ) -> None:
        self._all_blocks, self._count, self._rng, self._verbose = blocks, count, rng, verbose
        self._z, self._learned = z, z if isinstance(z, LearnedBlock) else None
        # Those that need a basis.
        self._blocks = blocks[:2] if z else blocks
        self._strict, self._tol = tol is not None, tol or DEFAULT_TOL
        self._rows = len(blocks[0].points)
        if self._learned:
            # It comes with features of its own, so even the first pass costs about this rank.
            self._tol = self._tol_at(_FIRST_RANK)
        self._epsilons = np.array([block.epsilon for block in self._blocks])
        self._memory_mb = memory_mb
        self._exact_mb = 8 * len(blocks) * self._rows**2 / 2**20
        # The total rank R at which the peak, 6·(R² + R·CHUNK_ROWS) floats, fills the memory.
        width = math.sqrt(CHUNK_ROWS**2 / 4 + memory_mb * 2**20 / 8 / 6) - CHUNK_ROWS / 2
        self._memory_rank = max(6, int(width))

    def solve(self, solver: str) -> Solution:
        affordable = self._exact_mb <= self._memory_mb
        if solver == "exact" and not affordable:
            raise ValueError(
                f"solver='exact' needs {self._exact_mb:,.0f} MB for {self._rows:,} rows, over "
                f"max_memory_mb={self._memory_mb:g}. Use solver='auto', or raise max_memory_mb."
            )
        if solver == "auto" and affordable and (self._strict or self._rows <= _CHEAP_EXACT_ROWS):
            solution = self._cheap_low_rank() or self._exact()
        else:
            solution = self._exact() if solver == "exact" else self._low_rank()
        if self._strict and solution.error > self._tol:
            raise self._refusal(solution.error)
        if not self._strict and solution.error > max(_NOTABLE_ERROR, self._rows**-0.5):
            warnings.warn(
                f"The singular values may be {solution.error:.1g} from exact: the kernels need "
                "more rank than the default spends. Set tol to a number to spend more.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return solution

    def _exact(self) -> Solution:
        return exact.solve(self._all_blocks, self._learned, self._count, self._rng, self._verbose)

    def _pass(self, bases: list[Basis]) -> low_rank.Pass:
        return low_rank.solve(bases, self._count, self._verbose, self._z)

    def _first_targets(self) -> Array:
        """Mean residuals that usually meet the tolerance. Errors average out over many rows."""
        # On few rows nothing averages out, and rank is cheap: aim at the first-order bound.
        few = self._rows <= _FIRST_RANK
        share = (1 / 3 if few else np.clip(math.sqrt(self._rows), 30, 700)) * self._tol
        return min(share, _LOOSEST_TARGET) * self._epsilons

    def _cheap_low_rank(self) -> Solution | None:
        """The low-rank solution, if it meets the tolerance for less than the exact solver costs."""
        max_rank = max(self._rows // _BREAK_EVEN, 16)
        bases = [Basis(block, self._rng) for block in self._blocks]
        for tightening in (1, 0.1, 0.001):
            targets = tightening * self._first_targets()
            with serial_blas():
                # The first block that falls short settles it, so the others are not grown.
                if not all(b.grow_to(t, max_rank) for b, t in zip(bases, targets, strict=True)):
                    break
            solution, *_, rounding = self._pass(bases)
            if solution.error <= max(self._tol, 2 * rounding):
                return solution
        return None

    def _rank_budget(self, first_rank: int) -> int:
        """The most total rank: what memory allows and, by default, what a pass does in seconds."""
        if self._strict:
            return self._memory_rank
        by_work = min(_DEFAULT_MAX_RANK, math.isqrt(int(_DEFAULT_MAX_WORK / self._rows)))
        return min(self._memory_rank, max(by_work, len(self._blocks) * first_rank))

    def _tol_at(self, rank: int) -> float:
        """The default settles for a share of the sampling error where a pass is not cheap."""
        if self._strict or self._rows * rank**2 <= _CHEAP_WORK:
            return self._tol
        return max(self._tol, negligible(self._rows))

    def _low_rank(self) -> Solution:
        """Raise the ranks until the error estimate passes, or a limit stops them."""
        first_rank, blocks = max(_FIRST_RANK, 2 * self._count), len(self._blocks)
        budget, tol = self._rank_budget(first_rank), self._tol
        max_rank = min(budget // blocks, first_rank)
        bases, targets = [Basis(block, self._rng) for block in self._blocks], self._first_targets()
        covered = _cover_all(bases, targets, max_rank)
        if self._strict and not covered and budget < blocks * self._rows:
            self._refuse_if_hopeless(max_rank)

        while True:
            solution, residuals, rank_errors, rounding = self._pass(bases)
            ranks = np.array([basis.rank for basis in bases])
            capped = ranks >= max_rank
            if capped.any():
                tol = max(tol, self._tol_at(ranks.sum()))
            failing = ~capped & self._misses_rows(residuals, tol)
            if solution.error > max(tol, 2 * rounding):
                # What rounding leaves of tol is halved between Z and the other two.
                failing |= rank_errors > (tol - rounding) / 2
                # The error falls about in proportion to the mean residuals.
                left = np.maximum(residuals.mean(axis=1, dtype=float), 0)
                targets = np.minimum(targets, left * tol / solution.error)
            if not failing.any():
                return solution
            # The blocks that need more rank share what the others leave of the budget.
            limit = int((budget - ranks[~failing].sum()) // failing.sum())
            if (failing & capped).any():
                if not self._strict and limit < _WORTHWHILE_GROWTH * max_rank:
                    return solution
                max_rank *= 2
            near_limit = capped.any() and _NEAR_LIMIT * max_rank > limit
            max_rank = limit if near_limit else min(max_rank, limit)
            with serial_blas():
                for i in np.flatnonzero(failing):
                    missed = residuals[i].astype(float)
                    bases[i].repair(np.arange(self._rows), missed, targets[i], max_rank)
            if (ranks == [basis.rank for basis in bases]).all():
                return solution

    def _misses_rows(self, residuals: Array, tol: float) -> np.ndarray:
        """Which blocks leave too many rows far from every landmark, unseen by the estimate."""
        allowed = _MOST_RESIDUAL * tol * self._epsilons
        misses = residuals.mean(axis=1, dtype=float) > allowed
        if len(misses) == 3:
            # However small Z's ε, a row that Z's basis misses is at worst left unconditioned.
            penalty = self._rows * self._epsilons[2]
            unconditioned = np.minimum(residuals[2], penalty).mean(dtype=float) / penalty
            misses[2] &= unconditioned > min(tol, *allowed[:2])
        return misses

    def _refuse_if_hopeless(self, rank: int) -> None:
        """Extrapolate a small pilot's error to the largest rank, erring on the hopeful side."""
        sample = sample_rows(self._rows, _PILOT_ROWS, self._rng)
        pilots, passes = [Basis(block.take(sample), self._rng) for block in self._blocks], []
        for max_rank in (rank // 2, rank):
            _cover_all(pilots, self._first_targets(), max_rank)
            passes.append(low_rank.solve(pilots, self._count, verbose=False))
        # A kernel of finite rank can drop to no error at all, so its decay says nothing.
        endless = [not _has_rank_within(pilot.block, self._memory_rank) for pilot in pilots]
        before, after = (p.residuals.mean(axis=1, dtype=float) / self._epsilons for p in passes)
        if np.dot(before, endless) <= 0 or not endless[after.argmax()]:
            return
        decay = np.clip(np.dot(after, endless) / np.dot(before, endless), 0, 1)
        doublings = math.log2(self._memory_rank / sum(endless) / rank)
        error = passes[1].solution.error
        # Each doubling of the rank is granted three times the pilot's gain in digits, and the
        # error is taken to fall like 1/rows.
        if error * decay ** (3 * doublings) * len(sample) / self._rows > self._tol:
            raise self._refusal(error)

    def _refusal(self, reached: float) -> ValueError:
        return ValueError(
            f"tol={self._tol:g} cannot be met on {self._rows:,} rows within max_memory_mb="
            f"{self._memory_mb:g}: the error reached is about {reached:.1e}. Raise tol or use "
            "tol='auto', lower gamma, raise epsilon, or raise max_memory_mb (the exact solver "
            f"needs {self._exact_mb:,.0f})."
        )


def _cover_all(bases: list[Basis], targets: Array, max_rank: int) -> bool:
    """Grow each towards its target. False if `max_rank` stops any."""
    with serial_blas():
        covered = [b.grow_to(target, max_rank) for b, target in zip(bases, targets, strict=True)]
    return all(covered)


def _has_rank_within(block: Block, rank: int) -> bool:
    """Judged by the block's columns, or by its distinct rows."""
    if type(block.kernel) is Linear and block.kernel.columns <= rank:
        return True
    return bool(row_labels(block.points).max() < rank)
