"""Predicts the error at every point of the grid from the law alone, with no fitted constant.

The predicted mean squared error is bias² + variance/m, with the variance taken to first order. A
*rung* is one value on the ladder of ε that `adaptive` and `oracle` search.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ckcca.methods.sample import ladder
from ckcca.methods.schedule import Schedule
from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import Ridges, each_block
from ckcca.quantities import HS
from ckcca.quantities.linearisation import Response, fluctuations
from ckcca.study.experiment import Experiment
from ckcca.study.limit.evidence import Evidence
from ckcca.study.noise_test import Neglected


class Prediction(NamedTuple):
    """All that is computed for a scenario apart from its replicates.

    The names of the fields are the keys of the stored .npz file.
    """

    # These two have the shape (series, m). They are NaN for every method but the schedule.
    bias: Array
    predicted: Array
    # These two have the shape (θ, m), and are arguments of `noise_test.noise_band`.
    freedom: Array
    allowance: Array
    # The orders (b, g) of bias and noise, as `Quantity.orders` defines them: first for each series'
    # quantity, and then for the HS error.
    orders: Array
    hs_orders: Array
    # The ladder of ε, with the bias and the variance of the HS error at each rung. All three are
    # empty unless a method chooses its own ε.
    rungs: Array
    rung_bias: Array
    rung_variance: Array
    # The measurements that the verdicts rest on. Unlike the other fields, they come from running
    # the methods.
    evidence: Evidence

    def arrays(self) -> dict[str, Any]:
        """Return every array under the key that it is stored by."""
        own = {name: array for name, array in self._asdict().items() if name != "evidence"}
        return own | self.evidence.arrays()

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Prediction:
        own = {name: arrays[name] for name in cls._fields if name != "evidence"}
        return cls(**own, evidence=Evidence.from_arrays(arrays))

    def balanced(self, sizes: NDArray) -> tuple[Array, Array]:
        """Return, for each size, the ε with the least predicted HS error, and that error."""
        rungs = np.arange(len(self.rungs))
        fine = np.linspace(0, rungs[-1], 16 * rungs[-1] + 1)
        epsilon, bias, variance = (
            np.exp(np.interp(fine, rungs, np.log(np.maximum(curve, 1e-150))))
            for curve in (self.rungs, self.rung_bias, self.rung_variance)
        )
        squares = bias**2 + variance / sizes[:, None]
        best = squares.argmin(axis=1)
        # If the smallest ε is the best, then no ridge at all would be better still, so there is no
        # best ε to report.
        return np.where(best < len(fine) - 1, epsilon[best], np.nan), np.sqrt(squares.min(axis=1))


def _on_rungs(experiment: Experiment, steps: Covariances | None) -> Array:
    """Return three rows: the ladder of ε, and the HS error's bias and variance at each rung."""
    law, target = experiment.law, experiment.target
    if not steps or not any(method.balances for method in experiment.methods):
        return np.zeros((3, 0))
    rows = [
        (
            epsilon,
            law.population.bias(epsilon, target.filter),
            Response(target, steps, epsilon).variance,
        )
        for epsilon in ladder(np.concatenate(law.population.eigenvalues), experiment.sizes[-1])
    ]
    return np.transpose(rows)


def _grid_by_epsilon(
    experiment: Experiment, schedule: Schedule
) -> Iterable[tuple[Ridges, list[tuple[int, int]]]]:
    """Return each distinct ε of the grid, with the indices (θ, m) of the points that have it.

    A usual grid has each ε about twice, and the costly part of a prediction depends on ε alone.
    """
    groups: dict[tuple[str, ...], tuple[Ridges, list[tuple[int, int]]]] = {}
    for row, theta in enumerate(experiment.thetas):
        for column, size in enumerate(experiment.sizes):
            epsilon = schedule.epsilon(size, theta)
            digits = tuple(f"{ridge:.12e}" for ridge in each_block(epsilon))
            groups.setdefault(digits, (epsilon, []))[1].append((row, column))
    return groups.values()


def predict(experiment: Experiment, replicates: int) -> Prediction:
    """Compute a scenario's prediction. More `replicates` give the limits more draws of noise."""
    law, target, schedule = experiment.law, experiment.target, experiment.schedule
    needs_noise = schedule or any(method.balances for method in experiment.methods)
    steps = fluctuations(target) if needs_noise else None
    bias, predicted = np.full((2, len(experiment.series), len(experiment.sizes)), np.nan)
    freedom, allowance = np.ones((2, len(experiment.thetas), len(experiment.sizes)))
    if schedule and steps:
        neglected = Neglected(law, target.filter)
        runs = experiment.runs_of(schedule)
        for epsilon, points in _grid_by_epsilon(experiment, schedule):
            response = Response(target, steps, epsilon)
            for row, column in points:
                size = experiment.sizes[column]
                freedom[row, column] = response.freedom
                allowance[row, column] = neglected.at(epsilon, size)
                for quantity, index in experiment.measures[runs[row]]:
                    at = index, column
                    bias[at] = quantity.error(response.regularised, target)
                    variance = quantity.variance(response, size, target)
                    error = math.sqrt(max(bias[at] ** 2 + variance, 0))
                    predicted[at] = min(error, quantity.ceiling())

    quantities = {HS, *(series.quantity for series in experiment.series)}
    # These orders are derived for the NCCCO alone.
    unknown = math.nan, math.nan
    orders = {one: unknown if experiment.own_target else one.orders(target) for one in quantities}
    rungs, rung_bias, rung_variance = _on_rungs(experiment, steps)
    return Prediction(
        bias,
        predicted,
        freedom,
        allowance,
        np.array([orders[series.quantity] for series in experiment.series]),
        np.array(orders[HS]),
        rungs,
        rung_bias,
        rung_variance,
        Evidence.of(experiment, replicates),
    )
