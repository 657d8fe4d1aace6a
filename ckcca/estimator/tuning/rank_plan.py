"""A first look at a sample, which shapes the kernels and says where the search for ranks starts."""

import math
from typing import Any, NamedTuple

import numpy as np

from ckcca.estimator.conditioning.absent import NoZ
from ckcca.estimator.conditioning.interface import Conditioning
from ckcca.estimator.data.parameters import is_auto
from ckcca.estimator.data.rows import RowIndices
from ckcca.estimator.features.blocks import Block
from ckcca.estimator.tuning.sample import SAMPLE_RANK, TuningSample
from ckcca.estimator.tuning.shaping import shaped

# The first look takes at least this many rows, this many for each column, and this share of all.
_LOOK_ROWS, _ROWS_A_COLUMN, _LOOK_SHARE = 2000, 100, 1 / 250
# If it shows no link, a second look takes all tuning rows, if those are this many times more.
_WORTH_SECOND_LOOK = 1.5
# The share of a kernel that features may miss. A wide kernel's useful ones have little variance.
_RESIDUAL_SHARE = 1e-9
# Features for curves in a few directions, beyond two for each column.
_RANK_FOR_CURVES = 20
# A turned kernel's direction counts if its γ is this share of the largest. At most so many count.
_STRONG_DIRECTION, _MOST_DIRECTIONS = 0.05, 8
# With this many features for each pair, two thirds of them still hold all pairs twice over.
RANK_A_PAIR = 3


class RankPlan(NamedTuple):
    """Where the search on held-out rows starts, and what it may change.

    `clear_link` says that a sample showed a link beyond chance. `independent_rows` is what all
    rows are worth, which is less than their number if they come in groups. Without a Z,
    `rows_that_learned_z` is the number of all rows.
    """

    ranks: list[int]
    free_ranks: bool
    free_epsilons: list[bool]
    clear_link: bool
    groups: RowIndices | None
    independent_rows: float
    rows_that_learned_z: int
    seed: int


def look_at_sample(
    sides: list[Block],
    z: Conditioning,
    free: list[bool],
    rows: RowIndices,
    groups: RowIndices | None,
    seed: int,
) -> tuple[TuningSample, bool]:
    """Some of the `rows`, and whether they show a link. If so, the `free` kernels are shaped."""
    columns = max(side.kernel.columns for side in sides)
    size = max(_LOOK_ROWS, _ROWS_A_COLUMN * columns, int(_LOOK_SHARE * len(sides[0].points)))
    looks = [rows[:size], rows] if len(rows) > _WORTH_SECOND_LOOK * size else [rows[:size]]
    for look in looks:
        sample = TuningSample(sides, look, groups, seed, sample_rank(sides), _RESIDUAL_SHARE)
        sample.condition_on(z)
        if linked := shaped(sample, free, given_z=not isinstance(z, NoZ)):
            return linked, True
    return sample, False


def first_ranks(
    sides: list[Block], rank: Any, count: int, look: TuningSample, clear_link: bool
) -> list[int]:
    """Those that `rank` gives, or for "auto" enough for `count` pairs of a simple link."""
    if not is_auto(rank):
        return np.broadcast_to(rank, 2).tolist()
    least = RANK_A_PAIR * count
    if not clear_link:
        # A link that the sample did not show may need many features before any of them pays.
        least = max(least, SAMPLE_RANK)
    elif look.max_rank > sample_rank(sides):
        # The look had to raise its rank to see the link.
        least = max(least, look.max_rank)
    return [max(_linear_and_curved(side), _cubic_in_its_directions(side), least) for side in sides]


def sample_rank(sides: list[Block]) -> int:
    return min(SAMPLE_RANK, max(map(_linear_and_curved, sides)))


def _linear_and_curved(block: Block) -> int:
    levels = min(sum(block.kernel.levels.values()), SAMPLE_RANK)
    return _RANK_FOR_CURVES + 2 * (block.kernel.columns + levels)


def _cubic_in_its_directions(block: Block) -> int:
    """The number of monomials of degree up to 3 in the directions of a turned kernel.

    A wide kernel's features are about those monomials, lowest degree first. A search that began
    with only some of them could see no gain from its last features, and stop too soon.
    """
    gamma = getattr(block.kernel, "gamma", None)
    if gamma is None or np.ndim(gamma) < 2:
        return 0
    strengths = np.linalg.eigvalsh(gamma)
    directions = int(np.sum(strengths > _STRONG_DIRECTION * strengths[-1]))
    return math.comb(min(directions, _MOST_DIRECTIONS) + 3, 3)
