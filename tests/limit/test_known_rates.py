"""Whole studies whose limit is known in closed form, posed as a user would pose them."""

import numpy as np
import pytest
import untruncated
from helpers import SIGNS, TABLE, law

import ckcca
from benchmarks.blind_claims import blind_verdicts, nuclear, squared
from ckcca.methods import Schedule, adaptive, oracle
from ckcca.study.verdicts import DECIDED, UNDECIDED
from ckcca.theory.claims import BUILT_IN

SHIFT = {"family": "shift", "alpha": 4, "scale": 3, "points": 97}
ROUGH, MEDIUM, SMOOTH = (SHIFT | {"beta": 1.5}, SHIFT | {"beta": 2.5}, SHIFT | {"beta": 8.5})
SMOOTH |= {"scale": 10}
SMALL = MEDIUM | {"points": 45}
TURNED = TABLE | {
    "probabilities": [[[9], [1]], [[5], [5]], [[5], [5]], [[1], [9]]],
    "kernel": "linear",
    "points": {"x": [[0.8, 0.6], [0.8, -0.6], [-0.8, 0.6], [-0.8, -0.6]], "y": [1, -1]},
}


def plain(sample, theta):
    return sample.estimate(sample.size**-theta).operator


def study(scenario, *claims, quantity="hs", **keys):
    """A claim is an exponent, or a mapping of its keys. They are named 0, 1 and so on."""
    name = getattr(quantity, "__name__", quantity)
    given = (one if isinstance(one, dict) else {"exponent": one} for one in claims)
    config = {"scenarios": {"it": scenario}, "replicates": 6, "quantities": quantity}
    config["claims"] = {str(n): one | {"quantity": name} for n, one in enumerate(given)}
    return ckcca.run_study(config | {"m": {"min": 1e3, "max": 1e15, "per_decade": 1 / 3}} | keys)


def judged(*arguments, **keys):
    verdicts = study(*arguments, **keys).verdicts
    return verdicts[verdicts.claim.str.isdigit()]


@pytest.mark.slow
def test_the_lattices_own_rate_is_not_taken_for_the_laws():
    rows = judged(MEDIUM, 0.5, 0.25, methods=plain, theta=1)
    assert rows.verdict[0] == "violated"
    assert rows.verdict[1] in ("tight", *UNDECIDED)
    assert rows.limit_low[0] < 0.25 < rows.limit_high[0] < 0.3


def test_a_noisier_method_is_less_resolved_and_the_reason_names_the_key():
    def unridged(sample):
        return sample.estimate(float(sample.size) ** -3).operator

    tables = study(SMALL, 0.5, methods=unridged)
    assert not tables.errors.resolved.any()
    (row,) = tables.verdicts.itertuples()
    assert (row.verdict, row.reason) == (
        "unresolved",
        "too coarse a lattice or basis: raise `points`",
    )


def test_a_bias_that_still_bends_at_the_last_sample_is_followed_to_its_limit():
    scenario = SMOOTH | {"scale": 0.1, "points": 17}
    claim = "min(s*theta, 1/2 - 3*theta/2)"
    (row,) = judged(scenario, claim, quantity="operator", theta=0.1).itertuples()
    assert (row.verdict, row.limit) == ("tight", pytest.approx(0.1, abs=1e-3))
    assert row.measured < 0.08
    assert "no sample reached" in row.scope and row.limit_m > 1e15


def test_a_slower_bias_under_the_noise_sets_the_limit():
    rows = judged(SMOOTH | {"points": 45}, 0.345, 0.3, quantity="operator", theta=0.3)
    assert rows.verdict.tolist() == ["violated", "tight"]
    assert rows.measured[0] > 0.345


@pytest.mark.slow
def test_a_norm_that_the_lattice_cuts_short_still_gets_its_rate():
    tables = study(ROUGH, 0.038, 0.025, quantity=nuclear, theta=0.2, replicates=3)
    assert tables.verdicts.verdict.tolist() == ["violated", "tight"]
    assert not tables.errors.resolved[1:].any()


@pytest.mark.slow
def test_a_logarithm_does_not_flip_a_claim():
    def logarithmic(sample):
        return sample.estimate(np.log(sample.size) * sample.size**-0.2)

    rows = judged(MEDIUM, 0.1, 0.125, 0.075, methods=logarithmic)
    assert rows.verdict.tolist() == ["tight", "violated", "slack"]


@pytest.mark.slow
def test_a_claim_clearly_above_the_limit_passes_only_by_its_own_tolerance():
    bold, lower = {"exponent": 0.43}, {"bound": "lower"}
    claims = [bold, bold | {"tolerance": 0.15}, 0.4, bold | lower, {"exponent": 0.3} | lower]
    rows = judged(SMOOTH, *claims, {"exponent": 0.6} | lower, theta=0.4)
    assert " ".join(rows.verdict) == "violated tight tight tight violated slack"


def normal(x, y):
    return np.exp(-(x**2 - 1.4 * x * y + y**2) / 1.02)


@pytest.mark.parametrize(
    ("r", "verdict", "reason"),
    [(0.16, "tight", ""), (0.3, "unresolved", "the exact bias contradicts the stated exponents")],
)
@pytest.mark.slow
def test_a_stated_smoothness_is_checked_before_the_paper_is_blamed(r, verdict, reason):
    scenario = {"family": "density", "density": normal, "gamma": 0.5, "scale": 0.1}
    scenario |= {"bounds": dict.fromkeys("xy", (-9, 9)), "regularity": {"r": r}}
    verdicts = study(scenario, theta=0.05).verdicts.set_index("claim")
    assert verdicts.verdict["theorem-1-corrected"] == verdict
    assert verdicts.reason["theorem-1-corrected"].startswith(reason)


@pytest.mark.parametrize("claim", [claim.name for claim in BUILT_IN])
def test_a_wrong_method_violates_each_built_in_claim(monkeypatch, claim):
    def verdicts():
        scenario = TURNED | {"quantities": ["hs", "subspace_x"], "theta": 0.25}
        methods = "oracle" if claim == "best-rate" else "schedule"
        table = study(scenario, methods=methods, replicates=20).verdicts
        return set(table.verdict[table.claim == claim])

    assert verdicts() <= {"tight", "slack"}
    monkeypatch.setattr(Schedule, "epsilon", lambda self, size, theta: size**-0.02)
    monkeypatch.setattr(oracle, "best_epsilon", lambda sample, truth: sample.size**-0.02)
    assert verdicts() == {"violated"}


def test_a_wrong_adaptive_rule_violates_the_best_rate_on_a_lattice(monkeypatch):
    monkeypatch.setattr(adaptive, "choose_epsilon", lambda sample: sample.size**-0.3)
    assert study(SMALL, methods="adaptive").verdicts.verdict.tolist() == ["violated"]


def growing(sample, theta):
    return plain(sample, theta) * sample.size**0.5


def offset(sample, theta):
    return plain(sample, theta) + 1e-3


def dithered(sample, theta):
    estimate = plain(sample, theta)
    return estimate + sample.rng.normal(size=estimate.shape) * sample.size**-0.05


def floored(sample, theta):
    return sample.estimate(max(sample.size**-theta, 1e-3))


@pytest.mark.parametrize("method", [growing, offset, dithered, floored])
def test_a_method_whose_error_stalls_or_grows_is_violated(method):
    assert judged(SMALL, 0.15, methods=method, theta=0.3).verdict.tolist() == ["violated"]


@pytest.mark.parametrize("methods", ["schedule", plain])
def test_a_finite_law_gets_no_verdict_until_epsilon_is_below_its_spectrum(methods):
    """Its limit is θ. But for many decades of ε, its bias falls as the normal law's does."""
    nodes = np.linspace(-4, 4, 16)
    table = {"family": "table", "probabilities": normal(nodes, nodes[:, None])[..., None]}
    table |= {"kernel": "rbf", "gamma": 0.5, "points": {"x": nodes, "y": nodes}}
    rows = judged(table, "theta", methods=methods, theta=[0.01, 0.3])
    assert rows.verdict.tolist() == ["pre-asymptotic", "tight"]
    assert "raise `theta`" in rows.reason[0]


def test_a_square_has_twice_the_exponent():
    rows = judged(TABLE, "2*min(theta, 1/2)", quantity=squared, methods=plain, theta=[0.2, 0.8])
    assert rows.verdict.tolist() == ["tight"] * 2
    np.testing.assert_allclose(rows.limit, [0.4, 1], atol=1e-3)


def test_second_order_noise_leads_where_the_first_order_vanishes():
    def square_of_v(estimate, truth):
        return abs(np.sum(estimate**2) - np.sum(truth**2))

    independent = TABLE | {"probabilities": np.ones((3, 3, 1))}
    keys = {"quantity": square_of_v, "methods": plain, "theta": 1, "replicates": 20}
    assert judged(independent, 1, 0.5, **keys).verdict.tolist() == ["tight", "slack"]
    assert judged(TABLE, 1, 0.5, **keys).verdict.tolist() == ["violated", "tight"]


@pytest.mark.slow
def test_a_method_whose_work_grows_with_m_is_not_followed_for_ever():
    def landweber(sample):
        moments, slopes = sample.moments, 0 * sample.moments.yx
        for _ in range(int(sample.size**0.2)):
            slopes += moments.yx - slopes @ moments.xx
        return slopes + 1 / sample.size**0.05

    (row,) = judged(SIGNS, 0.3, methods=landweber, m=[1e3, 1e6]).itertuples()
    assert row.verdict == "violated"
    assert row.limit_m < 1e40


def test_two_replicates_confirm_nothing_of_a_noisy_number():
    (row,) = judged(SIGNS, 0.5, theta=1, replicates=2).itertuples()
    assert (row.verdict, row.reason) == ("unresolved", "too few replicates: raise `replicates`")
    assert judged(SIGNS, 0.5, theta=1, replicates=20).verdict.tolist() == ["tight"]


def test_a_method_that_reads_rows_is_resolved_by_real_samples_of_the_twin():
    def reading(sample, rows, theta):
        return plain(sample, theta)

    keys = {"methods": reading, "theta": [0.2, 1], "m": [1e2, 1e3, 1e4, 1e5]}
    tables = study(MEDIUM | {"points": 21}, 0.5, **keys)
    resolved = tables.errors.groupby("theta").resolved.sum()
    assert resolved[0.2] == 4 and resolved[1] < 3
    assert tables.verdicts.verdict.tolist() == ["violated", "unresolved"]
    assert set(tables.verdicts.scope) == {"the simulated sizes only"}


def test_resolved_sizes_are_within_a_tenth_of_the_continuous_laws():
    errors = study(ROUGH | {"points": 45}, theta=0.2, m={"min": 1e3, "max": 1e17}).errors
    whole = law(**ROUGH | {"points": None})
    ratios = errors.bias / [untruncated.profile(whole, one)[0] for one in errors.epsilon]
    assert 3 < errors.resolved.sum() < len(errors)
    assert ratios[errors.resolved].min() > 0.9 > ratios.min()


def test_a_users_law_says_where_its_features_stop():
    class Short(ckcca.Scenario):
        def covariance(self):
            return np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])

        def sample(self, size, rng):
            return tuple(np.linalg.cholesky(self.covariance()) @ rng.standard_normal((3, size)))

        def resolves(self, epsilon):
            return epsilon > 0.03

    keys = {"m": [1e2, 1e3, 1e4, 1e5], "theta": 0.4, "replicates": 4}
    errors = study({"family": "custom", "class": Short}, **keys).errors
    assert errors.resolved.tolist() == [True, True, False, False]


@pytest.mark.slow
def test_a_small_blind_trial():
    rows = blind_verdicts(seed=0, laws=4)
    decided = rows[rows.verdict.isin(DECIDED)]
    assert len(rows) >= 60 and len(decided) >= 0.7 * len(rows)
    assert (decided.verdict == decided.answer).all()
    assert (rows.reason[~rows.verdict.isin(DECIDED)].str.contains("`")).all()
