"""Stored work follows the code: it is kept where that would give the same, and nowhere else."""

import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import CKCCA, TINY, finished_jobs, run, work_through

from ckcca import run_study
from ckcca.config import load_study
from ckcca.methods import sample
from ckcca.pipeline import jobs, store, versions
from ckcca.pipeline.plan import Plan
from ckcca.study.csv_files import read_csv

FORMAT_1 = Path(__file__).parent / "format-1"
# Its Fourier sums are finufft 2.6's. Another release errs differently, so they are drawn again.
REDRAWN = set() if version("finufft").startswith("2.6.") else {"circle"}
ALL = [0, 1, 2]
LAW = """
from pathlib import Path
import numpy as np
from ckcca import Scenario

{top}

class Law(Scenario):
    def covariance(self):
        return np.array([[1, RHO, 0], [RHO, 1, 0], [0, 0, 1]])

    def sample(self, size, rng):
        return np.linalg.cholesky(self.covariance()) @ rng.standard_normal((3, size))
"""
READS = LAW.format(top="RHO = float((Path(__file__).parent / 'rho.txt').read_text())")
IMPORTS = LAW.format(top="from package.values import RHO")
GRID = "replicates: 3\nm: [100, 1000]\ntheta: 0.3\naudit: false\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def files(texts):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)

    return files


def simulated(**overrides):
    """Which replicates a run computes. Its tables must be those of a run from nothing."""
    _, numbers = work_through("config.yaml", **overrides)
    expected = run_study("config.yaml", **overrides).errors
    found = read_csv(Path("results/errors.csv"))
    np.testing.assert_allclose(found[["rms", "bias"]], expected[["rms", "bias"]], 1e-7, 1e-13)
    return numbers


def test_like_files_that_read_unlike_data(write):
    laws = "".join(f"  {n}: {{family: custom, class: '{n}/law.py:Law'}}\n" for n in "ab")
    write({"a/law.py": READS, "b/law.py": READS, "a/rho.txt": "0.7", "b/rho.txt": "-0.2"})
    write({"config.yaml": GRID + "scenarios:\n" + laws})
    run([*CKCCA, "run", "tables"], Path.cwd())
    rows = read_csv(Path("results/errors.csv")).query("quantity == 'hs' and m == 1000")
    np.testing.assert_allclose(rows.bias, np.array([0.7, 0.2]) * rows.epsilon / (1 + rows.epsilon))
    write({"b/rho.txt": "-0.3"})
    assert simulated() == {"a": [], "b": ALL}


def test_an_edited_neighbour_is_never_pooled_with_the_old_one(write):
    write({"law.py": IMPORTS, "package/values.py": "RHO = 0.7"})
    write({"config.yaml": GRID + "scenarios: {it: {family: custom, class: 'law.py:Law'}}"})
    assert simulated() == {"it": ALL}
    write({"package/values.py": "RHO = 0.1"})
    assert simulated(replicates=6) == {"it": [0, 1, 2, 3, 4, 5]}
    # Undoing the edit costs no simulation, and nor do comments or functions that are not used.
    write({"package/values.py": "RHO = 0.7"})
    assert simulated() == {"it": []}
    write({"package/values.py": '"""Words."""\nRHO = 0.70  # as before'})
    write({"law.py": IMPORTS + "import math\ndef unused(): return math.pi"})
    assert simulated(replicates=4) == {"it": [3]}


@pytest.mark.parametrize(
    ("key", "source"),
    [
        ("filter", "def f(values, epsilon): return 1 / (values + factor() * epsilon)"),
        ("methods", "def f(sample): return sample.estimate(factor() / sample.size)"),
        ("quantities", "def f(estimate, truth): return factor() * abs(estimate - truth).max()"),
    ],
)
def test_every_kind_of_user_code_follows_its_data(write, key, source):
    reader = "import numpy as np\ndef factor(): return float(np.loadtxt('factor.txt'))\n"
    write(
        {"mine.py": reader + source, "factor.txt": "1", "config.yaml": TINY + f"{key}: mine.py:f"}
    )
    assert simulated(replicates=3) == {"mine": ALL}
    write({"factor.txt": "2"})
    assert simulated(replicates=3) == {"mine": ALL}


def test_a_file_that_only_a_job_reads_is_followed_in_a_copy_too(write, monkeypatch):
    """The trial before a run stops short of this size."""
    method = (
        "import pathlib\nFILE = pathlib.Path(__file__).parent / 'epsilon.txt'\n"
        "def f(sample): return sample.estimate(float(FILE.read_text()) if sample.size > 1e4 else 1)"
    )
    law = "replicates: 3\nm: [100, 2e4]\naudit: false\nscenarios: {it: {family: gaussian}}\n"
    write(
        {"a/mine.py": method, "a/epsilon.txt": "0.1", "a/config.yaml": law + "methods: mine.py:f"}
    )
    run([*CKCCA, "run", "tables"], "a")
    shutil.copytree("a", "copy")
    monkeypatch.chdir("copy")
    assert simulated() == {"it": []}
    write({"copy/epsilon.txt": "0.2"})
    assert simulated() == {"it": ALL}


def test_an_edit_that_touches_few_replicates_recomputes_all(write):
    method = (
        "def f(sample): return sample.estimate(0.1 * ({} if sample.rng.random() < 0.05 else 1))"
    )
    for factor in (1, 30):
        write({"mine.py": method.format(factor), "config.yaml": TINY + "methods: mine.py:f"})
        assert simulated(replicates=20) == {"mine": list(range(20))}


def test_a_database_is_followed(write):
    method = (
        "import sqlite3\ndef f(sample):\n"
        "    return sample.estimate(*sqlite3.connect('e.db').execute('select * from e').fetchone())"
    )
    write({"mine.py": method, "config.yaml": TINY + "methods: mine.py:f"})
    for statement in ("create table e as select 0.1 as value", "update e set value = 0.2"):
        with closing(sqlite3.connect("e.db")) as database, database:
            database.execute(statement)
        assert simulated(replicates=3) == {"mine": ALL}
    assert Plan(load_study("config.yaml")).works["mine"].definition.inputs[Path("e.db").resolve()]


def test_scenarios_that_differ_in_stated_exponents_have_their_own_predictions(write):
    stated = TINY.splitlines()[-1].replace("mine: {", "stated: {regularity: {r: 0.5}, ")
    write({"config.yaml": TINY + stated})
    work_through("config.yaml")
    assert list(read_csv(Path("results/schedules.csv")).bias_order) == [1, 0.5]


def test_even_what_is_not_a_file_shows_in_the_trial(write, monkeypatch):
    write({"law.py": LAW.format(top="import os; RHO = float(os.environ['RHO'])")})
    write({"config.yaml": GRID + "scenarios: {it: {family: custom, class: 'law.py:Law'}}"})
    for rho in ("0.1", "0.2"):
        monkeypatch.setenv("RHO", rho)
        assert simulated() == {"it": ALL}


def test_an_edit_during_the_run_stores_nothing(write):
    write({"law.py": READS, "rho.txt": "0.7"})
    write({"config.yaml": GRID + "scenarios: {it: {family: custom, class: 'law.py:Law'}}"})
    plan = Plan(load_study("config.yaml"))
    plan.save()
    write({"rho.txt": "0.1"})
    (batch,) = plan.scenarios["it"].batches(3)
    with pytest.raises(store.RunError, match=r"rho.txt was edited during the run"):
        jobs.simulate(batch.path)
    assert not batch.path.exists()


def test_an_upgrade_keeps_the_replicates_only_if_it_gives_the_same(write, monkeypatch):
    write({"config.yaml": TINY})
    assert simulated(replicates=3) == {"mine": ALL}
    monkeypatch.setattr(versions, "code_hash", lambda *_: "a new docstring")
    assert simulated(replicates=4) == {"mine": [3]}
    monkeypatch.setattr(versions, "code_hash", lambda *_: "a new result")
    plain = sample.Nccco
    monkeypatch.setattr(sample, "Nccco", lambda s: plain(s._replace(yx=(1 + 1e-6) * s.yx)))
    assert simulated(replicates=3) == {"mine": ALL}


def test_a_breakdown_in_one_stored_replicate_is_the_one_that_is_rechecked(write, monkeypatch):
    write({"config.yaml": TINY})
    plan, _ = work_through("config.yaml")
    (batch,) = plan.scenarios["mine"].batches()
    arrays = store.load_arrays(batch.path)
    arrays["errors"][2, 0, 0] = 7e12
    store.save_arrays(batch.path, **arrays)
    monkeypatch.setattr(versions, "code_hash", lambda *_: "mended")
    assert simulated() == {"mine": [0, 1, 2, 3]}


def test_a_folder_of_format_1_opens_is_reused_and_gives_its_tables(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    done = finished_jobs(run([*CKCCA, "run", "tables"], tmp_path))
    assert done["recheck"] == 5
    assert done["simulate"] <= len(REDRAWN)
    for name in ("errors", "rates", "replicates", "bounds"):
        old, new = (pd.read_csv(top / f"results/{name}.csv") for top in (FORMAT_1, tmp_path))
        old, new = (table[~table.scenario.isin(REDRAWN)] for table in (old, new))
        pd.testing.assert_frame_equal(old, new[old.columns], rtol=1e-7, atol=1e-11)
    # Its figures were ours, and do not outlive its tables.
    assert not list(tmp_path.glob("results/figures/*"))


def test_format_1_is_not_trusted_with_a_neighbour_that_it_never_watched(write, tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    write({"neighbour.py": "RHO = 0.4"})
    assert {name for name, numbers in simulated().items() if numbers} - REDRAWN == {"own"}


def test_a_later_format_is_refused(write):
    write({"config.yaml": TINY})
    work_through("config.yaml")
    write({"results/work/format": "3\n"})
    with pytest.raises(store.RunError, match="stored format '3'"):
        work_through("config.yaml")


def test_damaged_work_that_two_scenarios_share_is_computed_again(write):
    write({"config.yaml": TINY + TINY.splitlines()[-1].replace("mine", "alike")})
    plan, _ = work_through("config.yaml")
    plan.scenarios["mine"].batches()[0].path.write_bytes(b"")
    assert simulated() == {"mine": [0, 1, 2, 3], "alike": []}
