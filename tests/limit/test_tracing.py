"""The tracing of a law whose curves are known in closed form, and what stops or extends it."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import SIGNS, experiment
from numpy.testing import assert_allclose, assert_array_equal

from ckcca.study.limit import evidence, noise_tracing, reasons
from ckcca.study.limit.bench import Bench
from ckcca.study.limit.bias_tracing import noiseless_errors, trace_bias, trace_exact_bias
from ckcca.study.limit.completeness import Completeness, _Probe
from ckcca.study.limit.evidence import Evidence
from ckcca.study.limit.exponent import Doubt, Exponent
from ckcca.study.limit.stand_ins import FAINT_SIZE, StandIns, _summed_moves
from ckcca.study.limit.traces import FIRST_NOISY, LAST_NOISY, SIZES, Lattices


def signs(scale=1, **keys):
    """Each λ is scale², and V = ½."""
    points = {block: [scale, -scale] for block in "xy"}
    keys = {"m": [1e3, 1e6], "theta": 0.25, "quantities": "hs", "epsilon_scale": 1} | keys
    return experiment(**SIGNS | {"points": points} | keys)


def bias_at(epsilon, variance=1):
    return epsilon / (variance + epsilon) / 2


@pytest.mark.parametrize("theta", [0.25, 1])
def test_a_bias_is_traced_until_it_is_gone_and_complete_once_epsilon_is_below_its_eigenvalues(
    theta,
):
    one = signs(0.1, theta=theta)
    traces = trace_bias(one, Lattices.of(one.law))
    expected = bias_at(SIZES.round() ** -theta, 0.01)
    # It goes on for one size beyond both the samples and the last visible bias.
    count = 1 + np.count_nonzero((expected > traces.least_visible()[0]) | (SIZES <= 1e6))
    expected[count:] = np.nan
    assert_allclose(traces.curves[0, 0], expected, atol=1e-15)
    assert_array_equal(traces.whole[0], traces.curves[0, 0])
    assert traces.first_complete[0] == np.count_nonzero(SIZES**-theta > 0.01)


def test_a_twin_fills_the_later_places_and_the_exact_bias_needs_stated_exponents():
    one, twin = signs(theta=0.05), signs(2)
    lattices = Lattices([one.law, twin.law], 0.5)
    traces = trace_bias(one, lattices)
    assert_allclose(traces.curves[0, 1:, :3], [bias_at(SIZES[:3].round() ** -0.05, 4)] * 2)
    assert np.isfinite(traces.curves[0, 0]).all()
    assert_array_equal(traces.whole[0], traces.curves[0, 0])
    assert not traces.first_complete.any()
    for states in (False, True):
        family = SimpleNamespace(states_exponents=lambda states=states: states)
        exact = trace_exact_bias(
            SimpleNamespace(family=family, spectral_filter=one.spectral_filter), lattices
        )
        expected = [bias_at(1 / SIZES, variance) for variance in (1, 4, 4)]
        assert_allclose(exact.curves[0], np.where(states, expected, np.nan), atol=1e-15)
        assert_array_equal(exact.whole, exact.curves[:, 0])
        assert (exact.twin_share, exact.first_complete.tolist()) == (0.5, [0])
        assert 0 < exact.least_visible() < 1e-9


@pytest.fixture(scope="module")
def traced():
    return Evidence.of(signs(theta=0.05), 2)


def test_full_and_faint_noise_are_one_linear_response_at_two_strengths(traced):
    noise, late = traced.noise, np.s_[LAST_NOISY - 3 : LAST_NOISY + 1]
    assert_array_equal(np.flatnonzero(noise.is_traced[0]), range(FIRST_NOISY, len(SIZES)))
    assert np.isnan(noise.noise[..., LAST_NOISY + 1 :]).all()
    scaled = noise.faint_noise[..., late] * np.sqrt(FAINT_SIZE / SIZES[late])
    assert_allclose(noise.noise[..., late], scaled, rtol=1e-3)
    assert_allclose(2 * noise.half_noise[0, late], noise.noise[0, 0, 0, late], rtol=1e-3)
    assert_allclose(2 * noise.half_faint_noise[0], noise.faint_noise[0, 0, 0], rtol=1e-3)
    moved = np.abs(noise.total - traced.bias.curves[:, :, None])
    assert_allclose(moved[..., late], noise.noise[..., late], rtol=1e-3)


def test_evidence_survives_its_arrays_and_gives_each_part_its_exponent(traced, monkeypatch):
    again = Evidence.from_arrays(traced.arrays())
    np.testing.assert_equal(tuple(again), tuple(traced))
    assert (again.has_twin, again.has_the_spectrum) == (False, True)
    assert np.isnan(again.real_twin_errors).all()
    parts = again.parts(0, 1e6)
    assert (parts["bias"].value, parts["noise"].value) == pytest.approx((0.05, 0.5), abs=1e-3)
    unresolved = again._replace(has_the_spectrum=False).parts(0, 1e6)
    assert [unresolved[name].high for name in parts] == [np.inf] * 2
    monkeypatch.setattr(evidence, "bias_exponent", lambda *given: given[1:])
    assert (again.parts(0, 1e6)["bias"], again.exact_bias_order()) == ((0, 1e6), (0,))


@pytest.mark.parametrize(("scale", "parts"), [(1, False), (0.1, True)])
def test_noise_is_traced_sparsely_long_before_the_twins_part_and_not_after(scale, parts):
    one = signs(theta=0.05)
    traces = noise_tracing.trace_noise(one, Lattices([one.law, signs(scale).law], 0.5), 4)
    columns = np.flatnonzero(traces.is_traced[0])
    assert columns[0] == FIRST_NOISY and np.isfinite(traces.faint_noise[0, :, :, FIRST_NOISY]).all()
    if parts:
        assert len(columns) < 5 and set(np.diff(columns)) == {1}
    else:
        # The slopes are read from the later half of log m.
        assert {LAST_NOISY, *np.flatnonzero(SIZES > 1e100)} < set(columns)
        assert np.diff(columns).max() == noise_tracing._EARLY_STRIDE


def test_a_bench_leaves_out_an_epsilon_that_its_law_does_not_resolve(monkeypatch):
    one = signs(theta=[0.25, 0.5])
    bench = Bench(one, one.law, next(zip(*one.law.shared_fluctuations([one.law], 2), strict=True)))
    monkeypatch.setattr(type(one.law), "resolves", lambda _, epsilon: epsilon > 0.05)
    references = bench.estimates(one.runs, bench.stand_ins.noiseless(1e4))
    assert [run.theta for run in references] == [0.25]
    moved = bench.estimates(references, bench.stand_ins.faint(1e4, 0))
    assert_array_equal(
        bench.whole_faint_noise(references, 1e4), bench.distances(moved, references)[:2]
    )


def test_noise_fades_out_of_the_features_that_the_rows_are_too_few_for():
    moves = [np.array([1, 0.3, 0.2, 0.4]), np.array([-1, 0.3, -0.2, 0.4])]
    assert_allclose(_summed_moves(np.array([1, 0.1, 0.1, 0.01]), moves), [1, 14, 14, 1614])
    one = signs(2)
    exact = one.law.population.covariances()
    stand_ins = StandIns(one.law, one.spectral_filter, [exact])

    def moved(size):
        return (stand_ins.noisy(size, 0).moments.yx / exact.yx - 1).item() * size**0.5

    # The squared relative change is 1/m, so at m = 10 each of the two blocks halves the noise.
    assert [moved(size) for size in (1, 10, 1e4)] == pytest.approx([0, 1 / 4, 1], abs=1e-6)
    whole, only = stand_ins.shaken_moments(1e-3), stand_ins.shaken_moments(2e-3, only=(1, 0))
    assert only.xx == exact.xx != whole.xx
    assert only.yx - exact.yx == pytest.approx(2 * (whole.yx - exact.yx))
    assert 1e-5 < abs(whole.yx - exact.yx) / 4 < 4e-3


@pytest.mark.parametrize(
    ("earlier", "later", "waiting"),
    [
        # Each is an ε and an entry. The least eigenvalue is 1, and the true entry is ½.
        ((3, 0.5), (2, 0.5), True),
        ((3, 0.5), (3, 0.5), False),
        ((3, 0.5), (0.9, 0.5), False),
        ((None, 0.5), (2, 0.5), False),
        ((3, 0.5), (None, 0.5), False),
        ((None, 0.2), (None, -0.24), True),
        ((None, 0.2), (None, 0.26), False),
        ((None, 0.2), (None, 0.2), False),
    ],
)
def test_a_method_is_incomplete_while_its_ridge_or_an_entry_is_on_its_way(earlier, later, waiting):
    one = signs()
    watch = Completeness(Bench(one, one.law))
    first, second = (
        SimpleNamespace(epsilon=e, operator=np.array([[v]])) for e, v in (earlier, later)
    )
    assert watch.still_taking_in({"run": first}, 10) == []
    assert watch.still_taking_in({"run": second}, 20) == ["run"] * waiting


@pytest.mark.parametrize(
    ("theta", "moves", "blind"), [(0.25, 1, False), (0.1, 1, True), (0.1, 0, False)]
)
def test_a_method_is_blind_while_it_follows_less_than_half_of_a_probe(theta, moves, blind):
    """At m = 1e4, ε is 0.1 or 0.4, beside eigenvalues of 0.25."""
    one = signs(0.5, theta=theta)
    bench, exact = Bench(one, one.law), one.law.population.covariances()
    watch = Completeness(bench)
    watch._probes = [_Probe(exact._replace(yx=exact.yx + 0.25e-3), 1e-3)]
    earlier, later = (
        bench.estimates(one.runs, bench.stand_ins.noiseless(size))[one.runs[0]]
        for size in (1e4 - moves, 1e4)
    )
    assert watch._is_blind_to_a_feature(one.runs[0], 1e4, earlier, later) is blind


def test_a_stand_in_repeats_its_randomness_and_answers_for_its_law_once():
    one, asked = signs(), []
    exact = one.law.population.covariances()
    stand_ins = StandIns(one.law, one.spectral_filter, [exact])
    samples = stand_ins.noisy(1e30, 0), stand_ins.faint(1e30, 0), stand_ins.noiseless(1e30)

    def estimate(sample):
        asked.append(sample)
        return sample.moments.yx.item()

    assert [sample.of_the_law(estimate) for sample in samples] == [exact.yx.item()] * 3
    assert asked == [samples[2]] and np.log10(samples[0].size) == 30
    assert len({sample.rng().random() for sample in (*samples, stand_ins.noiseless(10))}) == 1
    np.testing.assert_equal(
        tuple(samples[0].draw.pairs()), tuple(one.law.whole_population().pairs())
    )


@pytest.mark.parametrize(
    ("doubt", "remedy", "text"),
    [
        (Doubt.LATTICE, "raise `points`", "too coarse a lattice or basis: raise `points`"),
        (
            Doubt.LATTICE,
            None,
            "the bias curve still bends .*: raise `theta`, or lower `epsilon_scale`",
        ),
        (Doubt.BENDING, "raise `points`", "the bias curve still bends .*: raise `points`"),
        (Doubt.SAMPLING, None, "too few replicates: .*"),
        (Doubt.SATURATION, "raise `points`", "the bias is .* saturates: raise `points`"),
        (Doubt.FAILURE, None, "no bias curve: .*"),
    ],
)
def test_each_doubt_has_its_reason_and_its_remedy(doubt, remedy, text):
    assert re.fullmatch(text, reasons.of_a_part("bias", Exponent(doubt=doubt), remedy))


def test_a_faint_stand_in_is_the_noisy_one_of_the_faint_size():
    one = signs()
    stand_ins = StandIns(one.law, one.spectral_filter, [one.law.population.covariances()])
    assert stand_ins.faint(10, 0).moments.yx == stand_ins.noisy(FAINT_SIZE, 0).moments.yx


def test_the_spot_check_is_the_bias_at_every_size():
    errors = noiseless_errors(signs(0.1))
    assert_allclose(errors[:, 0], bias_at(SIZES.round() ** -0.25, 0.01), atol=1e-15)
