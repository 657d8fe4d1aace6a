"""Learning Z again, once the kernels of X and Y have been shaped.

The regression on Z is first learned for kernels that treat all columns alike. Their leading
features are nearly linear, so a simple regression serves. But a kernel that is turned towards a
direction which Z moves has far finer features there. What the regression leaves in those passes for
a link, and draws the kernel further that way.
"""

from collections.abc import Callable
from copy import copy

import numpy as np

from ckcca.estimator.conditioning.interface import Conditioning
from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS
from ckcca.estimator.tuning.sample import TuningSample
from ckcca.estimator.tuning.shaping import shows_stronger_link
from ckcca.estimator.tuning.z_kernel import ZLearner

_MOST_ROUNDS = 3
# Where Z predicts less than this share of every leading feature, noise smooths the finer ones out.
_MOVED_SHARE = 0.25


def look_and_relearn(
    look_given: Callable[[Conditioning], tuple[TuningSample, bool]],
    z: Conditioning,
    learner: ZLearner | None,
) -> tuple[TuningSample, bool, Conditioning]:
    """What `look_given` returns, which is a sample and whether it shows a link, and Z's removal.

    If some of the link vanishes under the new regression, the kernels were shaped to a false one.
    They are then shaped afresh. Without a `learner`, the removal stays as it is.
    """
    for _ in range(_MOST_ROUNDS):
        look, clear_link = look_given(z)
        if not (learner and clear_link and _may_hide_z(look)):
            break
        learner.add_kernels(look.kernels)
        z = learner.learn()
        relearned = copy(look)
        relearned.condition_on(z)
        if not shows_stronger_link(look, relearned):
            break
    return look, clear_link, z


def _may_hide_z(look: TuningSample) -> bool:
    """Whether a kernel was turned, and Z moves some leading feature of X and some of Y."""
    if not any(np.ndim(getattr(kernel, "gamma", 0)) == 2 for kernel in look.kernels):
        return False
    return all(
        (left.var(axis=0) < (1 - _MOVED_SHARE) * side.variances)[:MOST_TARGETS].any()
        for side, left in zip(look.sides, look.residuals, strict=True)
    )
