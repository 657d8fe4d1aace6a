import numpy as np
import pytest

from ckcca.audit import theorems
from ckcca.audit.finding import Finding
from ckcca.study.outcome import Outcome
from ckcca.theory.claims import Claim
from ckcca.theory.exponents import guaranteed

# The fit window.
SIZES = 10.0 ** np.arange(11, 16)
EXPONENTS = ("printed exponent is", "corrected one", "samples' slope is", "limit")


def exponent_of(errors):
    return -np.polyfit(np.log(SIZES), np.log(errors), 1)[0]


def test_theorem_1s_error_is_the_ridges_bias(found, figure):
    theta, evidence = 0.1, found(theorems.theorem_1).evidence
    measured = exponent_of(1 - 1 / (1 + SIZES**-theta))
    expected = [1 / 2 - 3 * theta / 2, theta, measured, theta]
    assert [figure(evidence, words) for words in EXPONENTS] == pytest.approx(expected, abs=6e-4)


def test_theorem_2s_distance_is_the_ridges_turn(found, figure):
    theta, finding = 1 / 15, found(theorems.theorem_2)
    wide, narrow = (np.sqrt(value / (value + SIZES**-theta)) for value in (0.6, 0.4))
    measured = exponent_of(np.sin(np.arctan2(wide, narrow) - np.pi / 4))
    expected = [(1 / 2 - 3 * theta / 2) / 2, theta / 2, measured, theta]
    figures = [figure(finding.evidence, words) for words in EXPONENTS]
    assert figures == pytest.approx(expected, abs=6e-4)
    # The rate, then Davis–Kahan on each replicate at each m.
    assert finding.corrected == [True] * (1 + 20 * 13)


@pytest.mark.parametrize(("share", "holds"), [(0.99, True), (1.01, False)])
def test_davis_kahan_has_the_factor_4_over_the_gap_in_sigma_squared(
    monkeypatch, figure, share, holds
):
    tau, run = 2 * 0.4**2, theorems._run

    def with_set_errors(*arguments, **table):
        outcome = run(*arguments, **table)
        list(outcome.rate_rows())
        errors = {"hs": [0.01, 0.01], "subspace_x": [0, share * 4 * 0.01 / tau]}
        monkeypatch.setattr(Outcome, "errors", lambda _, one: np.array(errors[one.quantity.name]))
        return outcome

    monkeypatch.setattr(theorems, "_run", with_set_errors)
    row = theorems.theorem_2(np.random.default_rng(0)).row()
    assert (figure(row["evidence"], "at most"), row["correction_holds"]) == (share, holds)


def test_a_promise_that_is_kept_holds(monkeypatch):
    monkeypatch.setattr(Claim, "claimed", lambda *_: 0.1)
    assert theorems.theorem_1(np.random.default_rng(0)).status == "holds"


@pytest.mark.parametrize("r", [0.5, 1, 1.1, 2, 2.1, 10])
def test_where_the_corrections_say_that_the_printed_rates_fail(r):
    for theta in (0.01, 1 / 7 - 1e-3, 1 / 7 + 1e-3, 0.199, 0.201, 0.33):
        printed, corrected = guaranteed(theta, r), guaranteed(theta, min(r, 1))
        assert (printed > corrected) == (r > 1 and theta < 1 / 5)
        assert (printed / 2 > corrected) == (r > 2 and theta < 1 / 7)


def rate(quantity, printed, corrected):
    verdicts = {"verdict_printed": printed, "verdict_corrected": corrected}
    return {"quantity": quantity, **verdicts}


RATES = [
    rate("hs", "violated", "tight"),
    rate("hs", "violated", "pre-asymptotic"),
    rate("hs", "slack", "slack"),
    rate("hs", "unresolved", "unresolved"),
    rate("subspace_x", "violated", "violated"),
    rate("subspace_y", "tight", "slack"),
]


def with_study(claim, quantiles=()):
    bounds = [{"theorem": "theorem-1", "quantile": value, "bound": 4} for value in quantiles]
    finding = Finding(claim, "§2", "Said.", "Seen.", [False], corrected=[True])
    return theorems.with_study(finding, RATES, bounds)


def test_the_studys_decided_rates_count_as_evidence():
    first, second = with_study("theorem-1"), with_study("theorem-2", [9])
    assert (first.printed, first.corrected) == ([False, False, False, True], [True] * 3)
    assert first.evidence == (
        "Seen. In this study, 2 of 3 decided rates violate the printed exponent, and 0 of 2 the "
        "corrected one."
    )
    assert (second.printed, second.corrected) == ([False, False, True], [True, False, True])
    assert with_study("lemma-1").evidence == "Seen."


def test_a_quantile_above_the_corrected_bound_fails_the_correction():
    finding = with_study("theorem-1", [1, 4, 5.2])
    assert finding.corrected[3:] == [True, True, False]
    assert finding.evidence.endswith(
        r"one. Error quantiles reach $1.3 \times 10^{0}$ of the corrected bound."
    )
