import pytest

from ckcca.config import ConfigError, load_study
from ckcca.pipeline.plan import Plan

LAW = {"family": "cells", "points": 4}
STUDY = {"scenarios": {"a": LAW, "b": LAW, "c": LAW | {"quantities": "noise"}}}


@pytest.mark.parametrize("typed", [4, "4", "4in", "10.16 cm", "101.6mm", "289.08pt"])
def test_a_width_is_in_inches_unless_it_has_a_unit(typed):
    pages = load_study(STUDY, figures={"width": typed}).pages
    assert {round(page.width, 9) for page in pages.values()} == {4}


def test_a_figures_own_keys_win_and_give_the_order():
    figures = {
        "scenarios": "a",
        "width": 6,
        "errors": {"scenarios": ["b", "a"]},
        "blocks": {"width": 3},
    }
    pages = load_study(STUDY, figures=figures).pages
    assert (pages["errors"].scenarios, pages["errors"].width) == (("b", "a"), 6)
    assert {pages[name].scenarios for name in ("headline", "choice", "verdicts")} == {("a",)}
    assert (pages["errors"].is_chosen, pages["headline"].is_chosen) == (True, False)
    assert pages["blocks"].width == 3


def test_a_key_can_be_set_where_the_config_has_no_figures():
    pages = load_study(STUDY, **{"figures.errors.width": 4, "figures.width": 6}).pages
    assert (pages["errors"].width, pages["choice"].width) == (4, 6)


def test_the_headline_is_of_what_the_report_leads_with():
    keys = {"claims": {"mine": {"exponent": 0.1}}, "calibration": {"nulls": "linear", "links": []}}
    configs = (STUDY | dict(list(keys.items())[first:]) for first in range(3))
    kinds = [load_study(config).pages["headline"].kind for config in configs]
    assert kinds == ["headline-claims", "headline-levels", "headline-rates"]


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({"width": 85}, "figures.width: 85 inches is not from 3 to 20; .* 85mm"),
        ({"width": "5cm"}, "figures.width: 1.97 inches is not"),
        ({"width": "400px"}, "figures.width: the unit 'px' is unknown; choose from in, cm"),
        ({"width": "8,5cm"}, "figures.width: .*commas"),
        ({"eror": {}}, "figures: unknown key 'eror'; did you mean 'errors'"),
        ({"errors": ["a"]}, "figures.errors: expected `key: value` pairs"),
        ({"scenarios": []}, "figures.scenarios: .*at least 1"),
        ({"scenarios": "aa"}, "figures.scenarios: there is no scenario 'aa' here; did you mean"),
        ({"bias-noise": {"scenarios": "d"}}, "figures.bias-noise.scenarios: there is no scenario"),
        ({"errors": {"scenarios": ["a", "c"]}}, "errors.scenarios: .* nothing to show for 'c'"),
        ({"blocks": {"scenarios": "a"}}, "figures.blocks.scenarios: this figure shows no scenario"),
    ],
)
def test_bad_figures_name_the_key_and_the_cause(figures, message):
    with pytest.raises(ConfigError, match=message):
        load_study(STUDY, figures=figures)


def test_a_change_redraws_and_leaves_simulations_and_tables_alone(tmp_path):
    before, *after = (
        Plan(load_study(STUDY, output=str(tmp_path), figures=figures))
        for figures in (None, {"width": 4}, {"errors": {"scenarios": "a"}})
    )
    for plan in after:
        assert plan.keys["figures"] != before.keys["figures"]
        assert plan.keys["tables"] == before.keys["tables"]
        assert plan.scenarios["a"].folder == before.scenarios["a"].folder
