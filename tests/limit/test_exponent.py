"""Intervals and verdicts, on curves that are made up."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ckcca.study.limit import exponent
from ckcca.study.limit.bias import bias_exponent
from ckcca.study.limit.exponent import Doubt, Exponent, exponent_of
from ckcca.study.limit.resolution import discrepancy, first_stretch, until_they_part
from ckcca.study.limit.traces import SIZES, BiasTraces
from ckcca.study.verdicts import Rate, Verdict

LOGS = np.geomspace(3, 60, 24)
OPEN = Verdict("pre-asymptotic", "it bends")


def of(curve, error=0 * LOGS, growth=3):
    """The twins are off by `growth` and its square times the law's own relative `error`."""
    curves = np.array([curve * np.exp(-error * growth**n) for n in range(3)])
    return exponent_of(LOGS, curves[:, None], 2 / 3)


@given(st.floats(0.05, 1), st.floats(-2, 2))
def test_the_interval_reaches_the_power_whatever_the_logarithm(power, k):
    found = of(np.exp(-power * LOGS) * LOGS**k)
    assert found.low - 0.03 * abs(k) / 40 <= power <= found.high + 0.03 * abs(k) / 40 + 1e-12
    assert found.last_size == pytest.approx(math.exp(60))


def test_a_ripple_is_not_taken_for_a_bend_in_one_direction(monkeypatch):
    def share_covered():
        waves = np.random.default_rng(0).uniform([0.1, 0], [0.3, 2 * np.pi], (100, 2))
        ripples = (0.03 * np.sin(frequency * LOGS + phase) for frequency, phase in waves)
        intervals = (of(np.exp(-0.1 * LOGS + ripple)) for ripple in ripples)
        return np.mean([found.low <= 0.1 <= found.high for found in intervals])

    assert share_covered() > 0.85
    monkeypatch.setattr(exponent._Window, "bends_both_ways", lambda self, values: False)
    assert share_covered() < 0.85


def test_rounding_is_not_taken_for_a_ripple():
    levelling_off = np.exp(-0.1 * LOGS + 0.01 * np.maximum(36 - LOGS, 0))
    rounding = 1 + 1e-7 * (-1) ** np.arange(len(LOGS))
    found = of(levelling_off * rounding)
    # The curve flattens, so only the lower end is extrapolated.
    assert 0.1 - found.low > 1.5 * (found.high - 0.1)


def test_a_pure_power_has_no_width():
    assert of(7 * np.exp(-0.3 * LOGS))[:3] == pytest.approx([0.3] * 3)


@pytest.mark.parametrize("growth", [1.5, 3, 8])
def test_two_twins_tell_the_lattices_own_error(growth):
    error = 0.05 * np.exp(0.1 * (LOGS - 60))
    found = of(np.exp(-0.1 * LOGS), error, growth)
    spoiled = of(np.exp(-0.1 * LOGS - error))
    assert found.low <= 0.1 + 1e-9 and found.high < spoiled.high
    assert abs(found.value - 0.1) < abs(spoiled.value - 0.1) / 3


def test_twins_that_draw_together_only_bound_the_lattices_error():
    """Their differences have a steady ratio, but it says nothing of an error that is fading."""
    curve, error = np.exp(-0.1 * LOGS), 0.05 * np.exp(-0.05 * (LOGS - 30))
    found, unmended = of(curve, error), of(curve * np.exp(-error))
    assert found.low <= unmended.low and found.high > 0.1
    assert found.high - found.low > 2 * (0.1 - unmended.low)


def test_a_curve_that_has_only_begun_to_fall_may_end_as_steep_as_any():
    found = of(1 / (1 + 1e-6 * np.exp(0.1 * LOGS)))
    assert (found.high, found.doubt) == (math.inf, Doubt.BENDING)


def test_a_staircase_widens_the_interval():
    found = of(np.exp(-np.floor(0.2 * LOGS)))
    assert found.low < 0.19 and found.high > 0.21


def test_draws_that_disagree_widen_the_interval():
    draws = np.exp(-np.outer([0.19, 0.2, 0.2, 0.21], LOGS - 50))
    found = exponent_of(LOGS, np.array([draws] * 3), 2 / 3)
    assert found.doubt is Doubt.SAMPLING
    assert found.low < 0.195 and found.high > 0.205


def test_four_sizes_tell_nothing():
    found = exponent_of(LOGS[:4], np.ones((3, 1, 4)), 2 / 3)
    assert (found.low, found.high) == (-math.inf, math.inf)


def test_a_coarser_twin_may_be_off_by_a_twentieth_and_a_finer_one_by_a_fortieth():
    own, twin = np.ones((1, 2)), np.exp([[0.05, 0.0]])
    assert discrepancy(own, twin, 2 / 3) == pytest.approx([1, 0])
    assert discrepancy(own, twin, 4 / 3) == pytest.approx([2, 0])


def test_agreement_that_returns_does_not_count_but_one_miss_is_forgiven():
    found = until_they_part(np.array([0, 2, 0, 1, 2, np.nan, 0, 0]))
    assert found.tolist() == [True] * 4 + [False] * 4
    assert first_stretch(np.array([0, 1, 1, 0, 1], dtype=bool)).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("interval", "claimed", "keys", "expected"),
    [
        ((0.099, 0.101), 0.1, {}, "tight"),
        ((0.099, 0.101), 0.093, {}, "tight"),
        ((0.099, 0.101), 0.089, {}, "slack"),
        ((0.099, 0.101), 0.093, {"tolerance": 0.02}, "slack"),
        ((0.099, 0.101), 0.085, {"tolerance": 0.2}, "tight"),
        ((0.099, 0.101), 0.113, {}, "violated"),
        ((0.099, 0.101), math.inf, {}, "violated"),
        ((math.inf, math.inf), math.inf, {}, "tight"),
        ((0.1, 0.1), 0.107, {}, "violated"),
        ((0.099, 0.101), 0.107, {}, "unresolved"),
        ((0.1, 0.1), 0.104, {}, "unresolved"),
        ((0.1, 0.1), 0.101, {}, "tight"),
        ((0.05, 0.15), 0.1, {}, "pre-asymptotic"),
        ((0.105, 0.2), 0.1, {}, "pre-asymptotic"),
        ((0.003, 0.003), 0.004, {}, "violated"),
        ((-0.001, 0.001), 0, {}, "tight"),
        ((0.099, 0.101), 0.2, {"bound": "lower"}, "slack"),
        ((0.099, 0.101), 0.05, {"bound": "lower"}, "violated"),
        ((0.1, 0.1), 0.093, {"bound": "lower"}, "violated"),
        ((0.1, 0.1), 0.107, {"bound": "lower"}, "tight"),
    ],
)
def test_a_verdict_needs_the_whole_interval(interval, claimed, keys, expected):
    rate = Rate([Exponent(interval[0], *interval)], OPEN, "")
    assert rate.verdict(claimed, **keys).verdict == expected


def test_a_slow_bias_refutes_a_claim_even_where_the_noise_is_unknown():
    rate = Rate([Exponent(0.1, 0.1, 0.1), Exponent()], OPEN, "")
    assert [rate.verdict(claimed) for claimed in (0.2, 0.1, 0.05)] == [("violated", ""), OPEN, OPEN]
    assert math.isnan(rate.value)


def bias_of(own, twin, largest_simulated=1e15, whole=()):
    curves = np.array([[own, twin, twin]])
    levels = np.zeros(1), np.full(1, 1e-15)
    traces = BiasTraces(
        curves, *levels, np.array(2 / 3), np.zeros(1, int), np.array([whole or own])
    )
    return bias_exponent(traces, 0, largest_simulated)


def test_a_stall_beyond_the_lattice_is_a_doubt_and_among_the_samples_a_bound():
    falling = SIZES**-0.2
    own, twin = np.maximum(falling, 1e-6), np.maximum(falling * (1 - (SIZES > 1e12) / 2), 1e-7)
    assert bias_of(falling, twin)[:3] == pytest.approx([0.2] * 3)
    assert bias_of(own, twin)[1:3] == pytest.approx([0, 0.2], abs=1e-9)
    assert bias_of(own, twin, largest_simulated=1e40).high == pytest.approx(0, abs=1e-9)


def test_a_bias_that_ends_suddenly_is_gone_only_on_a_law_without_a_lattice():
    own = np.where(SIZES < 1e9, 0.1, 0)
    assert bias_of(own, own).low == math.inf
    assert bias_of(own, 1.001 * own)[1:3] == pytest.approx([0, math.inf], abs=1e-9)


def test_a_quantity_that_stands_still_while_the_estimate_converges_may_yet_fall():
    flat = np.ones(len(SIZES))
    assert bias_of(flat, flat).high == 0
    assert bias_of(flat, flat, whole=list(SIZES**-0.01)).high == math.inf


@pytest.mark.parametrize("seed", range(5))
def test_rounding_in_a_flat_curve_is_not_the_start_of_a_fall(seed):
    rounding = 1e-9 * np.random.default_rng(seed).normal(size=len(LOGS))
    assert of(1 + rounding)[:3] == pytest.approx([0, 0, 0], abs=1e-8)


def test_a_curve_that_has_only_begun_to_fall_may_fall_at_any_rate():
    assert of(1 - 1e-4 * np.exp(0.2 * (LOGS - 60))).high == math.inf
