"""Choosing the solver and its ranks, so as to meet the tolerance at the least cost."""

import math
from dataclasses import dataclass

import numpy as np

from ckcca.estimator import exact, low_rank
from ckcca.estimator.basis import CHUNK_ROWS, Basis
from ckcca.estimator.kernels import Linear
from ckcca.estimator.problem import Block, Solution, sample_rows
from ckcca.estimator.threads import serial_blas

DEFAULT_TOL = 1e-5
# Where DEFAULT_TOL is too costly, the default is this share of the sampling error 1/√m.
_SAMPLING_SHARE = 0.1
# The default turns to the exact solver up to here, where it takes a few seconds.
_CHEAP_EXACT_ROWS = 6000
# Low rank costs as much as the exact solver at about this many rows per unit of rank.
_BREAK_EVEN = 6
# A mean residual of this many times tol·ε has usually met tol. The error estimate decides.
_RESIDUAL_PER_TOL = 100
_FIRST_RANK = 256
# The default's limits on a block's rank, and on rows·rank² (some tens of seconds).
_DEFAULT_MAX_RANK = 2048
_DEFAULT_MAX_WORK = 2e11
# Below this rows·rank², doubling the rank takes a second or so: the default keeps its first aim.
_CHEAP_WORK = 1e9
_PILOT_ROWS = 16384


@dataclass
class Planner:
    """`tol` is None for the default, which always answers."""

    blocks: list[Block]
    count: int
    tol: float | None
    memory_mb: float
    rng: np.random.Generator
    verbose: bool

    @property
    def _rows(self) -> int:
        return len(self.blocks[0].points)

    @property
    def _exact_mb(self) -> float:
        return exact.bytes_needed(self._rows, len(self.blocks)) / 2**20

    @property
    def _memory_rank(self) -> int:
        """The rank per block at which two threads' moments and chunks fill the memory limit."""
        numbers = self.memory_mb * 2**20 / 8
        width = (math.sqrt((3 * CHUNK_ROWS) ** 2 + 24 * numbers) - 3 * CHUNK_ROWS) / 12
        return max(1, int(width / len(self.blocks)))

    def solve(self, solver: str) -> Solution:
        affordable = self._exact_mb <= self.memory_mb
        if solver == "exact" and not affordable:
            raise ValueError(
                f"solver='exact' needs {self._exact_mb:,.0f} MB for {self._rows:,} rows, over "
                f"max_memory_mb={self.memory_mb:g}. Use solver='auto', or raise max_memory_mb."
            )
        if solver == "auto" and affordable and (self.tol or self._rows <= _CHEAP_EXACT_ROWS):
            solution = self._cheap_low_rank() or self._exact()
        else:
            solution = self._exact() if solver == "exact" else self._low_rank()
        if self.tol and solution.error > self.tol:
            raise self._refusal(solution.error)
        return solution

    def _exact(self) -> Solution:
        return exact.solve(self.blocks, self.count, self.rng, self.verbose)

    def _cheap_low_rank(self) -> Solution | None:
        """The low-rank solution, if it meets the tolerance for less than the exact solver costs."""
        tol, max_rank = self.tol or DEFAULT_TOL, max(self._rows // _BREAK_EVEN, 16)
        bases = [Basis(block, self.rng) for block in self.blocks]
        for share in _RESIDUAL_PER_TOL * tol * np.array([1, 0.1, 0.001]):
            with serial_blas():
                if not all(b.cover(share * b.block.epsilon, max_rank) for b in bases):
                    break
            solution, _, rounding = low_rank.solve(bases, self.count, self.verbose)
            if solution.error <= max(tol, 2 * rounding):
                return solution
        return None

    def _low_rank(self) -> Solution:
        """Raise the ranks until the error estimate passes, or a limit stops them."""
        limit, tol = self._memory_rank, self.tol or DEFAULT_TOL
        if not self.tol:
            by_work = max(_FIRST_RANK, math.isqrt(int(_DEFAULT_MAX_WORK / self._rows)))
            limit = min(limit, _DEFAULT_MAX_RANK, by_work)
        max_rank = min(limit, max(_FIRST_RANK, 2 * self.count))
        bases = [Basis(block, self.rng) for block in self.blocks]
        targets = _RESIDUAL_PER_TOL * tol * np.array([block.epsilon for block in self.blocks])
        with serial_blas():
            covered = [b.cover(target, max_rank) for b, target in zip(bases, targets, strict=True)]
        if self.tol and not all(covered):
            self._refuse_if_hopeless(bases, self.tol)

        while True:
            solution, residuals, rounding = low_rank.solve(bases, self.count, self.verbose)
            ranks = np.array([basis.rank for basis in bases])
            capped = ranks >= max_rank
            if capped.any() and not self.tol and self._rows * max_rank**2 > _CHEAP_WORK:
                tol = max(DEFAULT_TOL, _SAMPLING_SHARE / math.sqrt(self._rows))
            left = residuals.mean(axis=1, dtype=float)
            if solution.error <= max(tol, 2 * rounding):
                # The estimate is blind to rows that no landmark is near. Their residuals are not.
                if (capped | (left <= _RESIDUAL_PER_TOL * tol * self._epsilons)).all():
                    return solution
            else:
                targets = np.minimum(targets, np.maximum(left, 0) * tol / solution.error)
            if capped.any():
                max_rank = min(limit, 2 * max_rank)
            with serial_blas():
                for basis, missed, target in zip(bases, residuals, targets, strict=True):
                    basis.repair(np.arange(self._rows), missed.astype(float), target, max_rank)
            # At the limit, a pass that refines only the blocks below it would gain little.
            stuck = (ranks >= limit).any() and not self.tol
            if stuck or (ranks == [basis.rank for basis in bases]).all():
                return solution

    @property
    def _epsilons(self) -> np.ndarray:
        return np.array([block.epsilon for block in self.blocks])

    def _refuse_if_hopeless(self, bases: list[Basis], tol: float) -> None:
        """Extrapolate a small pilot's error to the largest rank, erring on the hopeful side."""
        if self._memory_rank >= self._rows:
            return
        sample = sample_rows(self._rows, _PILOT_ROWS, self.rng)
        pilots = [Basis(basis.block.take(sample), self.rng) for basis in bases]
        rank, passes = max(basis.rank for basis in bases), []
        for max_rank in (max(rank // 2, 1), rank):
            with serial_blas():
                for pilot in pilots:
                    pilot.cover(_RESIDUAL_PER_TOL * tol * pilot.block.epsilon, max_rank)
            passes.append(low_rank.solve(pilots, self.count, verbose=False))
        before, after = (p.residuals.mean(axis=1, dtype=float) / self._epsilons for p in passes)
        # A kernel of finite rank, such as delta, can drop to zero at any rank.
        decay = np.clip(after.sum() / before.sum(), 0, 1) if before.sum() > 0 else 0
        doublings = math.log2(self._memory_rank / rank)
        hope = passes[1].solution.error * decay ** (3 * doublings) * len(sample) / self._rows
        if hope > tol and not all(_fits(pilot, self._memory_rank) for pilot in pilots):
            raise self._refusal(passes[1].solution.error)

    def _refusal(self, reached: float) -> ValueError:
        return ValueError(
            f"tol={self.tol:g} cannot be met on {self._rows:,} rows within max_memory_mb="
            f"{self.memory_mb:g}: the error reached is about {reached:.1e}. Raise tol or use "
            "tol='auto', lower gamma, raise epsilon, or raise max_memory_mb (the exact solver "
            f"needs {self._exact_mb:,.0f})."
        )


def _fits(basis: Basis, rank: int) -> bool:
    """Whether the block's rank is surely within `rank`, by its columns or its distinct rows."""
    points, kernel, _ = basis.block
    return (
        (type(kernel) is Linear and kernel.columns <= rank) or len(np.unique(points, axis=0)) <= rank
    )
