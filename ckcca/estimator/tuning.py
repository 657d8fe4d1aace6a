"""Choosing ε for each block, and the kernel on Z, on a sample of the rows."""

from collections.abc import Iterator

import numpy as np

from ckcca.estimator.learned import LearnedBlock, LearnedKernel
from ckcca.estimator.problem import Block, RowIndices
from ckcca.estimator.regression.learning import MOST_TARGETS, as_numbers, locate
from ckcca.estimator.regression.ridge import Ridge, design_effect
from ckcca.estimator.regression.search import Search
from ckcca.estimator.regression.terms import FLOOR
from ckcca.estimator.sample import TuningSample
from ckcca.operators.lepski import MARGIN, least_risk, squared_distances
from ckcca.operators.moments import Array

# ε_X and ε_Y are this many times the block's variance in feature space, times m^-θ.
_SCALE, _THETAS = 3, np.linspace(1 / 2, 1, 25)
# Further below that of θ = ½, ε would cost rank to remove a bias far below the sampling error.
_MOST_FALL = 64
# The paper's formula has a bias of first order in the shrinkage of its regression on Z.
_UNDERSMOOTHING = 0.1


def learn_z(
    blocks: list[Block], z: Block, sample: TuningSample, groups: RowIndices | None, seed: int
) -> LearnedBlock:
    """A kernel on Z for X and one for Y, with the ε that their marginal likelihoods imply."""
    search = Search(z.points, z.kernel.levels, groups, sample.rows, seed)
    designs, rows, scale = [], len(z.points), FLOOR
    for block, targets in zip(blocks, _targets(sample), strict=True):
        columns, choice = locate(search, as_numbers(block.points, block.kernel.levels, sample.rows))
        # Each level needs its own rows. Else the index, which is refitted, needs only a share.
        fitted = slice(None) if choice.level_weight else search.wide
        index = Ridge(search.design(choice), z.points[fitted]).fit(columns[fitted])
        designs.append(search.design(choice := search.run(targets, index)))
        scale = max(scale, choice.variance)
    kernel = LearnedKernel(
        (designs[0], designs[1]), scale, (z.kernel.columns, set(z.kernel.levels))
    )
    return LearnedBlock(z.points, kernel, 1 / (rows * scale))


def with_z_epsilon(z: Block, sample: TuningSample) -> Block:
    """For a given kernel. The penalty m·ε, like a prior, does not depend on the rows."""
    penalty = _UNDERSMOOTHING / sample.smoother(z).best_weight(np.hstack(_targets(sample)))
    return z._replace(epsilon=penalty / len(z.points))


def with_epsilons(blocks: list[Block], free: list[bool], sample: TuningSample) -> list[Block]:
    """The paper's schedule, with θ chosen in the manner of Goldenshluger and Lepski.

    Each candidate is charged its noise on all rows, and the most by which a smaller ε moves the
    sample's operator beyond the noise of that move. Both are in the Hilbert–Schmidt norm.
    """
    (x, y), (left_x, left_y) = sample.sides, sample.residuals
    drawn, rows = len(sample.rows), len(blocks[0].points)
    redundancy = max(design_effect(side.scores, sample.groups) for side in (x, y))
    # A row has more companions in its group among all rows than in the sample.
    worth, all_worth = drawn / redundancy, rows / (1 + (redundancy - 1) * rows / drawn)

    def ridges(count: float) -> Iterator[Array]:
        for side, block, is_free in zip((x, y), blocks, free, strict=True):
            decay = np.maximum(count**-_THETAS, count**-0.5 / _MOST_FALL)
            schedule = _SCALE * side.total_variance * decay
            yield np.where(is_free, schedule, block.epsilon)

    roots = [(s.variances + r[:, None]) ** -0.5 for s, r in zip((x, y), ridges(worth), strict=True)]
    for_x, for_y = (root[:, None] * root for root in roots)
    noise = (y.scores**2).T @ x.scores**2 / drawn / worth
    # Entry (i, j) is the inner product of the operators at two candidates, less its noise.
    excess = (for_y @ ((left_y.T @ left_x / drawn) ** 2 - MARGIN * noise) * for_x).sum(axis=2)
    own = (roots[1] ** 2 @ noise * roots[0] ** 2).sum(axis=1) * worth / all_worth
    best = least_risk(squared_distances(excess), own)
    chosen = zip(blocks, ridges(all_worth), strict=True)
    return [block._replace(epsilon=float(ridge[best])) for block, ridge in chosen]


def _targets(sample: TuningSample) -> list[Array]:
    """The leading features that some candidate ε would let through."""
    sides = ((s.scores, s.variances * len(sample.rows) > s.total_variance) for s in sample.sides)
    return [scores[:, kept][:, :MOST_TARGETS] for scores, kept in sides]
