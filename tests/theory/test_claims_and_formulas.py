import math
from dataclasses import replace

import pytest
from helpers import THREE_SYMBOLS

from ckcca import run_study
from ckcca.theory import claims, exponents
from ckcca.theory.formulas import Formula

VALUES = {"theta": 0.1, "r": 2, "q": 3, "t": 4, "s": 1, "alpha": 4, "b": 0.5, "g": 0.25}


@pytest.mark.parametrize(
    ("name", "theta", "expected"),
    [
        ("theorem-1", 0.1, 0.2),
        ("theorem-1", 0.3, 0.05),
        ("theorem-1", 1 / 3, math.nan),
        ("theorem-2", 0.1, 0.1),
        ("theorem-2", 0.3, 0.025),
        ("theorem-2", 0.4, math.nan),
        ("theorem-1-corrected", 0.1, 0.1),
        ("theorem-1-corrected", 0.3, 0.05),
        ("theorem-2-corrected", 0.1, 0.05),
        ("theorem-2-corrected", 0.3, 0.025),
        ("sharp", 0.4, 0.2),
        ("sharp", 0.8, 0.3),
        ("best-rate", math.nan, 1 / 3),
    ],
)
def test_built_in_claims_by_hand(name, theta, expected):
    (claim,) = (one for one in claims.BUILT_IN if one.name == name)
    assert claim.claimed(VALUES | {"theta": theta}) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("roughest", "rqt")
def test_the_printed_exponent_follows_the_least_of_r_q_and_t(roughest):
    assert claims.PRINTED[0].claimed(VALUES | {roughest: 0.5}) == pytest.approx(0.05)
    assert math.isnan(claims.PRINTED[0].claimed(VALUES | {roughest: 0}))


@pytest.mark.parametrize(
    ("method", "quantity", "names"),
    [
        ("schedule", "hs", "theorem-1 theorem-1-corrected sharp"),
        ("schedule", "subspace_x", "theorem-2 theorem-2-corrected sharp"),
        ("schedule", "subspace_y", "theorem-2 theorem-2-corrected sharp"),
        ("schedule", "noise", ""),
        ("adaptive", "hs", "best-rate"),
        ("oracle", "hs", "best-rate"),
        ("oracle", "subspace_x", ""),
        ("mine", "hs", ""),
    ],
)
def test_each_built_in_claim_speaks_of_its_own_curves(method, quantity, names):
    has_theta = method in ("schedule", "mine")
    speaking = [one for one in claims.BUILT_IN if one.speaks_of("any", method, has_theta, quantity)]
    assert [one.name for one in speaking] == names.split()


def test_a_claim_keeps_to_its_scenarios_and_needs_theta_if_its_condition_does():
    flat = claims.Claim("flat", Formula.parse(0.2), ("hs",), scenarios=("a",))
    assert flat.speaks_of("a", "oracle", False, "hs")
    assert not flat.speaks_of("b", "oracle", False, "hs")
    limited = replace(flat, when=Formula.parse("theta < 1/4"))
    assert limited.speaks_of("a", "schedule", True, "hs")
    assert not limited.speaks_of("a", "oracle", False, "hs")
    assert flat.claimed(VALUES) == limited.claimed(VALUES) == 0.2


@pytest.mark.parametrize("theta", [0.05, 0.25, 0.5])
def test_the_claim_and_the_bound_use_one_exponent(theta):
    claimed = claims.CORRECTED[0].claimed(VALUES | {"theta": theta})
    assert claimed == pytest.approx(exponents.guaranteed(theta, 1), nan_ok=True)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("min(s*theta, 1/2 - theta/alpha)", 0.1),
        (0.25, 0.25),
        ("1e-1 * r**2", 0.4),
        ("max(r, q) / sqrt(t) if theta < 0.2 else 0", 1.5),
        ("abs(-r) * log(t)", 2 * math.log(4)),
        ("b +\n  g", 0.75),
        ("1+" * 249 + "10", 259),
        ("1 / (s - 1)", math.nan),
        ("9**9**9**9", math.nan),
    ],
)
def test_formulas(text, value):
    assert Formula.parse(text)(VALUES) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "value"), [("r/(2*r + 1)", 0.5), ("1/r", 0), ("r*theta", math.inf), ("-r", -math.inf)]
)
def test_an_infinite_exponent_gives_the_limit(text, value):
    assert Formula.parse(text)(VALUES | {"r": math.inf}) == value


@pytest.mark.parametrize("text", ["min(r, 1)", "min(1, r)", "max(0, r)", "1 if r > 1 else 0"])
def test_a_formula_that_needs_an_unknown_has_no_value(text):
    assert math.isnan(Formula.parse(text)(VALUES | {"r": math.nan}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('x')", "'open' is unknown"),
        ("theta.real", "may hold only"),
        ("[theta][0]", "may hold only"),
        ("'a' * 9", "may hold only"),
        ("(lambda: 1)()", "unknown|may hold only"),
        ("theta^2", "may hold only"),
        ("0,5", "decimal point"),
        ("2theta", "write each product"),
        ("min", "unknown"),
        ("sqrt(1, 2)", "wrong number of arguments"),
        ("sqrt(1, 2) if theta > 0.5 else 1", "wrong number of arguments"),
        ("min()", "wrong number of arguments"),
        ("1+" * 250 + "1", "at most 500"),
        (True, "expected a number"),
        ("True", "may hold only"),
        ("theta(1)", "'theta' is unknown"),
        (None, "expected a number"),
    ],
)
def test_anything_but_arithmetic_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Formula.parse(text)


def test_a_users_claims_get_each_verdict_and_can_fail_the_run():
    own = {"right": "s*theta", "modest": "theta/2", "bold": "2*theta", "flat": 0.2}
    config = {
        "scenarios": {"it": {"family": "table", "probabilities": THREE_SYMBOLS}},
        "methods": ["schedule", "oracle"],
        "theta": 0.2,
        "claims": {name: {"exponent": text} for name, text in own.items()}
        | {"silent": {"exponent": "theta", "when": "theta > 0.5"}},
        "expect": [{"claim": "right", "verdict": "tight"}, {"claim": "bold", "verdict": "tight"}],
    }
    with pytest.warns(
        RuntimeWarning, match=r"failed:\nit, hs, theta 0.2, claim bold: verdict is violated"
    ):
        verdicts = run_study(config).verdicts.head(6)
    assert verdicts[["claim", "method", "verdict"]].to_numpy().tolist() == [
        ["right", "schedule", "tight"],
        ["modest", "schedule", "slack"],
        ["bold", "schedule", "violated"],
        ["flat", "schedule", "tight"],
        ["flat", "oracle", "slack"],
        ["silent", "schedule", "no-claim"],
    ]


def test_a_table_may_state_its_exponents_without_moving_its_samples():
    table = {"family": "table", "probabilities": THREE_SYMBOLS}
    scenarios = {"plain": table, "stated": table | {"regularity": {"r": "1/2", "alpha": "inf"}}}
    rates = run_study({"scenarios": scenarios, "theta": 0.2, "quantities": "hs"}).rates
    assert list(rates.corrected) == [pytest.approx(0.2), 0.1]
    assert rates.measured[0] == rates.measured[1]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("1/log(r)", 0),
        ("r**6/(1+r**6)", 1),
        ("r**-0.01", 0),
        ("(1 + 1/r)**r", math.e),
        ("sqrt(r**2 + r) - r", 0.5),
        ("r**2/(1 + r)", math.inf),
        ("1 if r > r - 1 else 2", 1),
        ("r*alpha/(2*r*alpha + 1)", 0.5),
        # One depends on which grows faster, and the other settles too slowly to be read.
        ("r/alpha", math.nan),
        ("log(r)/(1 + log(r))", math.nan),
    ],
)
def test_an_infinite_exponent_gives_the_limit_or_nothing(text, limit):
    values = {"r": math.inf, "alpha": math.inf}
    assert Formula.parse(text)(values) == pytest.approx(limit, nan_ok=True)
    if math.isnan(limit):
        silence = claims.Claim("mine", Formula.parse(text), ("hs",)).silence(values)
        assert "no value or limit at" in silence and "r = inf" in silence
