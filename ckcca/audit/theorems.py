"""Theorems 1 and 2: their smallest counterexamples, through the study's own verdicts."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.random import Generator

from ckcca.audit.cases import SIGN_POINTS, SIGNS
from ckcca.audit.finding import Finding, at_most
from ckcca.quantities import HS, Subspace
from ckcca.scenarios import Table
from ckcca.study.experiment import Experiment, Series
from ckcca.study.outcome import Outcome, Row
from ckcca.study.verdicts import DECIDED

SIZES = tuple(10**power for power in range(3, 16))
REPLICATES = 20
QUANTITIES = {"theorem-1": ("hs",), "theorem-2": ("subspace_x", "subspace_y")}


def _run(theta: float, rng: Generator, **table: Any) -> Outcome:
    family = Table.model_validate({"kernel": "linear", **table})
    return Outcome.of(Experiment(family, SIZES, (theta,), int(rng.integers(2**32))), REPLICATES)


def _satisfied(rows: Iterable[Row], version: str) -> list[bool]:
    """Over the rows that reached a verdict."""
    verdicts = (row[f"verdict_{version}"] for row in rows)
    return [found != "violated" for found in verdicts if found in DECIDED]


def _rate(row: Row) -> str:
    return (
        f"the printed exponent is {row['printed']:.3f} and the corrected {row['corrected']:.3f}; "
        f"measured {row['measured']:.3f}, limit {row['limit']:.3f}"
    )


def theorem_1(rng: Generator) -> Finding:
    outcome = _run(0.1, rng, probabilities=np.eye(2)[:, :, None], points=SIGN_POINTS)
    row = next(outcome.rate_rows())
    return Finding(
        "theorem-1",
        "§2.3, Theorem 1",
        "The HS error is O(m^-ϑ), with ϑ = min(½ − 3θ/2, rθ, qθ, tθ).",
        f"X = Y, a fair sign, with linear kernels, meets AA for every r. At θ = 0.1 {_rate(row)}.",
        _satisfied([row], "printed"),
        "ϑ = min(½ − 3θ/2, sθ), with s = min(r, q, t, 1): Lemma 2 saturates at 1.",
        _satisfied([row], "corrected"),
        cause="saturation",
    )


def theorem_2(rng: Generator) -> Finding:
    pairs = np.array([(a, b) for a in SIGNS for b in SIGNS])
    outcome = _run(
        1 / 15,
        rng,
        probabilities=(1 + 0.4 * np.outer(pairs.sum(axis=1), SIGNS))[:, :, None],
        points={"x": pairs * np.sqrt([0.6, 0.4]), "y": SIGNS},
    )
    row = next(row for row in outcome.rate_rows() if row["quantity"] == "subspace_x")
    gap = outcome.experiment.law.population.truth.singular_values[0] ** 2
    (run,) = outcome.experiment.runs
    whole, turn = (
        outcome.errors(Series(run, one)) for one in (HS, Subspace(side="x", components=1))
    )
    shares = turn / (4 * whole / gap)
    return Finding(
        "theorem-2",
        "§2.3, Theorem 2",
        "The distance between the top singular subspaces is O(m^(-ϑ/2)).",
        "X is two independent signs with feature variances 0.6 and 0.4, each correlated 0.4 with "
        f"a sign Y. At θ = 1/15 {_rate(row)}. The distance is at most {shares.max():.3f} of "
        "4‖V̂−V‖_HS/τ.",
        _satisfied([row], "printed"),
        "It holds with Theorem 1's corrected ϑ, and even with ϑ in place of ϑ/2, because "
        "d ≤ 4‖V̂−V‖_HS/τ (Davis–Kahan).",
        _satisfied([row], "corrected") + at_most(shares.ravel(), 1),
        cause="saturation",
    )


def with_study(finding: Finding, rates: list[Row], bounds: list[Row]) -> Finding:
    """Add what the study's own scenarios say of a theorem."""
    if finding.claim not in QUANTITIES:
        return finding
    # A slope without a limit speaks of the sizes simulated, and not of a theorem.
    proper = (row for row in rates if not math.isnan(row["limit"]))
    rows = [row for row in proper if row["quantity"] in QUANTITIES[finding.claim]]
    printed, corrected = _satisfied(rows, "printed"), _satisfied(rows, "corrected")
    shares = [row["quantile"] / row["bound"] for row in bounds if row["theorem"] == finding.claim]
    evidence = (
        f"{finding.evidence} In this study, {printed.count(False)} of {len(printed)} decided rates "
        f"violate the printed exponent, and {corrected.count(False)} of {len(corrected)} the "
        "corrected one."
    )
    if not math.isnan(largest := max(shares, default=math.nan)):
        evidence += f" Error quantiles reach {largest:.1e} of the explicit bound."
    return finding._replace(
        evidence=evidence,
        printed=finding.printed + printed,
        corrected=(finding.corrected or []) + corrected + at_most(shares, 1),
    )
