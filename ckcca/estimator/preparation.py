"""From the user's tables and parameters to the problem that a solver is given."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ckcca.estimator.conditioning.absent import NoZ
from ckcca.estimator.conditioning.fixed_kernel import FixedKernel, with_given_kernel
from ckcca.estimator.conditioning.interface import Conditioning
from ckcca.estimator.conditioning.learned import LearnedKernel, LearnedZ
from ckcca.estimator.conditioning.regression.learning import tuning_sample
from ckcca.estimator.data.encoding import Encoder
from ckcca.estimator.data.parameters import (
    check_kernel,
    is_auto,
    make_epsilon,
    make_kernel,
    per_block,
    standardizes,
)
from ckcca.estimator.data.reading import BLOCKS, Columns
from ckcca.estimator.data.rows import RowIndices
from ckcca.estimator.features.blocks import Block
from ckcca.estimator.tuning.bandwidths import with_automatic_gamma
from ckcca.estimator.tuning.epsilons import with_epsilons, with_z_epsilon
from ckcca.estimator.tuning.rank_plan import RankPlan, first_ranks, look_at_sample, sample_rank
from ckcca.estimator.tuning.relearning import look_and_relearn
from ckcca.estimator.tuning.sample import SAMPLE_RANK, TuningSample
from ckcca.estimator.tuning.z_kernel import ZLearner
from ckcca.operators.kernels import DistanceKernel, Rbf
from ckcca.operators.moments import Array

# The most rows, and the most values of the tables, that a fit keeps for its partial correlations.
_KEPT_ROWS, _KEPT_VALUES = 100_000, 2**20
# Up to here the exact solution costs little, and half of the rows are too few to judge a fit.
_FULL_RANK_ROWS = 1000


class Prepared(NamedTuple):
    """`sides` are X and Y. `z_points` is None without a Z that varies.

    The `kept` rows stay with the fit, for its partial correlations. With a `plan`, the
    ranks and the ε of X and Y are still to be chosen on held-out rows.
    """

    encoders: list[Encoder]
    sides: list[Block]
    z: Conditioning
    z_points: Array | None
    tuned_on: TuningSample | None
    kept: TuningSample
    plan: RankPlan | None


def prepare(
    tables: list[Columns],
    groups: RowIndices | None,
    parameters: dict[str, Any],
    rng: np.random.Generator,
) -> Prepared:
    total = len(tables[0])
    rows, seed = tuning_sample(total, rng), int(rng.integers(2**31))
    encoders, blocks = _encoded(tables, parameters, rows)
    sides = blocks[:2]
    gammas = per_block("gamma", parameters["gamma"], len(tables))
    epsilons = per_block("epsilon", parameters["epsilon"], len(tables))
    free_epsilons = [is_auto(epsilon) for epsilon in epsilons[: len(blocks)]]

    z: Conditioning = NoZ()
    learns_z = False
    if len(blocks) == 3:
        learns_z = is_auto(gammas[2]) and isinstance(blocks[2].kernel, DistanceKernel)
        if isinstance(gammas[2], LearnedKernel):
            z = _passed_back(blocks[2], gammas[2], free_epsilons[2])
        elif not learns_z:
            z = with_given_kernel(blocks[2])

    limits_rank = _limits_rank(parameters, z, free_epsilons[:2], total)
    sample, learner = None, None
    if learns_z or any(free_epsilons):
        drawn = z.sample_rows(total, len(rows), rng)
        rank = sample_rank(sides) if limits_rank else SAMPLE_RANK
        sample = TuningSample(sides, drawn, groups, seed, rank)
        if learns_z:
            learner = ZLearner(sides, blocks[2], sample, groups, free_epsilons[2])
            z = learner.learn()
        elif isinstance(z, FixedKernel) and free_epsilons[2]:
            z = with_given_kernel(with_z_epsilon(z.block, sample))
        sample.condition_on(z)

    plan, clear_link = None, False
    if limits_rank:
        free_shapes = [is_auto(gammas[i]) and isinstance(sides[i].kernel, Rbf) for i in range(2)]
        look_given = partial(
            look_at_sample, sides, free=free_shapes, rows=rows, groups=groups, seed=seed
        )
        look, clear_link, z = look_and_relearn(look_given, z, learner)
        if sample and learner:
            sample.condition_on(z)
        sides = [s._replace(kernel=kernel) for s, kernel in zip(sides, look.kernels, strict=True)]
        plan = RankPlan(
            ranks=first_ranks(
                sides, parameters["rank"], parameters["n_components"], look, clear_link
            ),
            free_ranks=is_auto(parameters["rank"]),
            free_epsilons=[is_free and clear_link for is_free in free_epsilons[:2]],
            clear_link=clear_link,
            groups=groups,
            independent_rows=look.worth_of(total),
            rows_that_learned_z=total if isinstance(z, NoZ) else len(rows),
            seed=seed,
        )
    # Without a clear link, held-out rows would choose ε by their noise. So a schedule sets it.
    if sample and any(free_epsilons[:2]) and not clear_link:
        sides = with_epsilons(sides, free_epsilons[:2], sample)

    columns = sum(table.shape[1] for table in tables)
    size = max(len(rows), min(_KEPT_ROWS, _KEPT_VALUES // columns))
    kept = TuningSample(sides, z.sample_rows(total, size, rng), groups, seed)
    kept.condition_on(z)
    z_points = blocks[2].points if len(blocks) == 3 else None
    return Prepared(encoders, sides, z, z_points, sample, kept, plan)


def _encoded(
    tables: list[Columns], parameters: dict[str, Any], tuning_rows: RowIndices
) -> tuple[list[Encoder], list[Block]]:
    """Each table's encoder, and its points with a first kernel and ε. A constant Z has no block."""
    settings = [
        per_block(name, parameters[name], len(tables))
        for name in ("kernel", "gamma", "epsilon", "standardize")
    ]
    encoders, blocks = [], []
    for name, table, kind, gamma, epsilon, scaling in zip(BLOCKS, tables, *settings, strict=False):
        check_kernel(kind, name)
        standardize = standardizes(scaling, kind, name)
        encoder, points = Encoder.learn(
            table,
            name,
            standardize=standardize,
            shift_invariant=kind in ("rbf", "laplacian", "linear"),
            only_equality=kind == "delta",
        )
        encoders.append(encoder)
        if name == "Z" and (points == points[0]).all():
            break
        # A learned kernel will take the place of this one, so any γ serves.
        gamma = 1.0 if name == "Z" and isinstance(gamma, LearnedKernel) else gamma
        kernel = make_kernel(kind, gamma, parameters["degree"], parameters["coef0"], encoder)
        if is_auto(gamma) and not (name == "Z" and isinstance(kernel, DistanceKernel)):
            kernel = with_automatic_gamma(kernel, points[tuning_rows], standardize)
        epsilon = make_epsilon(epsilon, parameters["theta"], len(points), name)
        blocks.append(Block(points, kernel, epsilon))
    return encoders, blocks


def _limits_rank(parameters: dict[str, Any], z: Conditioning, free: list[bool], rows: int) -> bool:
    """Whether the fit is at a limited rank, which is given or is chosen on held-out rows."""
    wants_exact = parameters["solver"] == "exact" or not is_auto(parameters["tol"])
    possible = not wants_exact and not isinstance(z, FixedKernel)
    if isinstance(parameters["rank"], str):
        return is_auto(parameters["rank"]) and possible and all(free) and rows > _FULL_RANK_ROWS
    if not possible:
        raise ValueError(
            "A number for rank cannot go with solver='exact', a number for tol, or a kernel on Z "
            "that is not learned. Use rank='full', and tol to set the accuracy."
        )
    return True


def _passed_back(z: Block, kernel: LearnedKernel, free_epsilon: bool) -> LearnedZ:
    if kernel.layout != (z.kernel.columns, set(z.kernel.levels)):
        raise ValueError("gamma for Z is a kernel that was learned on a Z with other columns.")
    epsilon = 1 / (len(z.points) * kernel.scale) if free_epsilon else z.epsilon
    return LearnedZ(z.points, kernel, epsilon)
