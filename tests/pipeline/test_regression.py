"""The rate regression: workflow/small.yaml through Snakemake, in a copy of the project."""

import re
import shutil
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, contents, planned_jobs, run

from ckcca import run_study
from ckcca.figures.pages import FIGURES
from ckcca.methods import METHODS

# These tests run whole studies.
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("ckcca", "workflow", "profiles"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    (folder / "first.log").write_text(snakemake(folder))
    return folder


def snakemake(folder, *options, status=0):
    command = [sys.executable, "-m", "snakemake", *options, "--configfile", "workflow/small.yaml"]
    return run(command, folder, status, PYTHONPATH=str(folder))


@pytest.fixture
def edit(project):
    originals = {}

    def replace(name, old, new):
        text = originals.setdefault(project / name, (project / name).read_text())
        assert old in text
        (project / name).write_text(text.replace(old, new, 1))

    yield replace
    for path, text in originals.items():
        path.write_text(text)


def table(project, name):
    return pd.read_csv(project / "results" / f"{name}.csv")


def test_the_file_replaces_the_default_study(project):
    assert list(table(project, "rates").scenario.unique()) == ["medium", "smooth", "mine", "normal"]
    assert "4 violated" in (project / "first.log").read_text()
    assert set(table(project, "rates").method) == set(METHODS)


def test_exponents_and_verdicts(project):
    rates = table(project, "rates")
    hs = rates.query("quantity == 'hs' and theta < 0.2").set_index(["scenario", "theta"])
    np.testing.assert_allclose(hs.measured["medium"], [0.05, 0.075], atol=0.005)
    np.testing.assert_allclose(hs.measured["smooth"], [0.1, 0.15], atol=0.005)
    assert set(hs.verdict_printed["smooth"]) == {"violated"}
    assert set(hs.verdict_corrected["smooth"]) == {"tight"}
    assert set(rates.query("theta > 1/3 or quantity == 'noise'").verdict_printed) == {"no-claim"}


def test_error_sizes(project):
    errors = table(project, "errors").query("resolved and m >= 1e7 and method != 'adaptive'")
    assert set(errors.quantity) == {"hs", "noise", "subspace_x", "subspace_y"}
    errors = errors.query("quantity == 'hs' and (method == 'schedule' or scenario != 'mine')")
    assert (abs(errors.rms - errors.predicted) <= 0.1 * errors.predicted + 3 * errors.se).all()


def test_python_gives_the_workflows_tables(project):
    rates = run_study(ROOT / "workflow/small.yaml", calibration=None).rates
    np.testing.assert_allclose(rates.ci_low, table(project, "rates").ci_low, atol=1e-10)


def test_the_test_holds_its_level_and_its_negative_control_does_not(project):
    rates = table(project, "calibration").query("level == 0.05").groupby(["test", "kind"]).rate
    assert rates.mean()["ckcca", "nulls"] < 0.15
    assert rates.min()["ckcca", "links"] > 0.7
    assert rates.min()["without_z", "nulls"] > 0.9


def test_claims_and_bounds(project):
    statuses = table(project, "claims").set_index("claim").status
    assert statuses["gram-formula"] == statuses["theorem-1"] == "false-as-printed"
    bounds = table(project, "bounds")
    assert (bounds["quantile"] < bounds.bound).all()


def test_the_report_holds_every_figure_and_links_to_nothing(project):
    sources = []

    class Sources(HTMLParser):
        def handle_starttag(self, tag, attributes):
            sources.extend(value for name, value in attributes if name in ("src", "href"))

    Sources().feed((project / "results/report.html").read_text())
    assert all(source.startswith(("data:", "#")) for source in sources)
    for extension in ("png", "pdf"):
        drawn = {path.stem for path in project.glob(f"results/figures/*.{extension}")}
        assert drawn == set(FIGURES) - {"twins", "sweep"}
    # A command that the converter does not know, or a lone dollar sign, would show as text.
    assert not re.search(r"\$|\\[a-zA-Z]", (project / "results/report.html").read_text())
    assert sum("image/png" in source for source in sources) == len(drawn)


def test_a_second_run_does_nothing(project):
    assert "Nothing to be done" in snakemake(project)


def test_editing_a_scenario_reruns_only_that_one(project, edit):
    edit("workflow/small.yaml", "beta: 2.5", "beta: 2.6")
    jobs = planned_jobs(snakemake(project, "-n"))
    assert (jobs["simulate"], jobs["predict"], jobs.get("audit")) == (1, 1, None)


def test_editing_the_code_reruns_the_simulations_and_a_dry_run_writes_nothing(project, edit):
    edit("ckcca/support/progress.py", "delay=20", "delay=21")
    before = contents(project / "results")
    jobs = planned_jobs(snakemake(project, "-n"))
    assert jobs["simulate"] >= 7 and "recheck" not in jobs
    assert contents(project / "results") == before


def test_renaming_a_scenario_reruns_no_simulation(project, edit):
    edit("workflow/small.yaml", "  normal:", "  other:")
    text = (project / "workflow/small.yaml").read_text()
    (project / "workflow/small.yaml").write_text(
        text.replace("scenario: normal", "scenario: other")
    )
    assert set(planned_jobs(snakemake(project, "-n"))) == {
        "tabulate",
        "draw",
        "write_report",
        "check",
    }


def test_snakemakes_own_report_holds_the_figures_and_their_captions(project):
    snakemake(project, "--report", "snakemake.html")
    report = (project / "snakemake.html").read_text()
    assert report.count("data:image/png") >= len(list(project.glob("results/figures/*.png")))
    assert "The methods side by side" in report


def test_the_linter_speaks_only_of_conda(project):
    lints = re.findall(r"^ +\* (.*)", snakemake(project, "--lint", status=None), re.MULTILINE)
    assert {"conda" in lint for lint in lints} == {True}


def test_editing_a_figure_reruns_no_simulation(project, edit):
    edit("ckcca/figures/style.py", "\nimport", "\nEDITED = True\nimport")
    assert set(planned_jobs(snakemake(project, "-n"))) == {"draw", "write_report", "check"}


def test_a_bad_config_stops_before_any_job(project, edit):
    before = (project / "results/rates.csv").read_bytes()
    edit("workflow/small.yaml", "beta: 2.5", "beta: 0.5")
    output = snakemake(project, status=None)
    assert "scenarios.medium.beta" in output
    assert "Traceback" not in output
    assert (project / "results/rates.csv").read_bytes() == before


def test_a_broken_expectation_fails_the_run_after_the_report(project, edit):
    edit("workflow/small.yaml", "exponent: 0.05", "exponent: 0.07")
    output = snakemake(project, status=None)
    assert "medium, hs, theta 0.1: the exponent is 0.05" in output
    assert "Traceback" not in output
    assert "failed its own checks" in (project / "results/report.html").read_text()
    assert planned_jobs(snakemake(project, "-n")) == {"check": 1}
