import numpy as np
import pandas as pd
import pytest
from helpers import work_through
from scipy import stats

from ckcca import ConfigError, run_study
from ckcca.calibration.table import exact_interval
from ckcca.study.csv_files import read_csv

SOURCE = """
from scipy import stats

def apart(rng, m):
    return tuple(rng.standard_normal((3, m)))

def linked(rng, m):
    x, b, z = rng.standard_normal((3, m))
    return x, 0.2 * x + b, z

def pearson(x, y, z):
    return stats.pearsonr(x, y)
"""
exec(SOURCE, OWN := {})


def calibrate(**keys):
    plain = {"nulls": OWN["apart"], "links": OWN["linked"], "tests": OWN["pearson"], "m": 100}
    return run_study({"calibration": plain | keys}).calibration


def test_level_and_power_of_a_test_whose_law_is_known():
    table = calibrate(replicates=600, levels=0.05)
    assert list(table.kind) == ["nulls", "links"]
    shift = np.arctanh(0.2 / np.sqrt(1.04)) * np.sqrt(97)
    assert (abs(table.rate - [0.05, stats.norm.sf(1.96 - shift)]) < 3 * table.se).all()


@pytest.mark.parametrize("hits", [0, 3, 40])
def test_intervals_are_scipys(hits):
    table = pd.DataFrame({"rejections": [hits], "replicates": [40]})
    assert np.ravel(exact_interval(table, 0.025)) == pytest.approx(
        stats.binomtest(hits, 40).proportion_ci()
    )


def test_the_negative_control_is_caught_and_our_test_is_not():
    keys = {"nulls": "linear", "links": [], "tests": ["ckcca", "without_z"], "replicates": 12}
    with pytest.warns(
        RuntimeWarning, match="failed:\nwithout_z on linear, m 100: .*at most 0.1 [^\n]*$"
    ):
        calibrate(**keys, expect={"kind": "nulls", "at_most": 0.1})


def test_too_little_power_is_caught():
    with pytest.warns(RuntimeWarning, match="pearson on linked.*at least 0.9"):
        calibrate(replicates=60, expect={"law": "linked", "at_least": 0.9})


def test_tests_see_the_same_draws_whatever_the_others_do():
    def vandal(x, y, z, groups):
        assert groups is None
        x[:] = y
        return 1

    alone = calibrate(replicates=30, levels=0.5)
    both = calibrate(replicates=30, levels=0.5, m=[50, 100], tests=[vandal, OWN["pearson"]])
    assert list(both.query("test == 'pearson' and m == 100").rejections) == list(alone.rejections)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"nulls": "lineer"}, "calibration.nulls: .*did you mean 'linear'"),
        ({"nulls": ["all", "linear"]}, "'linear' stands twice"),
        ({"nulls": [], "links": []}, "one null or link"),
        ({"tests": lambda x, y, z: 2}, "must return a p-value from 0 to 1"),
        ({"tests": lambda x, y, z: np.random.default_rng().random()}, "must seed itself"),
        ({"nulls": lambda rng, m: rng.random(m)}, r"must return \(x, y, z\)"),
        ({"expect": {"test": "ckcca", "at_most": 0.1}}, "no test 'ckcca' here"),
        ({"expect": {"level": 0.1, "at_most": 0.1}}, "no level 0.1 here"),
        ({"expect": {"kind": "nulls"}}, "at_most or at_least"),
        ({"m": 1e8}, "the limit is 1e"),
    ],
)
def test_a_bad_calibration_is_named(keys, message):
    with pytest.raises(ConfigError, match=message):
        calibrate(**keys)


@pytest.mark.filterwarnings("error")
def test_a_calibration_alone_is_stored_extended_and_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)
    keys = {"nulls": "mine.py:apart", "links": [], "tests": "mine.py:pearson", "levels": 0.5}
    work_through({"calibration": keys | {"replicates": 3}, "audit": False})
    config = {"calibration": keys | {"replicates": 5}, "audit": False}
    _, drawn = work_through(config, figures=True)
    assert list(drawn.values()) == [[3, 4]]
    stored = read_csv(tmp_path / "results/calibration.csv")
    assert list(stored.rejections) == list(run_study(config).calibration.rejections)
    assert {path.stem for path in tmp_path.glob("results/figures/*")} == {"headline", "calibration"}
    assert "the test “pearson” rejects" in (tmp_path / "results/report.html").read_text()
