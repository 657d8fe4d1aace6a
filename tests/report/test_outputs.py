"""Figures, report and LaTeX on awkward studies, in one process."""

import pandas as pd
import pytest
from helpers import THREE_SYMBOLS

from ckcca.config import load_study
from ckcca.figures import files_of
from ckcca.figures.style import PANELS_PER_PAGE, pages
from ckcca.pipeline import jobs
from ckcca.pipeline.plan import Plan
from ckcca.study.csv_files import read_csv

NAME = "<b>é $x_{ & 50%, \\"


def publish(folder, scenarios, **keys):
    config = {"scenarios": scenarios, "output": str(folder), "audit": False, "replicates": 3}
    plan = Plan(load_study(config | keys), on_cluster=False)
    for path in plan.computations():
        (jobs.simulate if "replicates-" in path else jobs.predict)(path)
    jobs.tables(plan.path)
    for part in range(len(plan.figures)):
        jobs.figures(plan.path, part)
    jobs.report(plan.path)
    jobs.check(plan.path, plan.passed)


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_earlier_figures_do_not_linger(tmp_path):
    shift = {"family": "shift", "beta": 2.5, "components": 2}
    twins = {NAME: shift | {"points": 15}, "NA": shift | {"tolerance": 0.1}}
    publish(tmp_path, twins, m=[100, 1000, 10000], theta=0.1)
    assert list(read_csv(tmp_path / "rates.csv").scenario.unique()) == [NAME, "NA"]
    report = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;é $x_{ &amp; 50%" in report
    assert "<b>é" not in report
    escaped = r"\textless{}b\textgreater{}é \$x\_\{ \& 50\%, \textbackslash{} & HS"
    assert escaped in (tmp_path / "rates.tex").read_text()
    assert len(files_of("twins", tmp_path)) == 2

    # Constant blocks, one size and no claim: there is next to nothing to draw.
    (tmp_path / "figures/errors-2024.png").write_text("the user's own")
    publish(tmp_path, {"flat": {"family": "table", "probabilities": [[[1]]]}}, m=10, theta=0.5)
    assert not files_of("twins", tmp_path)
    assert not files_of("errors", tmp_path)
    assert (tmp_path / "figures/errors-2024.png").exists()
    assert "&lt;b&gt;" not in (tmp_path / "report.html").read_text()


def test_an_expectation_that_selects_nothing_fails(tmp_path):
    table = {"mine": {"family": "table", "probabilities": THREE_SYMBOLS}}
    expect = {"quantity": "subspace_x", "components": 9, "verdict_printed": "tight"}
    with pytest.raises(SystemExit):
        publish(tmp_path, table, m=10, theta=0.1, expect=expect)
    assert "expect[0] selects no row" in (tmp_path / "work/summary.txt").read_text()


def test_many_panels_go_on_several_pages():
    drawn = []
    panels = [(str(n), pd.DataFrame({"n": [n]})) for n in range(2 * PANELS_PER_PAGE + 1)]
    figures = list(pages(panels, lambda _, rows: drawn.append(rows.n[0]), ("", ""), []))
    assert len(figures) == 3
    assert drawn == list(range(len(panels)))
