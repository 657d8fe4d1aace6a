"""What a figure shows, and that its labels can be read."""

from math import nan

import pytest
from matplotlib import rc_context
from overprinting import overprinted
from small_tables import SILENT, reading

from ckcca.figures.page_tables import PageTables
from ckcca.figures.pages import Page
from ckcca.figures.render import DRAWINGS, laid_out
from ckcca.figures.style import SETTINGS

LONG = "a scenario with a long name, and WIDE LETTERS"


@pytest.mark.parametrize("width", [3, 7.2])
def test_the_labels_of_choice_stand_clear_when_a_bar_is_below_one(width):
    ratios = {"a": 0.02, LONG: 1, "c": 830}
    compared = {"m": 31623, "covered_theta": 0.3, "winning_theta": 0.55, "best_theta": 0.4}
    rows = [compared | {"scenario": name, "error_ratio": ratio} for name, ratio in ratios.items()]
    page = Page("choice", tuple(ratios), width=width)
    with rc_context(SETTINGS):
        figure = laid_out(PageTables(reading(schedules=rows, rates=[{}]), page))
        assert overprinted(figure) == []
    assert figure.get_figwidth() == width
    assert figure.axes[-1].get_xlim()[0] < 0.02


def test_a_theta_keeps_its_colour_whatever_else_a_figure_shows():
    series = [{"theta": 0.1}, {"theta": 0.2}, {"scenario": "b", "theta": 0.2}]
    series += [{"scenario": "b", "theta": 0.3}, {"scenario": "b", "method": "f", "theta": 0.2}]
    read = reading(rates=[row | SILENT for row in series], errors=series)

    def colours(kind, scenario):
        (legend,) = DRAWINGS[kind](PageTables(read, Page(kind, (scenario,)))).legends
        return [
            (key.get_label()[-3:], key.get_color())
            for key in legend.legend_handles
            if "θ = " in key.get_label()
        ]

    found = [*colours("errors", "a"), *colours("errors", "b"), *colours("methods", "b")]
    assert len(found) == 7
    assert len(set(found)) == len({colour for _, colour in found}) == 3


def test_the_headline_gives_each_claim_a_panel_at_its_worst_rate():
    series = [{}, {"theta": 0.2}, {"scenario": "b"}, {"method": "f", "theta": nan}]
    verdicts = [
        {},
        series[1] | {"verdict": "violated"},
        series[2] | {"verdict": "violated"},
        series[3] | {"claim": "other"},
    ]
    page = Page("headline-claims", ("a", "b"), ("mine", "other"))
    figure = DRAWINGS[page.kind](
        PageTables(reading(rates=series, errors=series, verdicts=verdicts), page)
    )
    assert [axes.get_title() for axes in figure.axes] == [
        "mine, on a: hs of schedule, θ = 0.2",
        "other, on a: hs of f",
    ]
