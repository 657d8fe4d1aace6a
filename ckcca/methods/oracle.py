"""The method `oracle` takes the ε with the least HS error on each sample.

It knows the true V, so it is a yardstick for other methods, and cannot be used on data.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import minimize_scalar

from ckcca.methods.estimate import Estimate
from ckcca.methods.method import Estimating, Method
from ckcca.methods.sample import Sample
from ckcca.operators.distances import hs_distance
from ckcca.operators.moments import Array
from ckcca.scenarios.family import Law

# Beyond an end of the ladder of ε, the search goes on for as long as a further decade lowers the
# error by more than this share.
_WORTH_A_STEP = 1e-3
_MOST_DECADES = 20


def best_epsilon(sample: Sample, truth: Array) -> float:
    """Return the ε with the least HS error.

    It finds the best value on the sample's ladder of ε, and then searches between its neighbours.
    """
    ladder, fitted, operators = sample.path
    target = fitted.y.vectors.T @ truth @ fitted.x.vectors

    def error_at(epsilon: float) -> float:
        return hs_distance(fitted.in_eigenbases(epsilon, sample.filter), target)

    errors = {rung: hs_distance(one, target) for rung, one in zip(ladder, operators, strict=True)}
    # Where V is near 0, the best ε is above every eigenvalue. With little noise it is far below.
    errors |= _beyond(ladder[0], 10, error_at) | _beyond(ladder[-1], 0.1, error_at)
    epsilons = sorted(errors)
    best = min(errors, key=errors.__getitem__)
    rung = epsilons.index(best)
    neighbours = epsilons[max(rung - 1, 0)], epsilons[min(rung + 1, len(epsilons) - 1)]
    between = minimize_scalar(
        lambda at: error_at(np.exp(at)), bounds=np.log(neighbours), options={"xatol": 0.01}
    )
    # Further digits are beyond the search's tolerance, and differ between processors.
    found = float(np.exp(round(between.x, 2)))
    return found if error_at(found) < errors[best] else float(best)


def _beyond(end: float, factor: float, error_at: Callable[[float], float]) -> dict[float, float]:
    """Return the errors at ε = end·factor, end·factor² and so on, for as long as they fall."""
    errors, epsilon, last = {}, end, error_at(end)
    for _ in range(_MOST_DECADES):
        epsilon *= factor
        error = error_at(epsilon)
        if not error < last:
            break
        errors[epsilon] = error
        if error > (1 - _WORTH_A_STEP) * last:
            break
        last = error
    return errors


@dataclass(frozen=True)
class Oracle(Method):
    name = "oracle"
    balances = True

    def prepared(self, law: Law, components: int) -> Estimating:
        def estimate(sample: Sample, _: float | None) -> Estimate:
            return sample.estimate(best_epsilon(sample, law.population.truth.operator))

        return estimate

    def seconds(self, size: int, dimension: int) -> float:
        return 2e-3 + 4e-9 * dimension**3
