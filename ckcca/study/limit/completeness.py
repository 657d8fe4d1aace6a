"""On a finite law, whether a method has reached the last of V yet.

A part of V with a tiny eigenvalue stays out of the estimate until ε falls below that eigenvalue.
Until then the bias may stand still, or fall at a steady but slow rate, for any number of decades.
"""

import numpy as np

from ckcca.methods.estimate import OperatorEstimate
from ckcca.operators.nccco import each_block
from ckcca.scenarios.population import Population

# A smaller entry of V is rounding.
_SMALLEST_ENTRY = 1e-12


def is_still_taking_in(
    population: Population, earlier: OperatorEstimate, later: OperatorEstimate
) -> bool:
    """From the noiseless estimates at two sizes. A method that has stopped moving is not."""
    if later.epsilon is not None and earlier.epsilon is not None:
        ridges = each_block(earlier.epsilon), each_block(later.epsilon)
        for eigenvalues, before, now in zip(population.eigenvalues, *ridges, strict=True):
            if eigenvalues.min(initial=np.inf) < now < before:
                return True
    # An array tells no ε. But it shows an entry of V that is still mostly missing, and on its way.
    true = np.abs(population.truth.operator)
    was, has_become = np.abs(earlier.operator), np.abs(later.operator)
    is_missing = (true > _SMALLEST_ENTRY) & (has_become < true / 2)
    return bool(np.any(is_missing & (has_become > 1.001 * was)))
