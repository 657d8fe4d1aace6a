"""What a sweep runs, what its tables hold, and what it refuses."""

import warnings

import pandas as pd
import pytest
from helpers import SIGNS, experiment

import ckcca
from ckcca.config import ConfigError, load_study
from ckcca.study.variant_tables import by_labels
from ckcca.study.variants import Variant

SHIFT = {"family": "shift", "points": 9}
QUICK = {"replicates": 3, "m": [1e3, 1e6, 1e9], "theta": 0.1, "quantities": "hs"}


def powered(sample, power, count=1):
    assert isinstance(count, int)
    return sample.estimate(count * sample.size**-power)


def loaded(scenario, **keys):
    return load_study(QUICK | {"scenarios": {"laws": scenario}} | keys)


def test_each_combination_has_the_rows_of_the_scenario_written_out():
    swept = SHIFT | {"sweep": {"beta": [3, 2], "epsilon_scale": [1, "1/3"]}}
    plain = SHIFT | {"beta": 3}
    tables = ckcca.run_study(QUICK | {"scenarios": {"laws": swept, "plain": plain}})
    assert tables.rates.scenario.tolist() == ["laws"] * 4 + ["plain"]
    assert tables.rates.beta[:4].tolist() == [2, 2, 3, 3]
    for table in tables[:6]:
        one = table[(table.beta == 3) & (table.epsilon_scale == 1)]
        other = table[table.scenario == "plain"]
        assert len(one) and other.beta.isna().all()
        one, other = (
            rows.drop(columns=["scenario", "beta", "epsilon_scale"]).reset_index(drop=True)
            for rows in (one, other)
        )
        pd.testing.assert_frame_equal(one, other)


def test_a_methods_parameter_is_swept_and_a_claim_uses_it():
    scenarios = {"laws": SIGNS | {"sweep": {"power": [0.1, 0.3, 0.7], "count": "2"}}}
    scenarios["other"] = SIGNS | {"methods": "schedule"}
    config = QUICK | {"scenarios": scenarios, "methods": powered, "replicates": 8}
    config["claims"] = {"mine": {"exponent": "min(power, 1/2)"}}
    config["expect"] = [
        {"claim": "mine", "verdict": "tight"},
        {"scenario": "laws", "sweep": {"power": 0.3}, "exponent": 0.1, "tolerance": 0.01},
    ]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tables = ckcca.run_study(config)
    (failure,) = str(caught[0].message).splitlines()[1:]
    assert failure.startswith("laws, power = 0.3, count = 2, powered, hs: the exponent is 0.")
    rows = tables.verdicts.query("claim == 'mine'")
    assert rows.claimed.tolist() == [0.1, 0.3, 0.5] and set(rows.verdict) == {"tight"}
    first = tables.errors.query("power == 0.1 and m == 1000")
    assert first.epsilon.item() == pytest.approx(2 * 1000**-0.1)


def test_theta_may_be_swept_or_tied_to_the_swept_values():
    tied = loaded(SHIFT | {"sweep": {"r": [0.5, 1]}, "theta": ["1/(2*r + 1)", 0.1]})
    assert [one.thetas for one in tied.experiments.values()] == [(0.1, 0.5), (0.1, 1 / 3)]
    swept = loaded(SHIFT | {"beta": 2}, sweep={"theta": [0.2, 0.4]})
    assert [one.thetas for one in swept.experiments.values()] == [(0.2,), (0.4,)]


def test_a_key_within_a_key_is_swept_by_its_path():
    scenario = SIGNS | {"filter": {"name": "iterated_tikhonov"}, "sweep": {"filter.order": [2, 3]}}
    study = loaded(scenario, claims={"mine": {"exponent": "filter_order*theta"}})
    assert [one.filter.order for one in study.experiments.values()] == [2, 3]
    assert list(study.scenarios) == ["laws, filter_order = 2", "laws, filter_order = 3"]


def test_r_is_another_way_to_give_beta():
    by_r, by_beta = (experiment(**SHIFT, alpha=3, **key) for key in ({"r": 0.5}, {"beta": 2}))
    assert by_r == by_beta and by_r.law.regularity.r == 0.5


def test_labels_are_found_again_in_tables_that_were_stored_with_twelve_digits():
    values = [1 / 3, 0.1234565, 1e-7, 2_000_001]
    variants = [Variant("laws", {"x": value}) for value in values] + [Variant("NA", {})]
    stored = pd.DataFrame(
        {"scenario": ["laws"] * 4 + ["NA"], "x": [float(f"{v:.12g}") for v in values] + [None]}
    )
    read = by_labels(lambda name: stored, {one.label: one for one in variants})
    assert read("rates").scenario.tolist() == [one.label for one in variants]


def test_other_figures_show_the_ends_of_a_sweep_unless_it_is_named():
    scenario = SHIFT | {"sweep": {"beta": [2, 3, 4]}}
    pages = loaded(scenario, figures={"exponents": {"scenarios": "laws"}}).pages
    assert pages["errors"].scenarios == ("laws, beta = 2", "laws, beta = 4")
    assert len(pages["exponents"].scenarios) == len(pages["sweep"].scenarios) == 3
    assert "sweep" not in loaded(SHIFT | {"sweep": {"beta": 2}}).pages


def scaled(sample, scale=1, epsilon=0.1):
    return sample.estimate(scale * epsilon)


BETA = {"beta": 2}
SWEPT = {"sweep": {"beta": [2, 3]}}


@pytest.mark.parametrize(
    ("scenario", "keys", "message"),
    [
        ({"sweep": {"betta": [2]}}, {}, "scenarios.laws.sweep.betta: .* did you mean 'beta'"),
        (BETA | {"sweep": {"powr": 1}}, {"methods": powered}, "did you mean 'power'"),
        (BETA | {"sweep": {"rho_xy": 0.5}}, {}, "it belongs to the family gaussian"),
        ({"family": "gaussian", "beta": 2}, {}, "it belongs to the family shift"),
        (BETA | {"power": 1}, {"methods": powered}, "parameter of powered; set it under `sweep`"),
        (
            BETA | {"filter": {"name": "iterated_tikhonov", "order": 2}, "sweep": {"order": 3}},
            {},
            "did you mean 'filter.order'",
        ),
        # `m.max` cannot be swept, so it must not be suggested.
        (BETA | {"m": {"min": 10, "max": 99}, "sweep": {"max": 3}}, {}, "no 'max'; (?!.*m.max)"),
        ({"sweep": [2, 3]}, {}, "expected names with their values"),
        ({"sweep": {"beta": []}}, {}, "at least one value"),
        ({"sweep": {"beta": ["rough"]}}, {}, "sweep.beta: expected a number"),
        ({"sweep": {"beta": [2, 2.0000001]}}, {}, "differ within their first six digits"),
        ({"sweep": {"beta": [0.5, 2]}}, {}, "scenarios.laws, beta = 0.5.beta: .* greater than 1"),
        (BETA | {"sweep": {"m": [10, 100]}}, {}, "cannot be swept: a rate is read across"),
        (BETA | {"sweep": {"theta": 0.1}}, {"methods": "oracle"}, "oracle takes no theta"),
        (BETA | {"sweep": {"scale": 2}}, {"methods": scaled}, "both a key .* parameter of scaled"),
        (BETA | {"sweep": {"epsilon": 2}}, {"methods": scaled}, "use this name already"),
        (BETA | {"sweep": {"r": 1}}, {}, "give r or beta, not both"),
        ({"r": 0.1}, {}, "r·alpha must be above 1/2"),
        ({"r": 1, "confounded": 1}, {}, "give beta"),
        (SWEPT | {"theta": "1/alpha"}, {}, "'alpha' is unknown in '1/alpha'; choose from beta"),
        (SWEPT | {"theta": "1/(beta - 2)"}, {}, "has no value here"),
        (
            {"sweep": {"beta": list(range(2, 17)), "alpha": list(range(2, 17))}},
            {},
            "there are 225; the limit is 200",
        ),
        (BETA, {"claims": {"a": {"exponent": "m^-theta"}}}, r"m\^-p, give only p"),
        (BETA, {"claims": {"a": {"exponent": "-1/2"}}}, "a.exponent: -1/2 is negative"),
        (BETA, {"claims": {"a": {"exponent": "min(r", "1/2)": None}}}, "has a comma in quotes"),
        ({}, {}, "scenarios.laws: give the smoothness r, or beta"),
        (BETA | {"sweep": {"xyz": 1}}, {}, "choose from (?!.*(components|target))"),
        (BETA, {"claims": {"a": {"exponent": "beta"}}}, r"a.exponent: .*`sweep: \{beta: "),
        (SWEPT, {"claims": {"a": {"exponent": 1, "when": "bta"}}}, "a.when: .* mean 'beta'"),
        (SWEPT, {"claims": {"a": {"exponent": 1, "scenario": "law"}}}, "did you mean 'laws'"),
        (SWEPT, {"expect": {"sweep": {"bta": 2}, "verdict": "tight"}}, "did you mean 'beta'"),
        (SWEPT, {"expect": {"sweep": {"beta": 4}, "verdict": "tight"}}, "4 is not in the sweep"),
        (BETA, {"figures": {"sweep": {"scenarios": "laws"}}}, "nothing to show for 'laws'"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_cause(scenario, keys, message):
    with pytest.raises(ConfigError, match=message):
        loaded(SHIFT | scenario, **keys)


def test_a_claim_with_a_swept_name_cannot_be_made_of_a_scenario_without_it():
    config = {"scenarios": {"laws": SHIFT | SWEPT, "plain": SHIFT | BETA}}
    claim = {"exponent": "beta", "scenario": ["laws", "plain"]}
    with pytest.raises(ConfigError, match="uses beta, which plain does not sweep"):
        load_study(config | {"claims": {"a": claim}})


def test_figures_against_theta_leave_out_a_sweep_with_one_theta_if_they_can():
    swept, plain = SHIFT | SWEPT, SHIFT | BETA | {"theta": [0.1, 0.2]}
    both = load_study(QUICK | {"scenarios": {"laws": swept, "plain": plain}}).pages
    for name in ("headline", "exponents", "choice"):
        assert both[name].scenarios == ("plain",)
        assert len(loaded(swept).pages[name].scenarios) == 2
    assert len(both["errors"].scenarios) == 3


def test_a_theta_without_letters_is_refused_as_a_number_and_not_read_as_a_formula():
    with pytest.raises(ConfigError, match="expected a number"):
        loaded(SHIFT | SWEPT | {"theta": "0.1 + 0.1"})
