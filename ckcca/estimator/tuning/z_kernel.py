"""Learning a kernel on Z for X, and one for Y."""

import numpy as np

from ckcca.estimator.conditioning.learned import LearnedKernel, LearnedZ
from ckcca.estimator.conditioning.regression.learning import as_numbers, fit_views
from ckcca.estimator.conditioning.regression.ridge import Fitted, Ridge
from ckcca.estimator.conditioning.regression.search import Choice, Search
from ckcca.estimator.conditioning.regression.terms import FLOOR, Pivots
from ckcca.estimator.conditioning.regression.unlearned import allowance
from ckcca.estimator.data.rows import RowIndices
from ckcca.estimator.features.blocks import Block
from ckcca.estimator.tuning.sample import TuningSample


def learn_z(
    sides: list[Block], z: Block, sample: TuningSample, groups: RowIndices | None
) -> LearnedZ:
    """The two kernels, with the ε that their marginal likelihoods imply."""
    # First, so that a faulty kernel of X or Y is named before anything about Z.
    all_targets = sample.targets()
    search = Search(z.points, z.kernel.levels, groups, sample.rows, Pivots(sample.seed))
    designs, shares, scale = [], [], FLOOR
    for block, targets in zip(sides, all_targets, strict=True):
        first, index = _regress_columns(search, block, z)
        second = search.run(targets, index)
        designs.append(search.design(second))
        shares.append(first.unlearned)
        scale = max(scale, second.variance)
    layout = z.kernel.columns, set(z.kernel.levels)
    kernel = LearnedKernel((designs[0], designs[1]), scale, layout, allowance(*shares))
    return LearnedZ(z.points, kernel, 1 / (len(z.points) * scale))


def _regress_columns(search: Search, block: Block, z: Block) -> tuple[Choice, Fitted | None]:
    """The terms that predict the block's own columns, and that prediction, which is the index."""
    # A share of the rows gives the index well enough, unless it may have an effect for each level.
    fitted_on = np.arange(len(z.points)) if z.kernel.levels else search.wide
    rows = np.concatenate([search.sample, fitted_on])
    sample = np.arange(len(search.sample))
    columns = as_numbers(block.take(rows).points, block.kernel.levels, sample)
    best = min(fit_views(search, columns, sample), key=lambda fit: fit.error)
    # A constant block has no columns to predict, and so no index.
    if not columns.size:
        return best.choice, None
    targets = best.targets[len(sample) :]
    if z.kernel.levels and not best.choice.level_weight:
        fitted_on, targets = search.wide, targets[search.wide]
    return best.choice, Ridge(search.design(best.choice), z.points[fitted_on]).fit(targets)
