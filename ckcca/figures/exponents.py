"""Exponents against θ, and the choice of θ."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure, SubFigure

from ckcca.figures.convergence import Read
from ckcca.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    WIDTH,
    by_scenario,
    key,
    log_axes,
    number_label,
    pages,
)
from ckcca.theory.exponents import THETA_LIMIT, attained, best_theta, guaranteed

CURVES: dict[str, dict[str, Any]] = {
    "Theorem 1, as printed": {"color": ORANGE, "ls": (0, (1, 1.2)), "lw": 2},
    "Theorem 1, corrected": {"color": BLUE, "ls": (0, (4, 2)), "lw": 1.2},
    "true limit": {"color": GREY, "lw": 0.8},
}
MAX_BARS = 30


def exponents(read: Read) -> Iterator[Figure]:
    frame = read("rates").query("quantity == 'hs'").merge(read("schedules"), on="scenario")

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        law = rows.iloc[0]
        thetas = np.linspace(1e-9, max(1.08 * rows.theta.max(), 0.36), 400)
        curves = (
            [guaranteed(theta, min(law.r, law.q, law.t)) for theta in thetas],
            [guaranteed(theta, law.s) for theta in thetas],
            [attained(theta, law.bias_order, law.noise_growth) for theta in thetas],
        )
        for curve, style in zip(curves, CURVES.values(), strict=True):
            axes.plot(thetas, curve, **style)
        axes.axvspan(THETA_LIMIT, thetas[-1], color="0.94", lw=0)
        axes.vlines(rows.theta, rows.ci_low, rows.ci_high, "black", lw=0.8)
        axes.plot(rows.theta, rows.measured, "o", color="black")
        axes.set_xlim(0, thetas[-1])

    panels = [
        (
            f"{name}: min(r, q, t) = {rows[['r', 'q', 't']].min(axis=None):.3g}".replace(
                "= inf", "= ∞"
            ),
            rows,
        )
        for name, rows in by_scenario(frame)
    ]
    keys = [
        key("measured", ls="", marker="o"),
        *(key(label, **style) for label, style in CURVES.items()),
        key("θ ≥ 1/3: no claim", color="0.94", lw=8),
    ]
    return pages(panels, draw, ("θ", "exponent of 1/m"), keys)


def _maps(
    figure: SubFigure, cells: list[Axes], schedules: pd.DataFrame, rates: pd.DataFrame
) -> None:
    """For the study's commonest noise growth; r stands for the order of the bias."""
    growth = schedules.noise_growth.mode().iloc[0]
    alike = schedules[(schedules.noise_growth == growth) & (schedules.bias_order == schedules.s)]
    points = rates.merge(alike[alike.s == alike.r.clip(upper=1)], on="scenario")
    # Where scenarios coincide, the one with the largest m is drawn on top.
    points = points.dropna(subset="measured").sort_values("m_max", kind="stable")
    thetas, orders = np.linspace(0.002, 1, 250), np.geomspace(0.08, 4, 120)
    levels = np.linspace(0, 0.5, 11)
    shading: dict[str, Any] = {"cmap": colormaps["cividis_r"], "norm": BoundaryNorm(levels, 256)}
    saturated = np.minimum(orders, 1)
    sheets = {
        "Guaranteed by Theorem 1, corrected": (
            [[guaranteed(theta, s) for theta in thetas] for s in saturated],
            1.5,
        ),
        f"True, where the noise exponent is ½ − {growth:.3g}θ": (
            [[max(attained(theta, s, growth), 0) for theta in thetas] for s in saturated],
            growth,
        ),
    }
    for axes, (title, (sheet, balance)) in zip(cells, sheets.items(), strict=True):
        filled = axes.contourf(thetas, orders, sheet, levels, **shading)
        axes.plot([best_theta(s, balance) for s in saturated], orders, "--", color="black")
        at = points.theta, points.r.clip(upper=3.8)
        axes.scatter(*at, 24, points.measured, edgecolors="black", linewidths=0.5, **shading)
        axes.set(title=title, xlabel="θ", xlim=(0, 1))
        log_axes(axes, "y")
    cells[0].set_ylabel("smoothness r")
    cells[0].text(0.7, 0.5, "no claim", transform=cells[0].transAxes, ha="center", color=GREY)
    figure.colorbar(filled, ax=cells, label="exponent of 1/m")


def choice(read: Read) -> Iterator[Figure]:
    schedules = read("schedules")
    tuned = schedules.dropna(subset="saving").head(MAX_BARS)
    bars = 0.6 + 0.2 * len(tuned) if len(tuned) else 0.01
    figure = Figure(figsize=(WIDTH, 2.9 + bars), layout="constrained")
    grid = figure.add_gridspec(2, 1, height_ratios=[2.9, bars])
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    _maps(top, list(top.subplots(1, 2)), schedules, read("rates").query("quantity == 'hs'"))
    if len(tuned):
        axes = bottom.subplots()
        places = np.arange(len(tuned))
        drawn = axes.barh(places, tuned.saving - 1, 0.65, left=1, color=BLUE)
        notes = [
            f" {number_label(row.saving)} (θ = {row.best_theta:.2f}, not {row.paper_theta:.2f})"
            for row in tuned.itertuples()
        ]
        axes.bar_label(drawn, notes)
        axes.set_yticks(places, [name[:30] for name in tuned.scenario])
        axes.set_xlim(min(1, tuned.saving.min() / 2), max(tuned.saving.max(), 10) ** 1.6)
        axes.invert_yaxis()
        axes.set_xlabel("samples needed with the paper's best θ ÷ samples needed with the best θ")
        log_axes(axes, "x")
    yield figure
