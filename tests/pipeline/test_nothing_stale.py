"""Stored work follows the code: it is kept where that would give the same, and nowhere else."""

import math
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import CKCCA, TINY, finished_jobs, run, work_through

from ckcca import run_study
from ckcca.config import load_study
from ckcca.pipeline import jobs, recheck, store
from ckcca.pipeline.plan import Plan
from ckcca.study.csv_files import read_csv
from ckcca.support import user_files

# These tests run whole studies.
pytestmark = pytest.mark.slow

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
# The trial before a run stops short of the second size.
BEYOND_THE_TRIAL = (
    "m: [100, 2e4]\nreplicates: 3\naudit: false\nscenarios: {it: {family: gaussian}}\n"
)
IN_THE_THIRD = "sample.rng.bit_generator.seed_seq.spawn_key[1:2] == (2,)"
READS_UNSEEN = """
import os
def f(sample): return sample.estimate(float(os.environ["value".upper()]))
"""
GRID = "replicates: 3\nm: [100, 1000]\ntheta: 0.3\naudit: false\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # As for a scenario that is too large to be rechecked whole.
    monkeypatch.setattr(recheck, "SECONDS", 0)

    def files(texts):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return files


def simulated(**overrides):
    """Which replicates a run computes. Its tables must be those of a run from nothing."""
    _, numbers = work_through("config.yaml", **overrides)
    expected = run_study("config.yaml", **overrides).errors
    found = read_csv(Path("results/errors.csv"))
    np.testing.assert_allclose(found[["rms", "bias"]], expected[["rms", "bias"]], 1e-7, 1e-13)
    return numbers


def test_a_study_keeps_its_work_when_it_is_run_from_another_folder(write, tmp_path, monkeypatch):
    config = GRID + "scenarios: {it: {family: custom, class: 'law.py:Law'}}"
    write({"config.yaml": config, "law.py": READS, "rho.txt": "0.5"})
    output = str(tmp_path / "results")
    assert work_through(tmp_path / "config.yaml", output=output)[1] == {"it": ALL}
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert work_through(tmp_path / "config.yaml", output=output)[1] == {"it": []}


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
    method = (
        "import pathlib\nFILE = pathlib.Path(__file__).parent / 'epsilon.txt'\n"
        "def f(sample): return sample.estimate(float(FILE.read_text()) if sample.size > 1e4 else 1)"
    )
    config = BEYOND_THE_TRIAL + "methods: mine.py:f"
    write({"a/mine.py": method, "a/epsilon.txt": "0.1", "a/config.yaml": config})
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


def test_even_what_is_not_a_file_is_followed(write, monkeypatch):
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


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    """Puts a constant into a package that counts as an installed library."""
    folders = (*user_files._installed_folders(), f"{(tmp_path / 'site').resolve()}/")
    monkeypatch.setattr(user_files, "_installed_folders", lambda: folders)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site")

    def with_value(value):
        write({"site/own_package/__init__.py": f"VALUE = {value}"})
        sys.modules.pop("own_package", None)

    yield with_value
    sys.modules.pop("own_package", None)


READERS = [
    "import polars; return polars.read_parquet({}).item()",
    "import numpy; return numpy.memmap({}, dtype=float)[0]",
    "import os; return float(os.environ[{}])",
]
SOURCES = ["value.parquet", "data/value.bin", "VALUE"]


@pytest.fixture
def set_value(install, monkeypatch):
    def everywhere(value):
        Path("data").mkdir(exist_ok=True)
        pl.DataFrame({"value": [value]}).write_parquet("value.parquet")
        np.array([value]).tofile("data/value.bin")
        monkeypatch.setenv("VALUE", str(value))
        install(value)

    return everywhere


@pytest.mark.parametrize(
    ("reader", "source"),
    [*zip(READERS, SOURCES, strict=True), ("return __import__({}).VALUE", "own_package")],
)
def test_what_no_watch_sees_is_followed_at_the_largest_size(write, set_value, reader, source):
    reading = reader.format(f"{source[::-1]!r}[::-1]")
    method = "def f(sample, rows): return sample.estimate(value() if sample.size > 1e4 else 1)"
    write({"mine.py": f"def value(): {reading}\n{method}"})
    write({"config.yaml": BEYOND_THE_TRIAL + "methods: mine.py:f\nquantities: hs"})
    for value, computed in ((0.1, ALL), (0.2, ALL), (0.1, [])):
        set_value(value)
        assert simulated() == {"it": computed}


@pytest.mark.parametrize(
    ("reader", "source"),
    list(zip(READERS, ["'value.parquet'", "'data' + '/' + 'value.bin'", "'VALUE'"], strict=True)),
)
def test_what_the_code_names_is_followed_in_one_replicate(write, set_value, reader, source):
    method = f"def f(sample): return sample.estimate(value() if {IN_THE_THIRD} else 1)"
    write({"mine.py": f"def value(): {reader.format(source)}\n{method}"})
    write({"config.yaml": TINY + "methods: mine.py:f"})
    for value, computed in ((0.1, [0, 1, 2, 3]), (0.2, [0, 1, 2, 3]), (0.1, [])):
        set_value(value)
        assert simulated() == {"mine": computed}


def test_a_file_that_the_code_writes_is_no_input(write):
    method = "def f(sample):\n    with open('calls.log', 'a') as log: log.write('.')\n"
    write({"mine.py": method + "    return sample.estimate(1)"})
    write({"config.yaml": TINY + "methods: mine.py:f"})
    assert simulated() == {"mine": [0, 1, 2, 3]}
    assert simulated() == {"mine": []}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from own_package import VALUE", "from own_package import VALUE"),
        ("VALUE = 1", "VALUE = 1\nimport patch"),
        (
            "def one(): return 1\nVALUE = globals()['one']()",
            "def one(): return 2\nVALUE = globals()['one']()",
        ),
    ],
    ids=["an installed package", "a new import", "a function found by its name"],
)
def test_a_change_in_one_replicate_is_followed(write, install, before, after):
    method = f"\ndef f(sample): return sample.estimate(0.1 * (VALUE if {IN_THE_THIRD} else 1))"
    write({"patch.py": "", "config.yaml": TINY + "methods: mine.py:f"})
    for value, top in enumerate((before, after), 1):
        install(value)
        write({"mine.py": top + method})
        assert simulated() == {"mine": [0, 1, 2, 3]}


def test_a_small_scenario_is_rechecked_whole(write, monkeypatch):
    """So even what no watch sees is followed where it moves one replicate alone."""
    monkeypatch.setattr(recheck, "SECONDS", math.inf)
    epsilon = f"float(os.environ['value'.upper()]) if {IN_THE_THIRD} else 1"
    write({"mine.py": f"import os\ndef f(sample): return sample.estimate({epsilon})"})
    write({"config.yaml": TINY + "methods: mine.py:f"})
    for value, computed in (("0.1", [0, 1, 2, 3]), ("0.1", []), ("0.2", [0, 1, 2, 3])):
        monkeypatch.setenv("VALUE", value)
        assert simulated() == {"mine": computed}


def test_replicates_from_both_sides_of_an_unseen_edit_are_not_kept(write, monkeypatch):
    write({"mine.py": READS_UNSEEN, "config.yaml": TINY + "methods: mine.py:f"})
    monkeypatch.setenv("VALUE", "0.1")
    plan = Plan(load_study("config.yaml"))
    plan.save()
    for value, batch in zip(("0.1", "0.2"), plan.scenarios["mine"].batches(2), strict=True):
        monkeypatch.setenv("VALUE", value)
        jobs.simulate(batch.path)
    for value in ("0.1", "0.2"):
        monkeypatch.setenv("VALUE", value)
        assert simulated() == {"mine": [0, 1, 2, 3]}


def test_each_run_of_the_workflow_rechecks_and_predicts_with_the_users_code(write, monkeypatch):
    write({"mine.py": READS_UNSEEN, "config.yaml": TINY + "methods: mine.py:f"})
    monkeypatch.setenv("VALUE", "0.1")
    plan, _ = work_through("config.yaml")
    plan.ledger.publish({"report.html": b"of these tables"})
    for value, simulations in (("0.1", 0), ("0.2", 1)):
        done = finished_jobs(run([*CKCCA, "run", "results/errors.csv"], Path.cwd(), VALUE=value))
        assert (done["recheck"], done["predict"], done["simulate"]) == (1, 1, simulations)
        assert set(read_csv(Path("results/errors.csv")).epsilon) == {float(value)}
        assert Path("results/report.html").exists() == (not simulations)


def test_damaged_work_that_two_scenarios_share_is_computed_again(write):
    write({"config.yaml": TINY + TINY.splitlines()[-1].replace("mine", "alike")})
    plan, _ = work_through("config.yaml")
    plan.scenarios["mine"].batches()[0].path.write_bytes(b"")
    assert simulated() == {"mine": [0, 1, 2, 3], "alike": []}
