"""The exponents that the exact curves reach as m → ∞. No simulated error enters."""

import math
from collections.abc import Callable

import numpy as np

from ckcca.study.experiment import HS, NOISE, Experiment, Quantity
from ckcca.study.simulation import measure

_STEP = 10**0.25
_VISIBLE = 1e-9


def vanishing_order(curve: Callable[[float], float], largest: float, smallest: float) -> float:
    """The p with curve(ε) ≈ C·ε^p as ε → 0, read where the curve last stands above rounding."""
    epsilon, below = smallest, curve(smallest / _STEP)
    while epsilon < largest:
        value = curve(epsilon)
        if value > _VISIBLE:
            order = math.log(value / max(below, 1e-300)) / math.log(_STEP)
            # A drop straight into rounding is a curve that reaches zero.
            return round(order, 2) if order < 12 else math.inf
        epsilon, below = epsilon * _STEP, value
    return math.inf


def qualification(experiment: Experiment) -> float:
    """The highest power of ε that the filter's bias can fall like: 1 for Tikhonov."""
    if isinstance(experiment.filter, int):
        return experiment.filter
    gain = experiment.spectral_filter
    return vanishing_order(lambda epsilon: abs(1 - gain(np.ones(1), epsilon)[0]), 10, 1e-13)


def orders(experiment: Experiment, quantity: Quantity) -> tuple[float, float]:
    """(b, g) such that the quantity is of order ε^b + ε^-g/√m."""
    law, spectral_filter = experiment.law, experiment.spectral_filter
    regularity = law.regularity
    if quantity == NOISE:
        return math.inf, regularity.noise_growth
    declared, growth = (
        (regularity.bias_order, regularity.noise_growth)
        if quantity == HS
        else (regularity.subspace_bias_order, regularity.subspace_noise_growth)
    )
    if declared is None and math.isfinite(regularity.smoothness):
        declared = regularity.smoothness
    if declared == math.inf:
        return declared, growth
    saturation = qualification(experiment)
    if declared is not None:
        return min(declared, saturation), growth
    population = law.population
    asked = [HS, NOISE] if quantity == HS else [HS, NOISE, quantity]

    def bias(epsilon: float) -> float:
        regularised = population.regularised(epsilon, spectral_filter)
        return measure(regularised, regularised, population.truth, asked)[asked.index(quantity)]

    eigenvalues = np.concatenate(population.eigenvalues)
    if not eigenvalues.size:
        return math.inf, growth
    followed = vanishing_order(bias, 10 * eigenvalues.max(), 1e-12 * eigenvalues.min())
    # In finite dimensions the bias falls at least as fast as the filter's residual. A lower
    # reading comes from a bias that sank into rounding before it reached its limit.
    return max(followed, saturation), growth
