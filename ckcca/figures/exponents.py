"""Measured exponents beside the claimed ones."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ckcca.figures.layout import panelled, shortened
from ckcca.figures.page_tables import PageTables
from ckcca.figures.style import (
    BLUE,
    GOLD,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    by_scenario,
    key,
)
from ckcca.study.verdicts import tolerance
from ckcca.theory.claims import BUILT_IN
from ckcca.theory.exponents import THETA_LIMIT, attained, guaranteed, least

CURVES: dict[str, dict[str, Any]] = {
    "Theorem 1, as printed": {"color": ORANGE, "ls": (0, (1, 1.2)), "lw": 2},
    "Theorem 1, corrected": {"color": BLUE, "ls": (0, (4, 2)), "lw": 1.2},
    "true limit": {"color": GREY, "lw": 0.8},
}
PREDICTED: dict[str, Any] = {"ls": "", "marker": "_", "ms": 9, "mew": 1, "color": GREEN}
VERDICT_STYLES: dict[str, dict[str, Any]] = {
    "tight": {"color": BLUE, "marker": "o"},
    "slack": {"color": GREEN, "marker": "^"},
    "violated": {"color": ORANGE, "marker": "v"},
    "pre-asymptotic": {"color": GREY, "marker": "s", "mfc": "none"},
    "unresolved": {"color": GREY, "marker": "x"},
    "mismatch": {"color": "black", "marker": "X"},
}
MAX_OWN_CLAIMS = 3


def _title(name: str, law: pd.Series) -> str:
    smoothness = least(law.r, law.q, law.t)
    value = "unknown" if np.isnan(smoothness) else f"= {smoothness:.3g}".replace("inf", "∞")
    return (
        f"{name}: r {value}"
        if smoothness == law.r or np.isnan(smoothness)
        else f"{name}: min(q, t) {value}"
    )


def exponents(tables: PageTables) -> Figure:
    frame = tables.scheduled("rates").query("quantity == 'hs'")
    laws = tables.shown("schedules").set_index("scenario")
    own = tables.scheduled("verdicts").query("quantity == 'hs'").dropna(subset="claimed")
    built_in = {claim.name for claim in BUILT_IN}
    names = [name for name in own.sort_index().claim.unique() if name not in built_in]
    colours = dict(zip(names[:MAX_OWN_CLAIMS], cycle((PURPLE, GOLD, SKY))))

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        law = laws.loc[scenario := rows.scenario.iloc[0]]
        thetas = np.linspace(1e-9, max(1.05 * rows.theta.max(), 0.36), 600)
        curves = (
            [guaranteed(theta, least(law.r, law.q, law.t)) for theta in thetas],
            [guaranteed(theta, law.s) for theta in thetas],
            [attained(theta, law.bias_order, law.noise_growth) for theta in thetas],
        )
        # With a θ of its own for Z, none of the three applies.
        applies = rows.printed.notna().any() or rows.limit.notna().any()
        for curve, style in zip(curves, CURVES.values(), strict=True) if applies else ():
            axes.plot(thetas, curve, **style)
        for name, colour in colours.items():
            claimed = own[(own.claim == name) & (own.scenario == scenario)]
            axes.plot(claimed.theta, claimed.claimed, "-.", marker="+", color=colour)
        axes.axvspan(THETA_LIMIT, thetas[-1], color="0.95", lw=0)
        early = (rows.predicted - rows.limit).abs() > rows.limit.map(tolerance)
        axes.plot(rows.theta, rows.predicted, **PREDICTED)
        axes.vlines(rows.theta, rows.ci_low, rows.ci_high, "black", lw=0.8)
        axes.plot(rows.theta, rows.measured.mask(early), "o", color="black")
        axes.plot(rows.theta, rows.measured.where(early), "o", color="black", mfc="white")
        axes.set_xlim(0, thetas[-1])

    keys = [
        key("measured", ls="", marker="o"),
        key("not yet converged", ls="", marker="o", mfc="white"),
        key("predicted over its window", **PREDICTED),
        *(key(label, **style) for label, style in CURVES.items()),
        key("θ ≥ 1/3: beyond the paper", color="0.95", lw=8),
        *(
            key(f"claim {shortened(name)}", ls="-.", marker="+", color=colour)
            for name, colour in colours.items()
        ),
    ]
    panels = [(_title(name, laws.loc[name]), rows) for name, rows in by_scenario(frame)]
    return panelled(panels, draw, ("θ", "exponent of 1/m"), keys, tables.page.width)


def verdicts(tables: PageTables) -> Figure:
    frame = tables.shown("verdicts").sort_index().dropna(subset=["claimed", "measured"])
    frame = frame[frame.claim.isin(tables.page.claims) & np.isfinite(frame.claimed)]

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        values = rows[["claimed", "measured"]].to_numpy()
        line = np.linspace(min(values.min(), 0), 1.08 * max(values.max(), 0.01), 50)
        margin = np.array([tolerance(claimed) for claimed in line])
        axes.fill_between(line, line - margin, line + margin, color="0.9", lw=0)
        for verdict, found in rows.groupby("verdict"):
            axes.plot(found.claimed, found.measured, ls="", **VERDICT_STYLES[verdict])

    keys = [
        key(name, ls="", **style)
        for name, style in VERDICT_STYLES.items()
        if name in set(frame.verdict)
    ]
    panels = list(frame.groupby("claim", sort=False))
    return panelled(
        panels, draw, ("claimed exponent", "measured exponent"), keys, tables.page.width
    )
