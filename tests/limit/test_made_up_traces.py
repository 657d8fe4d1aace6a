"""More curves whose answer is known: slopes against regressions, and traces against samples."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from ckcca.study.limit import bias, samples
from ckcca.study.limit.exponent import Doubt, Exponent, _Window, exponent_of
from ckcca.study.limit.noise import noise_exponent
from ckcca.study.limit.resolution import discrepancy, have_not_parted
from ckcca.study.limit.traces import (
    LAST_NOISY,
    SIZES,
    BiasTraces,
    Lattices,
    NoiseTraces,
    draw_count,
)

LOGS = np.geomspace(20, 60, 9)


def test_a_windows_slopes_and_their_errors_are_those_of_least_squares():
    rng, window = np.random.default_rng(0), _Window(LOGS)
    values = -0.3 * LOGS + rng.normal(size=9) / 10
    whole, early, late = (stats.linregress(LOGS[p], values[p]) for p in np.s_[:, :5, 4:])
    assert window.whole_slope(values) == pytest.approx(-whole.slope)
    assert window.late_slope(values) == pytest.approx(-late.slope)
    line = np.polyfit([1 / LOGS[:5].mean(), 1 / LOGS[4:].mean()], [-early.slope, -late.slope], 1)
    assert window.extrapolated(values) == pytest.approx(line[1])
    scatter = np.linalg.lstsq(np.column_stack([LOGS**0, LOGS, np.log(LOGS)]), values)[1][0] / 6
    unscaled = np.polyfit(LOGS[4:], values[4:], 1, cov="unscaled")[1][0, 0]
    assert window.roughness(values) == pytest.approx(2 * math.sqrt(scatter * unscaled))
    slopes = rng.normal(0.3, 1e-4, 6)
    low, high = stats.ttest_1samp(slopes, 0).confidence_interval(0.9)
    draws = np.exp(-np.outer(slopes, LOGS - 45))
    assert window.sampling_error(draws) == pytest.approx((high - low) / 2, rel=1e-3)


@pytest.mark.parametrize("size", [1e-6, -1e-6, 1e6, -1e6])
def test_values_move_away_from_zero_on_either_side_and_at_any_scale(size):
    window = _Window(LOGS)
    assert window.moves_away_from_zero(size * LOGS)
    assert not window.moves_away_from_zero(size / LOGS)
    assert not window.moves_away_from_zero(0 * LOGS)


@pytest.mark.parametrize("are_paired", [True, False])
def test_a_discrepancy_allows_three_standard_errors_of_the_log_ratio(are_paired):
    rng = np.random.default_rng(0)
    own = 1 + rng.uniform(size=(12, 3000))
    twin = 2 * (
        (own if are_paired else rng.permutation(own, axis=1)) + rng.normal(size=own.shape) / 9
    )
    ratios = np.log(np.linalg.norm(twin, axis=0) / np.linalg.norm(own, axis=0))
    allowances = ratios / discrepancy(own, twin, 2 / 3, are_paired) - 0.05
    assert np.sqrt(np.mean(allowances**2)) == pytest.approx(3 * ratios.std(), rel=0.03)
    zeros = np.array([[0, 0, 1.0]])
    assert (discrepancy(zeros, zeros[:, ::-1], 2 / 3, are_paired) <= 1).tolist() == [0, 1, 0]


def test_curves_have_parted_only_once_a_second_size_confirms_it_in_every_series():
    def series(*twin):
        return [[[1, 1, 1]], [twin], [[9, 9, 9]]]

    assert have_not_parted(np.array([series(1, 2, 2), series(1, 1, 2)]), 2 / 3)
    assert not have_not_parted(np.array([series(1, 2, 2)]), 2 / 3)


def bias_of(own, twin, least=1e-40, first_complete=0, largest_simulated=1e15, whole=None):
    traces = BiasTraces(
        curves=np.array([[own, twin, twin]]),
        floor=np.array([least]),
        rounding=np.zeros(1),
        twin_share=np.array(2 / 3),
        first_complete=np.array([first_complete]),
        whole=np.array([own if whole is None else whole]),
    )
    return bias.bias_exponent(traces, 0, largest_simulated)


def test_the_drops_see_past_a_constant_that_the_lattice_cuts_off_only_if_the_bias_vanishes():
    power = SIZES**-0.05

    def found(own_shift, twin_shift):
        return bias_of(*(np.maximum(power + shift, 0) for shift in (own_shift, twin_shift)))

    vanishing = found(-1e-8, 0.3)
    assert vanishing.value == pytest.approx(0.05, rel=0.03) and vanishing.last_size > 1e100
    assert found(0.3, -1e-8).high < 1e-3
    drops = bias._exponent_of_the_drops(np.array([power + 0.3, power, power]), 1e-8, 2 / 3)
    assert math.isnan(drops.value)


def test_a_bias_without_values_or_features_to_spare_says_why():
    assert bias_of(np.nan * SIZES, SIZES)[1:4] == (-math.inf, math.inf, Doubt.FAILURE)
    assert bias_of(1 / SIZES, 1 / SIZES, least=1) == bias.ABSENT
    unfinished = bias_of(1 / SIZES, 1 / SIZES, first_complete=len(SIZES))
    assert unfinished[1:] == (-math.inf, math.inf, Doubt.BENDING, SIZES[-1])


def test_without_a_twin_only_complete_sizes_count_and_the_end_is_the_last_visible_one():
    own = np.minimum(SIZES**-0.01, SIZES**-0.2 * SIZES[35] ** 0.19)
    found = bias_of(own, own, least=own[-3], first_complete=35)
    assert found == (*[pytest.approx(0.2)] * 3, Doubt.BENDING, SIZES[-4])
    ended = np.where(SIZES[20] >= SIZES, 0.1, 0)
    assert bias_of(ended, ended, first_complete=21) == bias.ABSENT._replace(last_size=SIZES[20])
    assert bias_of(ended, ended, first_complete=22).low == -math.inf


@pytest.mark.parametrize(("slope", "plunges"), [(0.29, False), (0.31, True)])
def test_a_bias_plunges_if_it_vanishes_half_again_as_fast_as_it_fell(slope, plunges):
    own, found = SIZES**-slope, Exponent(0.2)
    assert bias._plunges(own, own[21], 20, found) is plunges
    assert not bias._plunges(own, 0.99 * own[21], 20, found)
    assert not bias._plunges(own, 1, len(SIZES) - 1, found)
    # A zero counts only as far down as rounding.
    assert bias._plunges(np.where(own > own[21], own, 0), 30 * own[21], 20, found) is plunges


@pytest.mark.parametrize(
    ("own", "whole", "stuck"),
    [(0.009, 0.1, True), (0.011, 0.1, False), (0, 1e-5, False), (0, 1e-3, True)],
)
def test_a_quantity_is_stuck_by_its_fall_over_the_later_half_of_its_sizes(own, whole, stuck):
    # What happens before and after that half does not count.
    counted = np.clip(SIZES, SIZES[30] ** 0.5, SIZES[30])
    assert bias._is_stuck(counted**-own * counted / SIZES, counted**-whole, SIZES[30]) is stuck


def test_a_stall_bounds_the_rate_only_if_it_is_slower_and_reaches_well_beyond_what_is_resolved():
    resolved = Exponent(0.2, 0.19, 0.21, Doubt.SAMPLING, 1e10)

    def after(own, found=resolved, least=1e-300, simulated=1e15):
        return bias._allowing_for_a_stall(found, own, least, simulated)

    slow = SIZES**-0.1
    bound = after(slow)
    assert bound[1:4] == (-math.inf, pytest.approx(0.1), Doubt.LATTICE) and math.isnan(bound.value)
    assert after(slow, Exponent()).high == pytest.approx(0.1)
    assert after(SIZES**-0.195) == after(slow, least=1) == after(slow, least=0.004) == resolved
    doubted = resolved._replace(low=pytest.approx(0.1), doubt=Doubt.BENDING)
    assert after(slow, simulated=1e120) == doubted
    # A further fall beyond the samples may be rounding's end, unless it is slight.
    assert after(slow / np.where(SIZES > 1e20, 2.1, 1)) == doubted
    assert after(slow / np.where(SIZES > 1e20, 1.9, 1)).low == -math.inf


def traces_of(own, twin=None, noise=None, traced=slice(4, None), rounding=0.0):
    is_traced = np.zeros((1, len(SIZES)), bool)
    is_traced[0, traced] = True
    own, twin, noise = (np.tile(own if c is None else c, (4, 1)) for c in (own, twin, noise))
    total, noise = np.array([[own, twin, 0 * own]]), np.array([[noise, 0 * own, 0 * own]])
    return NoiseTraces(total, noise, None, None, None, is_traced, np.array([rounding]), 2 / 3)


def test_a_size_is_resolved_until_the_twin_parts_the_trace_ends_or_the_noise_saturates():
    own, between = SIZES**-0.5, np.sqrt(SIZES[11] * SIZES[12])

    def resolved(sizes, saturation=math.inf, **traces):
        quantity = SimpleNamespace(saturation=saturation)
        found = samples.resolved_by_stand_ins(
            np.array(sizes), traces_of(own, **traces), 0, quantity
        )
        return found.tolist()

    assert resolved([1e3, 1e18]) == [True, True]
    assert resolved(SIZES[[9, 10]] * [1, 1.01], traced=slice(4, 11)) == [True, False]
    assert resolved([1e3, 1e5], saturation=1e-2, noise=10 * own) == [False, True]
    assert resolved([1e3, 1e5], twin=2 * own) == [False, False]
    # In units of the allowed difference. A lone miss is forgiven, and a late return is not.
    apart = np.full(len(SIZES), 0.25)
    apart[[7, 12, 13]] = 9, 2, 9
    twin = own * np.exp(0.05 * apart)
    assert resolved([*SIZES[[7, 11]], between, *SIZES[[12, 16]]], twin=twin) == [1, 1, 1, 0, 0]
    errors = 1 + np.linspace(0, 1, 40)[:, None] * np.ones(3)
    found = samples.resolved_by_real_twin(errors, errors * [1.15, 2, 2], 2 / 3)
    assert found.tolist() == [True, False, False]


@pytest.mark.parametrize("replicates", [2, 3, 30])
def test_real_errors_are_compared_at_the_last_traced_and_visible_sizes(replicates):
    sizes = np.array([20, 1e3, 1e4, 1e5, 1e6, 1e7, 1e12, 10 * SIZES[LAST_NOISY]])
    spread = np.exp(np.linspace(-0.1, 0.1, replicates))
    spread /= np.sqrt(np.mean(spread**2))
    errors = spread[:, None] * sizes**-0.5 * [9, 9, 9, 4, 1, 2, 1e-2, 1e9]
    traces = traces_of(SIZES**-0.5, rounding=1e-7)
    found = samples.Comparison(sizes, errors, traces, 0)
    assert found.factor == pytest.approx(2)
    assert found._spread == pytest.approx(np.log(spread).std(ddof=1), rel=0.02)
    low, high = stats.ttest_1samp(np.log(spread), 0).confidence_interval()
    assert found.has_too_few_replicates == (high - low > 2 * math.log(3)) == (replicates == 2)
    allowed = 1.5 * math.exp(3 * found._spread * math.sqrt(1 / replicates + 1 / 4))
    for factor, disagrees in [(0.99 * allowed, False), (1.01 * allowed, True)]:
        for found.factor in (factor, 1 / factor):
            assert found.disagrees is disagrees
    unseen = samples.Comparison(sizes[[0, -1]], errors[:, [0, -1]], traces, 0)
    assert (unseen.factor, unseen.disagrees, unseen.has_too_few_replicates) == (1, False, False)


def test_only_a_coarser_twin_gets_a_twin_and_more_replicates_get_more_draws():
    def law(share, depth):
        return SimpleNamespace(
            twin=lambda: SimpleNamespace(law=law(share, depth - 1), share=share) if depth else None
        )

    counts = [
        len(Lattices.of(law(*keys)).laws) for keys in [(0.5, 0), (0.5, 1), (0.5, 5), (1.5, 5)]
    ]
    assert counts == [1, 2, 3, 2]
    assert 1 < draw_count(2) < draw_count(100) < draw_count(10**4) == draw_count(10**5)


def noise_of(own, twin, faint, half_degree=1.0, rounding=0.0):
    """The draws are multiples of one curve, and the second twin was not traced."""
    sizes = np.array([1.0, 3, 2, 1])[:, None]
    full = np.where(np.arange(len(SIZES)) <= LAST_NOISY, [own, twin, np.nan * own], np.nan)
    full, faint = full[None, :, None] * sizes, np.tile(faint * sizes, (1, 3, 1, 1))
    halves = full[:, 0, 0] / 2**half_degree, faint[:, 0, 0] / 2
    is_traced = np.ones((1, len(SIZES)), bool)
    traces = NoiseTraces(full, full, faint, *halves, is_traced, np.array([rounding]), 2 / 3)
    return noise_exponent(traces, 0, 0)


def test_full_noise_counts_while_it_is_resolved_visible_and_answers_to_its_strength():
    own, none, columns = SIZES**-0.25, np.nan * SIZES, np.arange(len(SIZES))
    for found in [
        noise_of(own, np.where(columns > 20, 2, 1) * own, none),
        noise_of(own, own, none, rounding=own[20] * 3.75**0.5 / 31),
        noise_of(own, own, none, half_degree=np.where(columns > 20, 0.5, 1)),
        noise_of(
            np.minimum(own, own[14]), np.minimum(own, own[14]), none, 1.0 * (abs(columns - 17) < 4)
        ),
    ]:
        assert (*found[:3], found.last_size) == pytest.approx((0.25, 0.25, 0.25, SIZES[20]))
    early = noise_of(own, np.where(columns > 10, 2, 1) * own, none)
    assert (early.high, early.last_size) == (math.inf, pytest.approx(SIZES[10]))


def test_faint_noise_is_trusted_where_the_full_noise_nears_it_and_else_only_lowers_a_smaller_one():
    faint, line = SIZES**0.1 / 1e8, SIZES**-0.4

    def found(own):
        return noise_of(own, own, faint)

    end = SIZES / SIZES[LAST_NOISY]
    for own in (line * (1 + 0.1 * end**-0.1), line * 0.7 * end**0.05):
        assert found(own).last_size == pytest.approx(1e200)
    larger, smaller = found(9 * line * end**-0.1), found(line * 0.1 * end**-0.001)
    assert larger[:3] == pytest.approx([0.5] * 3)
    assert smaller[:3] == pytest.approx([0.401, 0.4, 0.401]) and smaller.doubt in Doubt


def test_an_interval_has_its_margin_on_both_sides_and_names_its_largest_doubt():
    logs, line = np.geomspace(31, 60, 9), np.exp(-0.2 * np.geomspace(31, 60, 9))
    draws = line * np.exp(np.outer([-1e-4, 1e-4], logs - 50))
    found = exponent_of(logs, np.array([draws] * 3), 2 / 3)
    margin = _Window(logs).sampling_error(draws)
    assert found[:3] == pytest.approx((0.2, 0.2 - margin, 0.2 + margin), rel=1e-4)
    assert found.doubt is Doubt.SAMPLING
    twin = line * np.exp(1e-3 * logs)
    found = exponent_of(logs, np.array([line, twin, twin])[:, None], 2 / 3)
    assert (found[:3], found.doubt) == (pytest.approx((0.2, 0.2, 0.202)), Doubt.LATTICE)
    for count, curves in [(4, np.ones((3, 1, 4))), (5, np.full((3, 1, 5), np.nan))]:
        unknown = exponent_of(logs[:count], curves, 2 / 3)
        assert (unknown.high, unknown.last_size) == (
            math.inf,
            pytest.approx(math.exp(logs[count - 1])),
        )
    assert exponent_of(logs[:5], np.tile(line[:5], (3, 1, 1)), 2 / 3).value == pytest.approx(0.2)


def test_an_open_interval_of_a_bias_names_why_it_is_open():
    ended, flat = np.where(SIZES < 1e9, 0.1, 0), np.ones(len(SIZES))
    assert bias_of(ended, 1.001 * ended)[2:4] == (math.inf, Doubt.BENDING)
    assert bias_of(flat, flat, whole=SIZES**-0.01)[2:4] == (math.inf, Doubt.SATURATION)


def test_a_saturated_noise_ends_at_its_last_size():
    own = SIZES**-0.25
    found = noise_of(own, own, np.nan * SIZES, half_degree=0.1)
    assert found[3:] == (Doubt.SATURATION, pytest.approx(SIZES[LAST_NOISY]))


def test_scatter_about_a_straight_line_counts_as_bending():
    curve = np.exp(-0.3 * LOGS + 0.05 * (-1) ** np.arange(len(LOGS)))
    faint_drift = np.exp(-1e-4 * LOGS)
    curves = np.array([curve * faint_drift**n for n in range(3)])
    assert exponent_of(LOGS, curves[:, None], 2 / 3).doubt == Doubt.BENDING
