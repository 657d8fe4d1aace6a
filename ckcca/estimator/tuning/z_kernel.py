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
from ckcca.operators.kernels import Kernel


class ZLearner:
    """Learns the two kernels on the rows of `sample`, for the leading features of X and Y.

    Unless `free_epsilon`, the ε of `z` is kept.
    """

    def __init__(
        self,
        sides: list[Block],
        z: Block,
        sample: TuningSample,
        groups: RowIndices | None,
        free_epsilon: bool,
    ) -> None:
        self._z, self._sample, self._free_epsilon = z, sample, free_epsilon
        # First, so that a faulty kernel of X or Y is named before anything about Z.
        self._targets = sample.targets()
        self._search = Search(z.points, z.kernel.levels, groups, sample.rows, Pivots(sample.seed))
        self._first_stages = [_regress_columns(self._search, block, z) for block in sides]

    def add_kernels(self, kernels: list[Kernel]) -> None:
        """From now on, learn for the leading features of these kernels of X and Y too."""
        further = self._sample.with_kernels(kernels).targets()
        self._targets = [np.hstack(both) for both in zip(self._targets, further, strict=True)]

    def learn(self) -> LearnedZ:
        """The two kernels, with the ε that their marginal likelihoods imply."""
        z, designs, shares, scale = self._z, [], [], FLOOR
        for targets, (first, index) in zip(self._targets, self._first_stages, strict=True):
            second = self._search.run(targets, index)
            designs.append(self._search.design(second))
            shares.append(first.unlearned)
            scale = max(scale, second.variance)
        layout = z.kernel.columns, set(z.kernel.levels)
        kernel = LearnedKernel((designs[0], designs[1]), scale, layout, allowance(*shares))
        epsilon = 1 / (len(z.points) * scale) if self._free_epsilon else z.epsilon
        return LearnedZ(z.points, kernel, epsilon)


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
