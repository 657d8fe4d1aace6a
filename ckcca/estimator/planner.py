"""Choosing the solver and its ranks, so as to meet the tolerance at the least cost."""

import math

import numpy as np

from ckcca.estimator import exact, low_rank
from ckcca.estimator.basis import CHUNK_ROWS, Basis
from ckcca.estimator.kernels import Linear
from ckcca.estimator.problem import Block, Solution, sample_rows
from ckcca.estimator.threads import serial_blas
from ckcca.operators.moments import Array

DEFAULT_TOL = 1e-5
# Where DEFAULT_TOL is too costly, the default is this share of the sampling error 1/√m.
_SAMPLING_SHARE = 0.1
# The default turns to the exact solver up to here, where it takes a few seconds.
_CHEAP_EXACT_ROWS = 6000
# Low rank costs as much as the exact solver at about this many rows per unit of rank.
_BREAK_EVEN = 6
# The error estimate is blind to rows that no landmark is near, so whatever it says, the mean
# residual must be below this many times tol·ε.
_MOST_RESIDUAL = 1500
_FIRST_RANK = 256
# In units of rows·rank²: a pass of about a second, and one of some tens of seconds.
_CHEAP_WORK, _DEFAULT_MAX_WORK = 1e9, 2e11
_DEFAULT_MAX_RANK = 2048
_PILOT_ROWS = 16384


class Planner:
    """`tol` is None for the default, which always answers."""

    def __init__(
        self,
        blocks: list[Block],
        count: int,
        tol: float | None,
        memory_mb: float,
        rng: np.random.Generator,
        verbose: bool,
    ) -> None:
        self._blocks, self._count, self._rng, self._verbose = blocks, count, rng, verbose
        self._strict, self._tol = tol is not None, tol or DEFAULT_TOL
        self._rows = len(blocks[0].points)
        self._epsilons = np.array([block.epsilon for block in blocks])
        self._memory_mb = memory_mb
        self._exact_mb = 8 * len(blocks) * self._rows**2 / 2**20
        # At a total rank R, the peak is about 6 matrices of R × R and 6 of R × CHUNK_ROWS.
        width = math.sqrt(CHUNK_ROWS**2 / 4 + memory_mb * 2**20 / 8 / 6) - CHUNK_ROWS / 2
        self._memory_rank = max(2, int(width / len(blocks)))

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
        return solution

    def _exact(self) -> Solution:
        return exact.solve(self._blocks, self._count, self._rng, self._verbose)

    def _first_targets(self) -> Array:
        """Mean residuals that usually meet the tolerance. Errors average out over many rows."""
        return np.clip(math.sqrt(self._rows) * 1.5, 50, 700) * self._tol * self._epsilons

    def _cheap_low_rank(self) -> Solution | None:
        """The low-rank solution, if it meets the tolerance for less than the exact solver costs."""
        max_rank = max(self._rows // _BREAK_EVEN, 16)
        bases = [Basis(block, self._rng) for block in self._blocks]
        for tightening in (1, 0.1, 0.001):
            targets = tightening * self._first_targets()
            with serial_blas():
                if not all(b.cover(t, max_rank) for b, t in zip(bases, targets, strict=True)):
                    break
            solution, _, rounding = low_rank.solve(bases, self._count, self._verbose)
            if solution.error <= max(self._tol, 2 * rounding):
                return solution
        return None

    def _low_rank(self) -> Solution:
        """Raise the ranks until the error estimate passes, or a limit stops them."""
        limit, tol = self._memory_rank, self._tol
        if not self._strict:
            by_work = max(_FIRST_RANK, math.isqrt(int(_DEFAULT_MAX_WORK / self._rows)))
            limit = min(limit, max(min(_DEFAULT_MAX_RANK, by_work), 2 * self._count))
        max_rank = min(limit, max(_FIRST_RANK, 2 * self._count))
        bases, targets = [Basis(block, self._rng) for block in self._blocks], self._first_targets()
        with serial_blas():
            covered = [b.cover(target, max_rank) for b, target in zip(bases, targets, strict=True)]
        if self._strict and not all(covered) and limit < self._rows:
            self._refuse_if_hopeless(max_rank)

        while True:
            solution, residuals, rounding = low_rank.solve(bases, self._count, self._verbose)
            ranks = np.array([basis.rank for basis in bases])
            capped = ranks >= max_rank
            if not self._strict and capped.any() and self._rows * max_rank**2 > _CHEAP_WORK:
                tol = max(tol, _SAMPLING_SHARE / math.sqrt(self._rows))
            left = np.maximum(residuals.mean(axis=1, dtype=float), 0)
            if solution.error > max(tol, 2 * rounding):
                targets = np.minimum(targets, left * tol / solution.error)
            elif (capped | (left <= _MOST_RESIDUAL * tol * self._epsilons)).all():
                return solution
            if not self._strict and (ranks >= limit).any():
                return solution
            max_rank = min(limit, 2 * max_rank) if capped.any() else max_rank
            with serial_blas():
                for basis, missed, target in zip(bases, residuals, targets, strict=True):
                    basis.repair(np.arange(self._rows), missed.astype(float), target, max_rank)
            if (ranks == [basis.rank for basis in bases]).all():
                return solution

    def _refuse_if_hopeless(self, rank: int) -> None:
        """Extrapolate a small pilot's error to the largest rank, erring on the hopeful side."""
        sample = sample_rows(self._rows, _PILOT_ROWS, self._rng)
        pilots, passes = [Basis(block.take(sample), self._rng) for block in self._blocks], []
        for max_rank in (rank // 2, rank):
            with serial_blas():
                for pilot, target in zip(pilots, self._first_targets(), strict=True):
                    pilot.cover(target, max_rank)
            passes.append(low_rank.solve(pilots, self._count, verbose=False))
        # A kernel of finite rank can drop to no error at all, so its decay says nothing.
        endless = [not _has_rank_within(pilot.block, self._memory_rank) for pilot in pilots]
        before, after = (p.residuals.mean(axis=1, dtype=float) / self._epsilons for p in passes)
        if np.dot(before, endless) <= 0 or not endless[after.argmax()]:
            return
        decay = np.clip(np.dot(after, endless) / np.dot(before, endless), 0, 1)
        doublings, error = math.log2(self._memory_rank / rank), passes[1].solution.error
        if error * decay ** (3 * doublings) * len(sample) / self._rows > self._tol:
            raise self._refusal(error)

    def _refusal(self, reached: float) -> ValueError:
        return ValueError(
            f"tol={self._tol:g} cannot be met on {self._rows:,} rows within max_memory_mb="
            f"{self._memory_mb:g}: the error reached is about {reached:.1e}. Raise tol or use "
            "tol='auto', lower gamma, raise epsilon, or raise max_memory_mb (the exact solver "
            f"needs {self._exact_mb:,.0f})."
        )


def _has_rank_within(block: Block, rank: int) -> bool:
    """Judged by the block's columns, or by its distinct rows."""
    if type(block.kernel) is Linear and block.kernel.columns <= rank:
        return True
    return len(np.unique(block.points, axis=0)) <= rank
