"""From the user's tables and parameters to the problem that a solver is given."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ckcca.estimator import tuning
from ckcca.estimator.bandwidths import with_automatic_gamma
from ckcca.estimator.encoding import Encoder
from ckcca.estimator.inputs import BLOCKS, Columns
from ckcca.estimator.learned import LearnedBlock, LearnedKernel
from ckcca.estimator.levels import Levels
from ckcca.estimator.parameters import (
    check_kernel,
    is_auto,
    make_epsilon,
    make_kernel,
    per_block,
    standardizes,
)
from ckcca.estimator.problem import Block, RowIndices, sample_rows
from ckcca.estimator.regression.learning import tuning_sample
from ckcca.estimator.sample import TuningSample
from ckcca.operators.kernels import DistanceKernel

_KEPT_ROWS, _KEPT_VALUES = 100_000, 2**20


class Prepared(NamedTuple):
    """`sides` are X and Y. `z` is None without a Z that varies.

    `levels` are those of a Z that only sorts rows into many groups. The `kept` rows stay with the
    fit, for its partial correlations.
    """

    encoders: list[Encoder]
    sides: list[Block]
    z: Block | LearnedBlock | None
    levels: Levels | None
    tuned_on: TuningSample | None
    kept: TuningSample


def prepare(
    tables: list[Columns],
    groups: RowIndices | None,
    parameters: dict[str, Any],
    rng: np.random.Generator,
) -> Prepared:
    kernels, gammas, epsilons, scalings = (
        per_block(name, parameters[name], len(tables))
        for name in ("kernel", "gamma", "epsilon", "standardize")
    )
    rows, seed = tuning_sample(len(tables[0]), rng), int(rng.integers(2**31))
    encoders, blocks = [], []
    for name, table, kind, gamma, epsilon, scaling in zip(
        BLOCKS, tables, kernels, gammas, epsilons, scalings, strict=False
    ):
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
        gamma = 1.0 if name == "Z" and isinstance(gamma, LearnedKernel) else gamma
        kernel = make_kernel(kind, gamma, parameters["degree"], parameters["coef0"], encoder)
        if is_auto(gamma) and not (name == "Z" and isinstance(kernel, DistanceKernel)):
            kernel = with_automatic_gamma(kernel, points[rows], standardize)
        epsilon = make_epsilon(epsilon, parameters["theta"], len(points), name)
        blocks.append(Block(points, kernel, epsilon))

    sides, free = blocks[:2], [is_auto(epsilon) for epsilon in epsilons[: len(blocks)]]
    z: Block | LearnedBlock | None = blocks[2] if len(blocks) == 3 else None
    learns = bool(z and is_auto(gammas[2]) and isinstance(z.kernel, DistanceKernel))
    if z and isinstance(gammas[2], LearnedKernel):
        z = _passed_back(blocks[2], gammas[2], free[2])
    levels = Levels.of(z) if isinstance(z, Block) and not learns else None

    def draw(size: int) -> TuningSample:
        total = len(tables[0])
        chosen = (
            levels.sample(size, rng) if levels and size < total else sample_rows(total, size, rng)
        )
        return TuningSample(sides, chosen, groups, seed)

    sample = draw(len(rows)) if learns or any(free) else None
    if sample:
        # A faulty kernel of X or Y is named before one of Z.
        _ = sample.sides
        if learns:
            z = tuning.learn_z(sides, blocks[2], sample, groups, seed)
            z = z if free[2] else replace(z, epsilon=blocks[2].epsilon)
        elif isinstance(z, Block) and free[2]:
            z = tuning.with_z_epsilon(z, sample)
            levels = levels and Levels(z, levels.labels)
        sample.condition_on(z)
        if any(free[:2]):
            sides = tuning.with_epsilons(sides, free[:2], sample)
    columns = sum(table.shape[1] for table in tables)
    kept = draw(max(len(rows), min(_KEPT_ROWS, _KEPT_VALUES // columns)))
    kept.condition_on(z)
    return Prepared(encoders, sides, z, levels, sample, kept)


def _passed_back(z: Block, kernel: LearnedKernel, free_epsilon: bool) -> LearnedBlock:
    if kernel.layout != (z.kernel.columns, set(z.kernel.levels)):
        raise ValueError("gamma for Z is a kernel that was learned on a Z with other columns.")
    epsilon = 1 / (len(z.points) * kernel.scale) if free_epsilon else z.epsilon
    return LearnedBlock(z.points, kernel, epsilon)
