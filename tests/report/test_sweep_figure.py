"""The figure of a sweep, drawn from made-up tables."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from ckcca.figures import sweep
from ckcca.figures.exponents import LIMIT, SLOPE
from ckcca.figures.page_tables import PageTables
from ckcca.figures.style import GREY
from ckcca.study.variant_tables import with_swept_columns
from ckcca.study.variants import Variant

VARIANTS = [Variant("law", {"power": power}) for power in (0.9, 0.1, 0.3)]


def rates_of(variants, thetas=(np.nan,), components=(np.nan,), scope="limit", measured=0.5):
    rows = [
        {"scenario": variant.label, "theta": theta, "components": count, **variant.values}
        for variant in variants
        for theta in thetas
        for count in components
    ]
    return pd.DataFrame(rows).assign(
        quantity="hs",
        method="mine",
        scope=scope,
        measured=measured,
        ci_low=0.4,
        ci_high=0.7,
        limit=0.6 if scope == "limit" else np.nan,
        limit_low=0.55,
        limit_high=0.65,
    )


def claim_of(name, variables, formula):
    return SimpleNamespace(name=name, variables=set(variables), claimed=lambda v: formula(**v))


def test_a_panel_holds_one_series_in_the_order_of_its_axis_and_names_what_is_fixed():
    variants = [Variant("law", {"a": a, "b": b}) for a in (2, 1) for b in (5, 6)]
    rates = rates_of([*variants, Variant("other", {"a": 1, "b": 5})], [0.25], [3, 2])
    panels = list(sweep._series_of(rates, variants, "a"))
    assert [title for title, _ in panels] == [
        f"law, b = {b}: hs (2) of mine, θ = 0.25" for b in (5, 6)
    ]
    assert panels[1][1][["axis", "place", "b"]].to_numpy().tolist() == [["a", 1, 6], ["a", 2, 6]]


def test_a_theta_that_changes_along_the_axis_stays_in_its_series():
    rates = rates_of(VARIANTS, [1, 2]).eval("theta = theta * power / 3")
    titles = [title for title, _ in sweep._series_of(rates, VARIANTS, "power")]
    assert titles == [f"law: hs of mine, θ = {ends}" for ends in ("0.0333 to 0.3", "0.0667 to 0.6")]
    of_theta = [Variant("law", {"theta": theta}) for theta in (0.1, 0.2)]
    for variants, axis in [(of_theta, "theta"), (VARIANTS, "power")]:
        [(title, _)] = sweep._series_of(rates_of(variants), variants, axis)
        assert title == "law: hs of mine"


@pytest.mark.parametrize("is_logarithmic", [False, True])
def test_a_curve_is_filled_in_between_the_swept_values_if_its_variables_are_known(is_logarithmic):
    rows = pd.DataFrame({"place": [1.0, 4, 16], "r": [3.0, 9, 33], "claimed": [9.0, 81, 1089]})
    places, claimed = sweep._curve(claim_of("", "r", lambda r: r**2), rows, is_logarithmic)
    spacing = np.geomspace if is_logarithmic else np.linspace
    steps = len(places) // 2 + 1
    assert steps > 10
    assert_allclose(places, np.union1d(spacing(1, 4, steps), spacing(4, 16, steps)))
    assert_allclose(claimed, (2 * places + 1) ** 2)
    unknown = sweep._curve(claim_of("", "rq", None), rows, is_logarithmic)
    assert_array_equal(unknown, [rows.place, rows.claimed])


def has_style(line, style):
    expected = sweep.key("", **style)
    return all(
        getattr(line, f"get_{name}")() == getattr(expected, f"get_{name}")()
        for name in ("linestyle", "marker", "color", "markerfacecolor", "linewidth")
    )


def test_slopes_and_limits_are_drawn_with_their_own_intervals_and_marks():
    rates = pd.concat([rates_of(VARIANTS[:1]), rates_of(VARIANTS[1:2], scope=sweep.SIMULATED_ONLY)])
    axes = Figure().add_subplot()
    sweep._draw_measurements(axes, rates.assign(place=rates.power))
    (slopes, limits), (thin, bold) = axes.lines, axes.collections
    assert_array_equal(slopes.get_xydata(), [[0.1, 0.5]])
    assert_array_equal(limits.get_xydata(), [[0.9, 0.6], [0.1, np.nan]])
    assert has_style(slopes, SLOPE) and has_style(limits, LIMIT)
    assert_array_equal(thin.get_segments(), [[[0.1, 0.4], [0.1, 0.7]]])
    assert_array_equal(bold.get_segments()[0], [[0.9, 0.55], [0.9, 0.65]])
    assert same_color(thin.get_color(), GREY) and same_color(bold.get_color(), "black")
    assert thin.get_linewidth() < bold.get_linewidth()
    assert -0.1 < axes.get_ylim()[0] <= 0


@pytest.mark.parametrize(
    ("powers", "scale"),
    [((0.1, 0.3, 0.9), "linear"), ((0.01, 0.3, 0.9), "log"), ((0, 0.3, 0.9), "linear")],
)
def test_the_legend_explains_each_mark_and_each_curve_that_is_drawn(monkeypatch, powers, scale):
    variants = [Variant("law", {"power": power}) for power in powers]
    rates = pd.concat(
        [rates_of(variants[:2]), rates_of(variants[2:], scope=sweep.SIMULATED_ONLY)],
        ignore_index=True,
    )
    claims = [
        claim_of("line", ["power", "r"], lambda power, r: power + r),
        claim_of("endless", ["unknown"], None),
        claim_of("silent", [], None),
    ]
    verdicts = pd.concat(
        [
            rates.assign(claim="line", claimed=rates.power + 2, verdict="tight"),
            rates.assign(claim="endless", claimed=[1, 2, np.inf], verdict="slack"),
            rates.assign(claim="silent", claimed=np.nan, verdict="no-claim"),
        ],
        ignore_index=True,
    )
    laws = rates[["scenario"]].assign(r=2, q=1, t=1, s=1, alpha=1)
    labels = [variant.label for variant in variants]
    page = SimpleNamespace(variants=variants, scenarios=labels, drawn_claims=claims, width=5)
    tables = {"rates": rates, "verdicts": verdicts, "schedules": laws}
    monkeypatch.setattr(sweep, "panelled", lambda *arguments: arguments)
    [(_, rows)], draw, axis_labels, keys, width = sweep.sweep(PageTables(tables.get, page))
    axes = Figure().add_subplot()
    draw(axes, rows)
    line, endless, slopes, limits = axes.lines
    assert (axis_labels, width, axes.get_xscale()) == (("", "exponent of 1/m"), 5, scale)
    assert len(line.get_xdata()) > 3
    assert_allclose(line.get_ydata(), line.get_xdata() + 2)
    assert_array_equal(endless.get_xydata().T, [powers, [1, 2, np.nan]])
    names = ["measured limit", "real samples' slope", "claim line", "claim endless"]
    assert [key.get_label() for key in keys] == names
    for key, drawn in zip(keys, (limits, slopes, line, endless), strict=True):
        assert has_style(
            drawn,
            {
                "ls": key.get_ls(),
                "marker": key.get_marker(),
                "color": key.get_color(),
                "mfc": key.get_mfc(),
                "lw": key.get_lw(),
            },
        )
    assert line.get_color() != endless.get_color() and line.get_ls() != endless.get_ls()


def test_swept_columns_follow_the_scenario_in_the_users_tables():
    table = pd.DataFrame({"claim": "a", "scenario": [VARIANTS[0].label], "method": "mine"})
    found = with_swept_columns(table, {variant.label: variant for variant in VARIANTS})
    assert list(found) == ["claim", "scenario", "power", "method"]
    assert found.iloc[0].tolist() == ["a", "law", 0.9, "mine"]
