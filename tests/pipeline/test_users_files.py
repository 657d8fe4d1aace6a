"""No file that we did not write is replaced or deleted."""

import shutil
from pathlib import Path

import pytest
from helpers import CKCCA, ROOT, TINY, contents, run, work_through

from ckcca.config import load_study
from ckcca.pipeline.ledger import Ledger
from ckcca.pipeline.plan import Plan
from ckcca.pipeline.store import RunError


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text(TINY)


def put(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_a_figure_that_the_study_does_not_have_stays():
    put("results/figures/twins.png")
    work_through("config.yaml")
    work_through("config.yaml", replicates=5)
    assert Path("results/figures/twins.png").read_text() == "mine"


def test_the_run_stops_before_any_job_and_names_the_files(tmp_path):
    put("report.html")
    put("rates.csv")
    before = contents(tmp_path)
    output = run([*CKCCA, "run", "--config", "output=."], tmp_path, status=1)
    assert "would overwrite rates.csv, report.html, which ckcca did not write" in output
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["figures/errors.pdf", "verdicts.csv/inside", "work/summary.txt"])
def test_so_it_does_for_a_figure_a_folder_and_a_work_folder(name):
    put(f"results/{name}")
    with pytest.raises(RunError, match="which ckcca did not"):
        work_through("config.yaml")


def test_a_figure_of_ours_that_the_user_has_edited_is_not_withdrawn():
    work_through("config.yaml")
    Ledger(Path("results")).publish({"figures/twins.png": b"ours", "figures/old.png": b"ours"})
    put("results/figures/twins.png")
    work_through("config.yaml")
    assert [path.read_text() for path in Path("results/figures").iterdir()] == ["mine"]


def test_the_list_cannot_name_a_file_outside_the_folder():
    work_through("config.yaml")
    shutil.copy("results/rates.csv", "kept.csv")
    listed = Path("results/ckcca.sha256")
    listed.write_text(
        listed.read_text() + f"{Ledger(Path('results')).digests()['rates.csv']}  ../kept.csv\n"
    )
    work_through("config.yaml")
    assert Path("kept.csv").exists()


def test_the_committed_results_are_ours_and_unedited():
    shutil.copytree(ROOT / "results", "results", ignore=shutil.ignore_patterns("work"))
    assert Plan(load_study(ROOT / "config.yaml")).save() == []


def test_so_are_the_tables_of_format_1_and_no_figure_without_a_receipt_is_lost():
    old = Path(__file__).parent / "format-1/results"
    shutil.copytree(old, "results", ignore=shutil.ignore_patterns("work"))
    put("results/figures/twins.png")
    figures = {path.read_bytes() for path in Path("results/figures").iterdir()}
    work_through("config.yaml")
    assert not list(Path("results").glob("*.edited-*"))
    assert {path.read_bytes() for path in Path("results/figures").iterdir()} == figures
    assert not Path("results/figures/bounds.png").exists()
    assert Path("results/figures/twins.png").exists()


def test_a_copy_or_an_edit_in_a_folder_of_format_1_is_kept():
    shutil.copytree(Path(__file__).parent / "format-1/results", "results")
    for name in ("bounds-2026.png", "bounds1.png"):
        shutil.copy("results/figures/bounds.png", f"results/figures/{name}")
    edited = Path("results/rates.tex").read_text() + "% mine"
    put("results/rates.tex", edited)
    work_through("config.yaml")
    assert sorted(path.name for path in Path("results/figures").iterdir()) == [
        "bounds-2026.png",
        "bounds1.png",
    ]
    assert next(Path("results").glob("rates.edited-*.tex")).read_text() == edited


def test_results_that_a_checkout_brings_back_are_ours_but_are_not_current():
    work_through("config.yaml")
    committed = {
        path: path.read_bytes() for path in map(Path, ("results/rates.csv", "results/ckcca.sha256"))
    }
    work_through("config.yaml", replicates=5)
    for path, content in committed.items():
        path.write_bytes(content)
    assert Plan(load_study("config.yaml", replicates=5)).save() == []
    assert not Path("results/rates.csv").exists()
    assert Path("results/replicates.csv").exists()
