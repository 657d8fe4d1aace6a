"""Exponents of 1/m under the schedule ε = c·m^-θ. Positive means that the error falls."""

import math

THETA_LIMIT = 1 / 3


def guaranteed(theta: float, smoothness: float) -> float:
    """The paper's ϑ = min(½ − 3θ/2, sθ), or NaN where Theorem 1 claims nothing.

    As printed, s is min(r, q, t). Corrected, it is also at most the filter's qualification.
    """
    if theta >= THETA_LIMIT or smoothness <= 0:
        return math.nan
    return min(0.5 - 1.5 * theta, smoothness * theta)


def attained(theta: float, bias_order: float, noise_growth: float) -> float:
    """The limit exponent of an error with bias ε^bias_order and noise ε^-noise_growth/√m."""
    return min(bias_order * theta, 0.5 - noise_growth * theta)


def best_theta(bias_order: float, noise_growth: float) -> float:
    """The θ at which bias and noise balance. The paper's bound has noise_growth = 3/2."""
    return 0.5 / (bias_order + noise_growth)
