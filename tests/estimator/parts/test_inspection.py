"""Partial correlations, importances, warnings and plots, against textbook formulas."""

import inspect
import re
import warnings
from types import SimpleNamespace

import matplotlib.pyplot
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from numpy.testing import assert_allclose, assert_array_equal

from ckcca import UnlearnedZWarning
from ckcca.estimator.conditioning.fixed_kernel import FixedKernel
from ckcca.estimator.data.encoding import Encoder
from ckcca.estimator.features.blocks import Block
from ckcca.estimator.inspection import partial_correlations as module
from ckcca.estimator.inspection import plotting, removal
from ckcca.estimator.inspection.importances import importances
from ckcca.estimator.inspection.partial_correlations import partial_correlations
from ckcca.estimator.tuning.sample import TuningSample
from ckcca.operators.kernels import Linear


def linear_sample(x, y, z=None, groups=None):
    x, y, z = (
        Block(b, Linear("X", b.shape[1], {}), 1e-9) if b is not None else b for b in (x, y, z)
    )
    sample = TuningSample([x, y], np.arange(len(x.points)), groups, 0)
    if z:
        sample.condition_on(FixedKernel(z))
    return sample


def test_partial_correlations_are_those_of_linear_cca_on_held_out_folds(rng, monkeypatch):
    monkeypatch.setattr(module, "_CLIPPED", 0)
    z, a, b = rng.normal(size=(3, 100, 2))
    x, y, losses = z + a, z + b + a * [0.8, 0.3], []
    monkeypatch.setattr(module, "_standard_errors", lambda f, g, lost, _: losses.append(lost) or 1)
    found, errors = partial_correlations(
        linear_sample(x, y, z), (1e-9, 1e-9), np.array([1, 0.1, 0])
    )
    design = np.column_stack([np.ones(100), z])
    white = [np.linalg.svd(v - v.mean(axis=0), full_matrices=False)[0] * 10 for v in (x, y)]
    x, y = (v - design @ np.linalg.lstsq(design, v)[0] for v in white)
    f, g, claimed = np.empty((100, 2)), np.empty((100, 2)), 0
    for held in np.arange(100) % 10 == np.arange(10)[:, None]:
        left, values, right = np.linalg.svd(x[~held].T @ y[~held] / 90)
        f[held], g[held], claimed = x[held] @ left, y[held] @ right.T, claimed + values / 10
    # A pair's sign in each fold is arbitrary, which moves the means a little.
    assert_allclose(found[:2], [np.corrcoef(f[:, k], g[:, k])[0, 1] for k in range(2)], atol=0.02)
    assert_allclose(losses[0], [*(1 - (f * g).mean(axis=0) / claimed), 1], atol=1e-6)
    assert (found[2], errors.tolist()) == (0, [1, 1, 0])


@pytest.mark.filterwarnings("error")
def test_blocks_that_are_constant_or_that_z_determines_have_no_partial_correlation(rng):
    z = rng.normal(size=(60, 1))
    for x in (0 * z, z):
        found, _ = partial_correlations(linear_sample(x, z, z), (1e-9, 1e-9), np.ones(1))
        assert abs(found[0]) < 1e-6


@pytest.mark.parametrize("size", [1, 20])
def test_the_standard_error_is_the_jackknifes_raised_for_few_units_and_for_the_loss(rng, size):
    groups = np.arange(400 * size) // size
    f, g = rng.normal(size=(2, 400 * size, 1)) + rng.normal(size=(400, 1))[groups]
    f, g = ((v - v.mean()) / v.std() for v in (f, g))
    sums = np.hstack([f * g, f * f, g * g]).reshape(400, size, 3).sum(axis=1)
    fg, ff, gg = (sums.sum(axis=0) - sums).T
    jackknife = 399 * np.var(fg / np.sqrt(ff * gg))
    lost = np.array([-1, 0, 0.1, 1, 9])
    found = module._standard_errors(f, g, lost, 2 * groups if size > 1 else None) ** 2
    assert found[0] == pytest.approx(jackknife, rel=0.03)
    inflation = [1, 1, 1 + module._INFLATION_A_LOSS / 10, *[module._MOST_INFLATION] * 2]
    assert_allclose(found / found[0], inflation)
    # Ten rows have a hundred times the variance of a thousand, and more for being few.
    few = module._standard_errors(f[:10], g[:10], lost[:1], None) ** 2
    copies = np.arange(1000) % 10
    many = module._standard_errors(f[copies], g[copies], lost[:1], None) ** 2
    assert few / many / 100 == pytest.approx(1 + module._FEW_UNITS / 10, rel=0.01)


@pytest.mark.parametrize("rows", [400, 6400])
def test_the_clipped_rows_grow_like_the_root_of_all_rows(rng, rows):
    values = rng.normal(3, size=(2, rows, 3))
    clipped = module._clipped(values)
    assert_allclose(clipped.mean(axis=1), 0, atol=1e-12)
    for ends in (clipped.max(axis=1, keepdims=True), clipped.min(axis=1, keepdims=True)):
        assert ((clipped == ends).sum(axis=1) == module._CLIPPED * rows**0.5).all()
    assert_allclose(clipped, values - 3, atol=2)


def test_importances_are_sobols_total_indices(rng):
    def function(points):
        a, b, c = points.T
        return np.column_stack([5 * (a + b * c), a + 2 * b, 0 * a + 0.1])

    points = rng.choice([-1.0, 1.0], (4000, 3))
    expected = [[1 / 2, 1 / 5, 0], [1 / 2, 4 / 5, 0], [1 / 2, 0, 0]]
    assert_allclose(importances(function, points), expected, atol=0.03)
    assert_array_equal(importances(function, points), importances(function, points))


def test_the_error_of_z_is_that_of_leaving_each_row_out(rng):
    z, a, b = rng.normal(size=(3, 30, 2))
    z -= z.mean(axis=0)
    blocks = z + a, 5 * z[:, :1] + b[:, :1]
    white = np.hstack([np.linalg.svd(v - v.mean(axis=0), full_matrices=False)[0] for v in blocks])
    others = ~np.eye(30, dtype=bool)
    left = [
        white[i] - z[i] @ np.linalg.lstsq(z[rest], white[rest])[0] for i, rest in enumerate(others)
    ]
    found = removal._z_error(linear_sample(*blocks, z), (1e-9, 1e-9))
    assert found == pytest.approx(np.square(left).sum() / 3)
    assert removal._z_error(linear_sample(0 * z, 0 * z, z), (1, 1)) == 1


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({}, None),
        (
            {"waves": (1, 1)},
            r"Rows that are near in Z .* correlate by 1\.00 in both .* pass groups\.",
        ),
        ({"waves": (1, 0)}, None),
        ({"waves": (1, 1), "groups": np.arange(400) // 399}, None),
        ({"error": 1e-6}, r"Z determines X and Y .* pass groups\."),
        ({"error": 1e-6, "groups": np.arange(400)}, None),
        ({"cut_short": True}, r"Z needs more than 1,024 features.* of the others\."),
        (
            {"unlearned": 0.2, "found": 0.16},
            r"The regression on Z .* up to 0\.20, .* that matters\.",
        ),
        ({"unlearned": 0.2, "found": 0.34}, r"The regression on Z is still learning.*"),
        ({"unlearned": 0.2, "found": 0.14}, None),
        ({"unlearned": 0.2, "found": 0.36}, None),
        ({"unlearned": 0.14, "found": 0.2}, None),
    ],
)
def test_each_failure_to_remove_z_has_its_warning(rng, monkeypatch, case, message):
    """On 400 rows, three standard errors of a correlation are 0.15."""
    z, get = np.linspace(0, 9, 400)[:, None], case.get
    points = [np.sin(z) if wave else rng.normal(size=(400, 1)) for wave in get("waves", (0, 0))]
    sides = [Block(p + z, None, epsilon) for p, epsilon in zip(points, (1, 2), strict=True)]
    solution = SimpleNamespace(functions=[np.copy] * 2, on_z=lambda z: np.hstack([z, z]), values=3)
    learned = SimpleNamespace(cut_short=get("cut_short"), unlearned=get("unlearned", 0))
    sample = SimpleNamespace(rows=z, groups=get("groups"), z=learned)
    monkeypatch.setattr(removal, "_z_error", lambda _, e: e == (1, 2) and get("error", 0.5))
    found = np.array([[0, get("found", 0)], [9, 9]])
    monkeypatch.setattr(removal, "partial_correlations", lambda *g: g[1:] == ((1, 2), 3) and found)

    def fit():
        return removal.check_removal(solution, sides, z, get("groups"), sample, rng)

    with warnings.catch_warnings(record=True, action="always") as caught:
        error, line = fit(), inspect.currentframe().f_lineno
    assert (error, len(caught)) == (get("error", 0.5), bool(message))
    for warning in caught:
        assert re.fullmatch(message, str(warning.message))
        assert warning.category is (UserWarning if "error" in case else UnlearnedZWarning)
        assert (warning.filename, warning.lineno) == (__file__, line)


@pytest.fixture
def pyplot():
    matplotlib.use("Agg")
    yield matplotlib.pyplot
    matplotlib.pyplot.close("all")


def variate(frame, values, shares=(1,), name=None):
    encoder, _ = Encoder.learn(frame, "X", standardize=False, shift_invariant=False)
    return plotting.Variate("f(X)", values, frame, encoder, np.array(shares), name)


def place_of(panel):
    return panel.get_subplotspec().get_geometry()[:3]


def test_pairs_fill_a_grid_of_panels_that_keep_their_size(rng, pyplot):
    f, g = rng.normal(size=(2, 9, 4))
    one = plotting.plot_pairs(f, g, ["a"], "")
    four = plotting.plot_pairs(f, g, list("abcd"), " given Z", s=7)
    assert [place_of(panel) for panel in four.axes] == [(2, 3, place) for place in range(4)]
    assert_allclose(four.get_size_inches(), one.get_size_inches() * [3, 2])
    assert four.get_constrained_layout()
    last = four.axes[-1]
    assert (last.get_title(), last.get_xlabel(), last.get_ylabel()) == (
        "d",
        "f(X) given Z",
        "g(Y) given Z",
    )
    dots = last.collections[0]
    assert dots.get_rasterized() and dots.get_sizes() == [7] and not dots.get_linewidths().any()
    sizes = [plotting._dots(rows, {})["s"] for rows in (1, 10, 5000, 10_000, 10**6, 10**7)]
    assert sizes[0] == sizes[1] > sizes[2] == 2 * sizes[3] > sizes[4] == sizes[5] > 0


def test_each_variate_has_a_row_of_panels_on_one_scale(rng, pyplot):
    frame = pd.DataFrame(rng.normal(size=(9, 3)), columns=["a", "b" * 24, "c" * 25])
    wide, narrow = variate(frame, frame.a, [0.1, 0.6, 0.25]), variate(frame[["a"]], frame.a)
    figure = plotting.plot_against_columns([wide, narrow], 2, s=7)
    first, second, below = figure.axes
    assert [place_of(panel) for panel in figure.axes] == [(2, 2, 0), (2, 2, 1), (2, 2, 2)]
    assert [panel.get_xlabel() for panel in figure.axes] == ["b" * 24, "c" * 23 + "…", "a"]
    assert [panel.get_ylabel() for panel in figure.axes] == ["f(X), 2 of 3 columns", "", "f(X)"]
    assert second.get_title() == "importance 0.25"
    assert set(first.get_shared_y_axes().get_siblings(first)) == {first, second}
    assert [p.yaxis.get_tick_params()["labelleft"] for p in figure.axes] == [True, False, True]
    assert below.collections[0].get_sizes() == [7] and 0 < below.collections[0].get_alpha() < 1
    single = plotting.plot_against_columns([narrow], 9)
    assert place_of(single.axes[0]) == (1, 1, 0)
    assert_allclose(figure.get_size_inches() / single.get_size_inches(), [1.9, 2], rtol=0.06)


def test_a_nameless_column_takes_the_name_of_its_block_only_if_it_is_alone():
    for width, name, label in [
        (1, "gap", "gap"),
        (1, "", "column 0"),
        (1, 5, "column 0"),
        (2, "gap", "column 0"),
    ]:
        frame = pd.DataFrame(np.ones((2, width)))
        assert plotting._column_label(variate(frame, None, name=name), frame, 0) == label


@pytest.mark.parametrize(("rows", "bins"), [(10, 2), (60, 4), (1000, 25)])
@pytest.mark.parametrize("dtype", ["Int64", "m8[s]", "M8[s]"])
def test_the_line_joins_the_means_of_bins_of_equal_counts(rng, rows, bins, dtype):
    order, values, drawn = rng.permutation(rows), rng.normal(size=rows), {}
    column = pd.Series(order**2, index=order).astype(dtype)
    panel = SimpleNamespace(
        scatter=lambda *xy, **style: drawn.update(dots=(*xy, style)),
        plot=lambda *xy, color: drawn.update(line=xy, color=color),
    )
    plotting._draw_numbers(panel, column, values, {"s": 7})
    x, y, style = drawn["dots"]
    assert (x.dtype, style, drawn["color"]) == (
        dtype if dtype[0] == "M" else float,
        {"s": 7},
        "black",
    )
    assert_array_equal([x.astype("int64"), y], [order**2, values])
    middles, means = drawn["line"]
    assert_allclose(means, values[np.argsort(order)].reshape(bins, -1).mean(axis=1))
    expected = np.median(np.arange(rows).reshape(bins, -1) ** 2, axis=1)
    assert_allclose(middles.astype("int64"), expected, atol=1)


@pytest.mark.parametrize(("count", "length"), [(3, 1), (12, 3), (13, 1)])
def test_levels_stand_in_the_order_of_their_means_each_under_its_mark(rng, pyplot, count, length):
    ranks = rng.permutation(np.arange(5 * count) % count)
    names = np.array([chr(ord("z") - rank) * length for rank in range(count)])
    values, panel = ranks**2 + rng.normal(size=5 * count) / 9, pyplot.figure().add_subplot()
    plotting._draw_levels(panel, pd.Series(names[ranks]), values, {"s": 7})
    dots, marks = panel.collections
    (x, y), segments = dots.get_offsets().T, np.array(marks.get_segments())
    assert_array_equal(y, values)
    assert_allclose(segments[:, :, 0].mean(axis=1), range(count), atol=1e-12)
    assert_allclose(segments[:, 0, 1], [values[ranks == rank].mean() for rank in range(count)])
    assert (segments[ranks, 0, 0] < x).all() and (x < segments[ranks, 1, 0]).all()
    assert np.ptp(segments[0, :, 0]) < 1 and (x - ranks).min() < -0.1 < 0.1 < (x - ranks).max()
    assert same_color(marks.get_color(), "black") and dots.get_sizes() == [7]
    labels = panel.get_xticklabels()
    if count > 12:
        assert [label.get_text() for label in labels] == ["13 levels, by their means"]
        assert panel.get_xticks() == [6] and panel.xaxis.get_tick_params()["bottom"] is False
    else:
        assert [label.get_text() for label in labels] == list(names)
        assert not any(label.get_parse_math() for label in labels)
        slanted = (labels[0].get_rotation() > 0, labels[0].get_horizontalalignment())
        assert slanted == ((True, "right") if length > 1 else (False, "center"))


def test_each_component_and_each_side_is_judged_on_its_own(rng):
    f, g = rng.normal(size=(2, 60, 2)) + rng.normal(size=(60, 1)) * [0, 3]
    groups = np.arange(60) // 6
    both = module._standard_errors(f, g, np.zeros(2), groups)
    for k in range(2):
        assert module._standard_errors(f[:, [k]], g[:, [k]], 0, groups) == pytest.approx(both[k])
    # Rows that are copies in their groups are worth as much as one of each.
    copied = module._standard_errors(f[groups], g[groups], 0, groups)
    assert_allclose(copied, module._standard_errors(f[:10], g[:10], 0, None))
    tiny = importances(lambda points: 1e-9 * points, f[:, :1])
    assert tiny == pytest.approx(1, abs=0.05)
