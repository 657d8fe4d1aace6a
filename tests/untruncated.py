"""The bias and N(ε) of Tikhonov's filter on whole laws, from their series and with no basis."""

import math

import numpy as np

from ckcca.operators.filters import tikhonov
from ckcca.scenarios.circle import series_rule
from ckcca.scenarios.gaussian import Gaussian
from ckcca.scenarios.shift import Shift


def _shift_bias(family, kept):
    nodes, weights = series_rule()
    direct, through_z, conditional = family._correlations(nodes + 1)
    h = kept(nodes + 1)
    return math.sqrt(2 * weights @ (h * (direct - h * through_z**2) - conditional) ** 2)


def _cells_bias(family, kept):
    waves = family._latent_waves()
    yx, yz, zx = (waves @ pair @ waves.conj().T for pair in family._latent())
    whole, shrunk = family._aliased(np.ones_like), family._aliased(kept)
    half = family._aliased(lambda k: np.sqrt(kept(k)))
    exact, ridged = (yx - (yz * overlap) @ zx for overlap in (whole, shrunk))
    square = (
        shrunk @ np.abs(ridged) ** 2 @ shrunk
        - 2 * half @ (ridged * exact.conj()).real @ half
        + whole @ np.abs(exact) ** 2 @ whole
    )
    return math.sqrt(max(square, 0))


def profile(law, epsilon):
    """As `Population.profile`: the bias, and then each block's N(ε)."""
    family = law.family
    if isinstance(family, Gaussian):
        return law.for_the_bias().population.profile(epsilon, tikhonov)

    def kept(frequency):
        return 1 / (1 + epsilon / family.eigenvalue(frequency))

    nodes, weights = series_rule()
    bias = _shift_bias(family, kept) if isinstance(family, Shift) else _cells_bias(family, kept)
    return np.array([bias, *[2 * weights @ kept(nodes + 1)] * 3])
