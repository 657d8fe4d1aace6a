"""Broken studies go through the same verdict code, and must be caught."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, THREE_SYMBOLS

from ckcca import run_study
from ckcca.config import load_study
from ckcca.methods import Schedule, sample
from ckcca.operators.nccco import Nccco
from ckcca.scenarios.finite import FiniteLaw
from ckcca.scenarios.shift import Shift
from ckcca.study.outcome import Outcome


def verdicts(name):
    experiment, replicates = load_study(ROOT / "workflow/small.yaml").scenarios[name]
    rows = Outcome.of(
        replace(experiment, thetas=(0.1, 0.15), methods=(Schedule(),)), replicates
    ).rate_rows()
    return {row["verdict_corrected"] for row in rows if row["quantity"] == "hs"}


def leave_z_out(patch):
    patch.setattr(sample, "Nccco", lambda s: Nccco(s._replace(yz=0 * s.yz)))


def freeze_epsilon(patch):
    operator = Nccco.operator
    patch.setattr(Nccco, "operator", lambda self, _, chosen: operator(self, 0.1, chosen))


def resample(patch, actual_size):
    stream = FiniteLaw.stream

    def mislabelled(self, sizes, rng, rows):
        for size in sizes:
            draw = next(stream(self, [actual_size(size)], rng))
            draw.size = size
            yield draw

    patch.setattr(FiniteLaw, "stream", mislabelled)


def cap_the_sample(patch):
    resample(patch, lambda m: min(m, 10**8))


def draw_a_quarter_of_the_sample(patch):
    resample(patch, lambda m: m // 4)


@pytest.mark.parametrize("name", ["medium", "smooth"])
def test_the_intact_study_is_tight(name):
    assert verdicts(name) == {"tight"}


@pytest.mark.parametrize("name", ["medium", "mine"])
@pytest.mark.parametrize("fault", [leave_z_out, freeze_epsilon, cap_the_sample])
def test_a_fault_is_a_mismatch(monkeypatch, name, fault):
    fault(monkeypatch)
    assert verdicts(name) == {"mismatch"}


def test_noise_of_twice_the_size_is_a_mismatch(monkeypatch):
    draw_a_quarter_of_the_sample(monkeypatch)
    assert verdicts("medium") == {"mismatch"}


def test_an_inflated_claim_is_violated(monkeypatch):
    honest = Shift.regularity
    monkeypatch.setattr(
        Shift, "regularity", lambda self: replace(honest(self), r=0.7, q=0.7, t=0.7)
    )
    assert verdicts("medium") == {"violated"}


def test_run_study_warns_of_a_mismatch_and_keeps_the_tables(monkeypatch):
    leave_z_out(monkeypatch)
    with pytest.warns(RuntimeWarning, match="mine, noise, theta 0.1: mismatch"):
        tables = run_study(
            {"scenarios": {"mine": {"family": "table", "probabilities": THREE_SYMBOLS}}}, theta=0.1
        )
    assert set(tables.rates.verdict_printed) == {"mismatch"}


@pytest.mark.parametrize(
    "scenario",
    [
        {"family": "table", "probabilities": THREE_SYMBOLS},
        {"family": "shift", "beta": 2, "tolerance": 0.1},
    ],
)
@pytest.mark.slow
def test_results_ignore_names_order_and_the_rest_of_the_grid(scenario):
    def values(scenarios, **grid):
        table = run_study({"scenarios": scenarios, "m": [100, 1000], **grid}).replicates
        return table.query("scenario == 'it' and theta == 0.2 and replicate < 2").value.to_numpy()

    alone = values({"it": scenario}, theta=0.2, replicates=2)
    other = {"family": "cells", "points": 4}
    np.testing.assert_array_equal(
        alone, values({"a": other, "it": scenario}, theta=[0.1, 0.2, 0.9], replicates=3)
    )
    assert not np.allclose(alone, values({"it": scenario}, theta=0.2, replicates=2, seed=2))


def test_the_noise_is_tested_even_where_it_is_not_asked_for(monkeypatch):
    config = {"scenarios": {"mine": {"family": "table", "probabilities": THREE_SYMBOLS}}}
    assert set(run_study(config, theta=0.1, quantities="hs").rates.quantity) == {"hs"}
    leave_z_out(monkeypatch)
    with pytest.warns(RuntimeWarning, match="mismatch"):
        assert set(run_study(config, theta=0.1, quantities="hs").verdicts.verdict) == {"mismatch"}


@pytest.mark.slow
def test_the_best_theta_is_measured_and_the_ratio_is_of_simulated_errors():
    smooth = {"family": "shift", "beta": 8.5, "scale": 1, "points": 45}
    config = {"scenarios": {"it": smooth}, "methods": ["schedule", "oracle"], "quantities": "hs"}
    tables = run_study(config, m={"min": 1e3, "max": 1e9}, theta=[0.2, 0.4], replicates=8)
    row = tables.schedules.iloc[0]
    assert (row.paper_theta, row.best_theta) == (0.2, 0.4)
    assert row.oracle_theta == pytest.approx(0.4, abs=0.03)
    assert row.predicted_theta == pytest.approx(row.oracle_theta, abs=0.02)
    errors = tables.errors.query("m == @row.m").set_index("theta").rms
    assert row.error_ratio == errors[0.2] / errors[0.4] > 2
