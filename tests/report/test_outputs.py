"""Figures, report and LaTeX on awkward studies, in one process."""

import re

import pytest
from helpers import THREE_SYMBOLS, work_through

from ckcca.config import load_study
from ckcca.pipeline import jobs
from ckcca.pipeline.plan import Plan
from ckcca.pipeline.store import RunError
from ckcca.study.csv_files import read_csv

NAME = "<b>é $x_{ & 50%, \\"


def publish(folder, scenarios, figures=True, **keys):
    config = {"scenarios": scenarios, "output": str(folder), "audit": False, "replicates": 3}
    plan, _ = work_through(config | keys, figures)
    jobs.check(plan.path)


def files_of(kind, folder):
    return list(folder.glob(f"figures/{kind}.*"))


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_names_stay_text_and_earlier_figures_do_not_linger(tmp_path):
    shift = {"family": "shift", "beta": 2.5, "components": 2}
    twins = {NAME: shift | {"points": 15}, "NA": shift | {"tolerance": 0.1}}
    publish(tmp_path, twins, m=[100, 1000, 10000], theta=0.1, claims={NAME: {"exponent": "theta"}})
    assert list(read_csv(tmp_path / "rates.csv").scenario.unique()) == [NAME, "NA"]
    report = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;é $x_{ &amp; 50%" in report
    assert "<b>é" not in report
    for piece in (r"\textless{}b\textgreater{}é \$x\_\{", r"50\%, \textbackslash{}"):
        assert piece in (tmp_path / "rates.tex").read_text()
    assert report.index("The claims of this study") < report.index("The true rates")
    assert set(re.findall('href="#(.*?)"', report)) <= set(re.findall(' id="(.*?)"', report))
    assert len(files_of("twins", tmp_path)) == 2

    # Constant blocks, one size and no claim: there is next to nothing to draw.
    (tmp_path / "figures/errors-2024.png").write_text("the user's own")
    publish(tmp_path, {"flat": {"family": "table", "probabilities": [[[1]]]}}, m=10, theta=0.5)
    assert not files_of("twins", tmp_path)
    assert not files_of("bounds", tmp_path)
    assert (tmp_path / "figures/errors-2024.png").exists()
    assert "&lt;b&gt;" not in (tmp_path / "report.html").read_text()


def test_an_expectation_that_selects_nothing_fails(tmp_path):
    table = {"mine": {"family": "table", "probabilities": THREE_SYMBOLS}}
    expect = {"quantity": "subspace_x", "components": 9, "verdict_printed": "tight"}
    with pytest.raises(RunError):
        publish(tmp_path, table, figures=False, m=10, theta=0.1, expect=expect)
    assert "expect[0] selects no row" in (tmp_path / "work/summary.txt").read_text()


@pytest.mark.slow
def test_the_keys_in_a_reason_are_set_as_code(tmp_path):
    coarse = {"it": {"family": "shift", "beta": 1.5, "points": 5, "quantities": "hs"}}
    publish(tmp_path, coarse, m=[100, 1000], theta=0.3)
    report = (tmp_path / "report.html").read_text()
    assert "<code>points</code>" in report
    assert "`" not in report


def test_a_study_in_which_nothing_can_be_measured(tmp_path):
    independent = {"it": {"family": "table", "probabilities": [[[1], [1]], [[1], [1]]]}}
    claims = {"mine": {"quantity": "function_y", "exponent": 0.1}}
    publish(tmp_path, independent, quantities=["subspace_x", "function_y"], claims=claims, m=10)
    assert "mine   no verdict: its quantity was not" in (tmp_path / "work/summary.txt").read_text()


def test_a_page_that_the_config_drops_does_not_linger(tmp_path):
    law = {"family": "table", "probabilities": THREE_SYMBOLS, "quantities": "noise"}
    scenarios = {"a": law | {"methods": "adaptive"}, "b": law}
    config = {"scenarios": scenarios, "output": str(tmp_path), "audit": False, "m": 10}
    work_through(config, figures=True, replicates=2)
    assert len(files_of("methods", tmp_path)) == 2
    plan = Plan(load_study(config, replicates=2, figures={"scenarios": "b"}))
    plan.save()
    jobs.report(plan.path)
    assert not files_of("methods", tmp_path)


def test_many_scenarios_go_on_several_pages():
    names = [f"law {n}" for n in range(18)]
    study = load_study({"scenarios": {name: {"family": "cells", "points": 4} for name in names}})
    pages = study.pages
    assert [*pages["errors"].scenarios, *pages["errors-2"].scenarios] == names
    assert pages["subspaces-x-5"].scenarios == ("law 16", "law 17")
    assert not {"errors-3", "methods", "twins", "calibration"} & set(pages)


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_a_study_with_no_schedule_no_limit_and_names_of_its_own(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def pdf(x, y): return 2 + x * y\n"
        "def a_b(sample, theta): return sample.estimate(sample.size**-theta).operator\n"
        "def c_d(estimate, truth): return abs(estimate - truth).max()\n"
    )
    file = f"{tmp_path}/mine.py"
    own = {"family": "density", "density": f"{file}:pdf", "bounds": {"x": [-1, 1], "y": [-1, 1]}}
    keys = {"methods": [f"{file}:a_b", "adaptive"], "quantities": [f"{file}:c_d", "noise"]}
    claims = {"mine": {"quantity": "c_d", "method": "a_b", "exponent": "theta/30"}}
    publish(tmp_path, {"own": own}, **keys, theta=0.3, claims=claims)
    assert {path.stem for path in tmp_path.glob("figures/*")} == {
        "headline",
        "methods",
        "quantities",
        "verdicts",
    }
    assert (
        "“mine”, of the exponent “theta/30”, is <dfn>slack</dfn>"
        in (tmp_path / "report.html").read_text()
    )
    assert r"\textit{mine} & a\_b &" in (tmp_path / "rates.tex").read_text()
    series = read_csv(tmp_path / "rates.csv")[["method", "quantity"]].to_numpy().tolist()
    assert series == [["a_b", "c_d"], ["adaptive", "c_d"], ["adaptive", "noise"]]
