"""A target and a sweep through the workflow's jobs, and the template of published theorems."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import CKCCA, ROOT, THREE_SYMBOLS, run, work_through
from matplotlib import rc_context
from overprinting import overprinted

import ckcca
from ckcca.config.reading import read_yaml
from ckcca.figures.page_tables import PageTables
from ckcca.figures.render import laid_out
from ckcca.figures.style import SETTINGS
from ckcca.pipeline import jobs, kept_prediction
from ckcca.study.csv_files import read_csv

MINE = """\
import os

def covariance(population):
    return 1e-20 * population.yx

def shrunk(sample, power):
    # No watch sees this variable, and no simulated size shows it.
    floor = float(os.environ.get("FLOOR" + "_X", 0)) * (sample.size > 1e30)
    return 1e-20 * sample.moments.yx * (1 - sample.size**-power - floor)
"""
CONFIG = f"""\
replicates: 6
m: [1e3, 1e6, 1e9, 1e12]
target: mine.py:covariance
methods: mine.py:shrunk
scenarios:
  $a_b$: {{family: table, probabilities: {THREE_SYMBOLS}, sweep: {{power: [0.1, 0.3, 0.9]}}}}
claims:
  mine: {{exponent: "min(power, 1/2)"}}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    Path("config.yaml").write_text(CONFIG)


@pytest.fixture
def predicted(monkeypatch):
    """The swept values whose predictions are computed from now on."""
    powers, predict = [], kept_prediction.predict

    def counting(experiment, replicates):
        powers.append(dict(experiment.methods[0].swept)["power"])
        return predict(experiment, replicates)

    monkeypatch.setattr(kept_prediction, "predict", counting)
    return powers


@pytest.mark.slow
def test_the_figure_shows_the_limits_over_the_claims_curve_and_the_report_leaves_out_the_paper(
    folder,
):
    plan, _ = work_through("config.yaml", figures=True)
    assert set(plan.pages) == {"headline", "sweep", "verdicts", "methods"}
    verdicts = read_csv(Path("results/verdicts.csv"))
    assert verdicts[["claim", "scenario", "power", "verdict"]].to_numpy().tolist() == [
        ["mine", "$a_b$", power, "tight"] for power in (0.1, 0.3, 0.9)
    ]
    with rc_context(SETTINGS):
        figure, errors = (
            laid_out(PageTables(jobs._reader(plan), plan.pages[name]))
            for name in ("sweep", "methods")
        )
        assert overprinted(figure) == []
    (axes,) = figure.axes
    curve, _, limits = axes.lines
    assert curve.get_ydata() == pytest.approx(np.minimum(curve.get_xdata(), 0.5))
    assert len(curve.get_xdata()) > 50 and axes.get_xlabel() == "power"
    assert limits.get_xydata() == pytest.approx(
        np.array([[0.1, 0.1], [0.3, 0.3], [0.9, 0.5]]), abs=0.01
    )
    # The errors are far below 1e-13, and still no rounding.
    assert len(errors.axes) == 2
    report = Path("results/report.html").read_text()
    assert "<code>covariance</code>" in report and "Theorem 1" not in report


def test_panels_that_a_claim_speaks_of_come_first_and_a_wide_sweep_has_a_log_axis(folder):
    config = CONFIG.replace("0.1, 0.3, 0.9", "0.02, 0.9") + "quantities: [operator, hs]\n"
    Path("config.yaml").write_text(config)
    plan, _ = work_through("config.yaml")
    with rc_context(SETTINGS):
        claimed, other = laid_out(PageTables(jobs._reader(plan), plan.pages["sweep"])).axes
    assert ": hs of shrunk" in claimed.get_title() and "operator" in other.get_title()
    assert len(claimed.lines) == len(other.lines) + 1
    assert claimed.get_xscale() == "log" and claimed.get_ylim()[0] <= 0
    steps = np.diff(np.log(claimed.lines[0].get_xdata()))
    assert steps == pytest.approx(steps[0])


def test_a_method_that_reads_rows_is_drawn_by_its_slope(folder):
    Path("mine.py").write_text(MINE.replace("sample, power", "sample, rows, power"))
    Path("config.yaml").write_text(CONFIG.replace("1e6, 1e9, 1e12", "3e3, 1e4"))
    plan, _ = work_through("config.yaml")
    with rc_context(SETTINGS):
        figure = laid_out(PageTables(jobs._reader(plan), plan.pages["sweep"]))
    rates = read_csv(Path("results/rates.csv"))
    _, slopes, limits = figure.axes[0].lines
    assert slopes.get_ydata() == pytest.approx(rates.measured.to_numpy())
    assert np.isnan(limits.get_ydata()).all()
    keys = [text.get_text() for text in figure.legends[0].texts]
    assert keys == ["real samples' slope", "claim mine"]


def test_a_sweep_over_r_does_not_hide_other_scenarios_from_the_map_of_exponents(folder):
    shift = {"family": "shift", "points": 21}
    scenarios = {"swept": shift | {"sweep": {"r": [2, 3]}}, "plain": shift | {"r": 1.5}}
    config = {"replicates": 3, "m": [1e9, 1e12, 1e15], "theta": 0.1, "quantities": "hs"}
    Path("config.yaml").write_text(json.dumps(config | {"audit": False, "scenarios": scenarios}))
    plan, _ = work_through("config.yaml")
    with rc_context(SETTINGS):
        figure = laid_out(PageTables(jobs._reader(plan), plan.pages["choice"]))
    discs = figure.axes[0].collections[-1]
    assert discs.get_offsets().tolist() == [[0.1, 1.5]]


def test_adding_a_value_computes_only_that_value(folder, predicted):
    work_through("config.yaml")
    before = read_csv(Path("results/rates.csv"))
    Path("config.yaml").write_text(CONFIG.replace("0.3,", "0.2, 0.3,"))
    _, simulated = work_through("config.yaml")
    assert [label for label, numbers in simulated.items() if numbers] == ["$a_b$, power = 0.2"]
    assert predicted == [0.1, 0.3, 0.9, 0.2]
    after = read_csv(Path("results/rates.csv"))
    assert after[after.power != 0.2].reset_index(drop=True).equals(before)


def test_a_prediction_is_not_kept_once_the_code_acts_otherwise_beyond_the_samples(
    folder, predicted, monkeypatch
):
    Path("config.yaml").write_text(CONFIG.replace("0.1, 0.3, 0.9", "0.1"))
    work_through("config.yaml")
    monkeypatch.setenv("FLOOR_X", "0.01")
    _, simulated = work_through("config.yaml")
    assert predicted == [0.1, 0.1] and not any(simulated.values())
    assert read_csv(Path("results/verdicts.csv")).verdict.item() != "tight"


def test_the_template_is_written_whole_or_not_at_all(tmp_path):
    (tmp_path / "theorems.py").write_text("mine")
    command = [*CKCCA, "init", "--template", "theorems"]
    assert "theorems.py exists already" in run(command, tmp_path, status=None)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    (tmp_path / "theorems.py").unlink()
    run(command, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"config.yaml", "theorems.py"}


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_a_small_version_of_the_theorems_holds_and_their_twins_do_not():
    path = ROOT / "workflow/theorems.yaml"
    smaller = {
        "replicates": 6,
        "m.per_decade": "1/4",
        "scenarios.embedding.sweep.r": [0.25, 0.75],
        "scenarios.nystrom.points": 65,
        "scenarios.nystrom.sweep.growth": [0.02, 0.08],
    }
    verdicts = ckcca.run_study(path, **smaller).verdicts
    for name in read_yaml(path)["claims"]:
        found = verdicts.verdict[(verdicts.claim == name) & (verdicts.verdict != "no-claim")]
        assert found.tolist() == ["violated" if name.startswith("false") else "tight"] * 2
