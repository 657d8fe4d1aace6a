"""What a plan makes of a study and its folder, and what a recheck compares."""

import json
import os
import re
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import TABLE, experiment

from ckcca.config import load_study
from ckcca.pipeline import (
    collect,
    format_1,
    format_2,
    in_process,
    jobs,
    parts,
    recheck,
    resources,
    sources,
    store,
)
from ckcca.pipeline.definition import Definition
from ckcca.pipeline.named_inputs import NamedInputs
from ckcca.pipeline.plan import Plan
from ckcca.pipeline.simulated import SimulatedScenario
from ckcca.pipeline.store import Batch, RunError
from ckcca.pipeline.user_inputs import UserInputs, installed_digest
from ckcca.pipeline.versions import audit_version
from ckcca.study.simulation import Replicates

CONFIG = {"scenarios": {"mine": TABLE}, "replicates": 4, "m": [1e3, 1e6], "audit": False}
METHOD = """
import os
from pathlib import Path
SCALE = float((Path(__file__).parent / "scale.txt").read_text())
NAMES = ["data", "rows.bin", "beside.bin", "other.py", "/proc/uptime", "MY_SWITCH", "_", "\\0"]
def f(sample): return sample.estimate(SCALE * len(NAMES))
"""


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **keys: Plan(load_study(CONFIG, **keys))


@pytest.mark.parametrize(
    ("keys", "stages"),
    [
        ({}, []),
        ({"delta": 0.2}, ["tables", "figures", "report"]),
        ({"figures": {"width": 4}}, ["figures", "report"]),
        ({"job_seconds": 5}, ["report"]),
    ],
)
def test_a_setting_changes_the_key_of_its_stage_and_of_those_after_it(plan_of, keys, stages):
    before, after = plan_of().keys, plan_of(**keys).keys
    assert [stage for stage in before if before[stage] != after[stage]] == ["run", *stages]


@pytest.mark.parametrize(
    ("file", "stages"),
    [("report/html.py", 1), ("figures/render.py", 2), ("study/tables.py", 3)],
)
def test_so_does_an_edit_of_our_code(plan_of, file, stages):
    plan = plan_of()
    index = plan._sources._sources
    index[file] = index[file]._replace(logic="edited")
    changed = [stage for stage, key in plan._keys().items() if key != plan.keys[stage]]
    assert changed == ["tables", "figures", "report"][-stages:]


def test_saving_clears_what_a_killed_run_left_and_nothing_else(plan_of):
    work, partial = Path("results/work"), f"{store.PARTIAL_PREFIX}1"
    for name in ("lock", partial):
        store.write_atomically(work / name, b"" if name == "lock" else b"3")
    plan = plan_of(audit=True)
    stale = [plan.font_notice, work / "keys/rechecked-1", plan.audit]
    stale += [Path("results", folder, partial) for folder in ("", "figures", "work", "work/a/b")]
    for path in (*stale, Path("results/mine", partial)):
        store.write_atomically(path, b"half")
    assert plan.save() == []
    assert not any(path.exists() for path in stale) and Path("results/mine", partial).exists()
    assert (work / "keys/sources.json").exists() and plan.rechecked.match("work/keys/rechecked-*")
    assert plan.audit.parent == work / "audit"
    loaded = jobs._plan(plan.path)
    assert loaded.keys == plan.keys and "_sources" not in vars(loaded)
    store.save_arrays(plan.audit, audit="")
    plan.save()
    assert plan.audit.exists()
    (work / "format").write_bytes(b"\xff" * 99)
    with pytest.raises(RunError, match=r"format '.{20}', .* up to 3\. .*`output`\.$"):
        plan_of()
    (work / "format").unlink()
    with pytest.raises(RunError, match=r"^This study would write into results/work, .*`output`\.$"):
        plan_of()


def test_stored_work_is_split_by_time_and_read_once_where_batches_overlap(plan_of):
    plan = plan_of(replicates=7)
    plan.save()
    work = plan.works["mine"]
    each = work.definition.simulated.seconds_per_replicate()
    assert [len(batch.numbers) for batch in work.batches_lasting(3.5 * each)] == [2, 2, 3]
    assert len(work.batches_lasting(0)) == len(work.batches()) == 7
    for first, stop in [(0, 3), (1, 2), (2, 5), (4, 9)]:
        numbers = np.arange(first, stop)
        store.save_arrays(Batch(work.home, first, stop).path, errors=numbers, epsilons=-numbers)
    assert np.array_equal(work.finished(), [np.arange(7), -np.arange(7)])
    assert plan_of(replicates=11).works["mine"].missing == {9, 10}


def test_costs_grow_with_the_work_that_they_stand_for():
    def predicted(replicates=20, **keys):
        return resources.prediction(experiment(**TABLE | {"m": [1e3, 1e6]} | keys), replicates)

    simulated = SimulatedScenario(experiment(**TABLE, m=[1e3, 1e6], theta=0.2))
    one, many = (resources.simulation(simulated, count) for count in (1, 10_001))
    assert many.seconds == pytest.approx(10_001 * simulated.seconds_per_replicate())
    stored = 10_000 * sum(part.nbytes for part in simulated.replicate(0)) / 1e6
    assert stored < many.megabytes - one.megabytes < 5 * stored
    assert 0 < one.megabytes - resources.INTERPRETER_MEGABYTES < 100
    assert resources.recheck(simulated).seconds == pytest.approx(3 * one.seconds)
    assert 0.1 < predicted().seconds < predicted(m=[1e3, 1e6, 1e9]).seconds < 20
    plain, of_rows = (
        predicted(methods=name, quantities="singular_value") for name in ("schedule", "estimator")
    )
    assert plain.seconds < of_rows.seconds and plain.megabytes < of_rows.megabytes
    # On a large law, the linear noise dominates: the work grows at least with its entries.
    small, large = (
        resources.prediction(experiment(family="shift", beta=2.5, points=n, m=[1e3, 1e6]), 20)
        for n in (31, 61)
    )
    assert small.seconds < large.seconds < 600
    assert resources.INTERPRETER_MEGABYTES < small.megabytes < large.megabytes < 4000
    assert resources.Cost(3600, 0).requested()["runtime"] == 5 + 60 * resources._SLOWDOWN


def test_what_is_left_counts_rechecks_and_is_silent_when_nothing_is(plan_of, monkeypatch):
    plan = plan_of()
    work = plan.works["mine"]
    monkeypatch.setattr(resources, "simulation", lambda _, count: resources.Cost(10 * count, 1))
    work.must_predict = False
    assert "(40 s on one core)" in resources.what_is_left(plan)
    work.missing = set()
    assert resources.what_is_left(plan) == ""
    work.recheck = Path("recheck.txt")
    assert resources.what_is_left(plan).endswith(
        "(30 s on one core), with a peak memory of 1 MB a job. It is more if the stored "
        "replicates fail their recheck."
    )


def test_replicates_agree_up_to_rounding_but_a_tiny_epsilon_must_keep_its_digits():
    stored = Replicates(np.array([1, 1e-16, np.nan]), np.array([1e-20, np.nan]))
    assert recheck.agree(stored, Replicates(stored.values + 1e-15, stored.epsilons * (1 + 1e-12)))
    assert not recheck.agree(stored, stored._replace(values=stored.values * (1 + 1e-7)))
    assert not recheck.agree(stored, stored._replace(values=stored.values + 1e-11))
    assert not recheck.agree(stored, stored._replace(epsilons=2 * stored.epsilons))
    assert not recheck.are_equal(np.ones(2), np.ones(1))


@pytest.mark.parametrize(("seconds", "compared"), [(0, [3, 2]), (1e6, [3, 2, 4, 0, 1])])
def test_a_recheck_starts_with_the_oldest_and_the_newest(tmp_path, monkeypatch, seconds, compared):
    monkeypatch.setattr(recheck, "SECONDS", seconds)
    batches, asked = [Batch(tmp_path, 0, 3), Batch(tmp_path, 3, 5)], []
    for batch in batches:
        store.save_arrays(batch.path, errors=batch.numbers, epsilons=batch.numbers)
        os.utime(batch.path, (0, 100 - batch.first))

    def compute(number):
        asked.append(number)
        return Replicates(np.array([number]), np.array([number]))

    assert recheck._are_repeated(batches, SimpleNamespace(simulated=None), compute)
    assert asked == compared


def test_states_come_fullest_first_and_a_new_one_takes_the_first_free_number(tmp_path):
    home = tmp_path / "simulation"
    assert recheck.new_state(home) == tmp_path / "simulation.1"
    batches = [Batch(home.with_suffix(f".{n}"), 0, stop) for n, stop in [(1, 2), (2, 5), (4, 9)]]
    for batch in batches:
        store.save_arrays(batch.path)
    definition = SimpleNamespace(has_the_inputs_of=lambda path: path != batches[2].path)
    assert recheck.stored_states(definition, home) == [[batches[1]], [batches[0]]]
    assert recheck.new_state(home) == tmp_path / "simulation.3"


def test_inputs_are_recorded_relative_to_the_users_code_so_a_project_can_move(
    tmp_path, monkeypatch
):
    def simulated_in(folder):
        return SimulatedScenario(experiment(**TABLE, methods=[f"{folder}/method.py:f"]))

    monkeypatch.chdir(tmp_path)
    files = {"method.py": METHOD, "scale.txt": "0.1", "data/rows.bin": "", "other.py": ""}
    for name, text in (files | {"../beside.bin": ""}).items():
        store.write_atomically(Path("code", name), text.encode())
    simulated, archive = simulated_in("code"), tmp_path / "batch.npz"
    watched, named = UserInputs(simulated), NamedInputs.of(simulated)
    assert set(json.loads(watched.record())) == {"method.py", "scale.txt"}
    entries = set(json.loads(named.record()))
    assert {e for e in entries if e[0] != "$"} == {"scale.txt", "data/rows.bin", "../beside.bin"}
    assert "$MY_SWITCH" in entries and not {"$_", "$rows.bin"} & entries
    store.save_arrays(archive)
    assert named.are_as_recorded_in(archive) and not watched.are_as_recorded_in(archive)
    store.save_arrays(archive, inputs=watched.record(), named=named.record())
    Path("code").rename("moved")
    moved = simulated_in("moved")
    assert UserInputs(moved).are_as_recorded_in(archive)
    assert NamedInputs.of(moved).are_as_recorded_in(archive)
    monkeypatch.setenv("MY_SWITCH", "on")
    assert not NamedInputs.of(moved).are_as_recorded_in(archive)


def test_the_digest_of_an_installed_package_follows_its_files_but_not_its_caches(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    store.write_atomically(tmp_path / "their_module.py", b"")
    store.write_atomically(tmp_path / "their_package/__init__.py", b"")
    assert installed_digest("their_package") is installed_digest("json") is None
    monkeypatch.setattr("ckcca.pipeline.user_inputs.is_installed", lambda p: str(tmp_path) in p)
    assert installed_digest("no_such_package") is None
    for package, file, changes in [
        ("their_package", "their_package/__pycache__/a.pyc", False),
        ("their_package", "their_package/deep/data.bin", True),
        ("their_module", "their_module.py", True),
    ]:
        before = installed_digest(package)
        store.write_atomically(tmp_path / file, b"1")
        assert (installed_digest(package) != before) == changes


PACKAGE = {
    "__init__.py": "",
    "cli.py": "from ckcca.laws import One\nfrom ckcca.laws.two import Two\nimport ckcca.tool",
    "tool.py": "import numpy\nfrom . import helper",
    "helper.py": "",
    "orphan.py": "",
    "laws/__init__.py": "from .one import One\nfrom .two import Two\nfrom . import registry",
    "laws/one.py": "from ..tool import f",
    "laws/two.py": "",
    "laws/registry.py": "",
    "laws/table.csv": "1",
    sources.REPRODUCED: "",
    **dict.fromkeys([".a", "#a", "a~", "a.orig", "bundled/a", "__pycache__/a"], ""),
}


def test_an_import_needs_what_it_runs_and_whatever_nothing_imports(tmp_path, monkeypatch):
    for name, text in PACKAGE.items():
        store.write_atomically(tmp_path / "ckcca" / name, text.encode())
    monkeypatch.setattr(sources, "PACKAGE", tmp_path / "ckcca")
    index, always = sources.Sources(tmp_path / "memo"), {"__init__.py", "orphan.py"}
    laws = {"laws/__init__.py", "laws/table.csv"}
    assert index.route_to("ckcca.laws.Two") == ["laws/__init__.py", "laws/two.py"]
    assert index.needed_by(["numpy.linalg"]) == {"orphan.py"}
    assert index.needed_by(["ckcca.tool.f"]) == always | {"tool.py", "helper.py"}
    assert index.needed_by(["ckcca.laws.Two"]) == always | laws | {
        "laws/two.py",
        "laws/registry.py",
    }
    assert {"tool.py", "helper.py"} < index.needed_by(["ckcca.laws.One"])
    assert index.all_but("laws") == always | {"cli.py", "tool.py", "helper.py"}
    assert parts._module("ckcca.laws", index) == "ckcca.laws"
    assert parts._module("ckcca.laws.One", index) == "ckcca.laws.one"
    index.remember()
    with monkeypatch.context() as patch:
        patch.setattr(sources, "_parsed", None)
        assert sources.Sources(tmp_path / "memo").logic(laws) == index.logic(laws)
    (tmp_path / "ckcca/laws/table.csv").write_text("2")
    assert sources.Sources(tmp_path / "memo").logic(laws) != index.logic(laws)


def test_parts_reproduce_the_formats_from_the_latest_of_theirs_on():
    assert parts.formats_reproduced(["format-1"]) == ("format-1", "format-2")
    assert parts.formats_reproduced(["format-1", "format-2"]) == ("format-2",)
    assert parts.formats_reproduced(["format-1", "a digest"]) == ()


def test_batches_that_format_2_copied_in_are_not_its_own(tmp_path):
    here, there = tmp_path / "settings/here", tmp_path / "settings/there"
    for batch in (Batch(here, 0, 2), Batch(here, 2, 4), Batch(there, 0, 2)):
        store.save_arrays(batch.path)
    assert len(format_2._own_batches(here)) == 2
    (here / "recheck-1.txt").write_bytes(b"\xff\nKept results/work/settings/there\nmore\n")
    assert format_2._own_batches(here) == [Batch(here, 2, 4)]


@pytest.mark.parametrize(("factor", "broken"), [(0.9, True), (1.1, False)])
def test_format_1_is_doubted_by_its_least_epsilon_over_the_size_of_the_kernel(factor, broken):
    scale = factor * format_1._LOST_IN_ROUNDING * 3**2 * 1e4**0.5
    law = SimpleNamespace(kappas=(1, 3, 2))
    one = SimpleNamespace(law=law, sizes=(100, 10_000), thetas=(0.1, 0.5), epsilon_scale=scale)
    assert format_1._may_have_broken_down(one) is broken


def test_a_batch_of_format_1_gets_todays_layout_and_its_schedules_epsilons():
    one = experiment(**TABLE, m=[100, 400, 1e4], theta=[0.25, 0.5], epsilon_scale=3)
    errors = np.arange(5 * 2 * 3 * 4).reshape(5, 2, 3, 4)
    found = format_1.upgraded({"errors": errors}, SimulatedScenario(one))
    assert found["errors"][4, 2 * 3 + 1].tolist() == errors[4, 1, :, 3].tolist()
    assert found["epsilons"].shape == (5, 2, 3, 3)
    assert found["epsilons"][4, 1, :, 2] == pytest.approx([0.3, 0.15, 0.03])


def test_the_audit_is_stored_for_its_seed_unless_its_code_has_changed(plan_of, monkeypatch):
    monkeypatch.setattr(jobs, "run_audit", lambda seed: [seed + 1])
    path = plan_of(audit=True, seed=4).audit
    jobs.audit("4", str(path))
    assert path.name.startswith("4-") and store.load_arrays(path) == {"audit": "[5]"}
    with pytest.raises(RunError, match=r"^The code of ckcca was edited during the run; run again$"):
        jobs.audit("4", str(path.with_stem("4-older")))


@pytest.mark.parametrize("broken", [[], ["one", "two"]])
def test_the_check_prints_and_keeps_its_summary_and_fails_on_a_broken_row(
    plan_of, monkeypatch, capsys, broken
):
    plan = plan_of()
    plan.save()
    plan.ledger.publish({"rates.csv": b"scenario\nmine\n"})
    monkeypatch.setattr(jobs, "broken_rows", lambda read, study: study.scenarios and broken)
    monkeypatch.setattr(
        jobs,
        "summary",
        lambda read, study, files, rows: str(
            [*read("rates").scenario, *study.scenarios, *files, *rows]
        ),
    )
    failure = pytest.raises(RunError, match=r"^The study failed 2 of its checks, first: one$")
    with failure if broken else nullcontext():
        jobs.check(plan.path)
    expected = str(["mine", "mine", "rates.csv", *broken])
    assert capsys.readouterr().out.strip() == plan.summary.read_text() == expected


def test_the_audits_tables_join_its_findings_to_the_study_and_are_empty_without_it(
    tmp_path, monkeypatch
):
    rates, bounds = pd.DataFrame({"scenario": ["ridge", "other"]}), pd.DataFrame({"m": [5]})
    tables, study = (
        SimpleNamespace(rates=rates, bounds=bounds),
        SimpleNamespace(with_ridge=["ridge"]),
    )
    empty = collect._audit_tables(SimpleNamespace(audit=None, study=study), tables)
    assert {name: list(table) for name, table in empty.items()} == {
        "claims": list(collect.COLUMNS),
        "blocks": ["span"],
        "canonical": ["law"],
    }
    asked, path = [], tmp_path / "audit.npz"
    store.save_arrays(path, audit=json.dumps([[[1, 2]], [{"span": 3}], [{"law": 4}]]))
    row = SimpleNamespace(row=lambda: list(range(len(collect.COLUMNS))))
    monkeypatch.setattr(collect, "Finding", lambda *fields: fields)
    monkeypatch.setattr(collect, "with_study", lambda *given: asked.append(given) or row)
    found = collect._audit_tables(SimpleNamespace(audit=path, study=study), tables)
    assert asked == [((1, 2), [{"scenario": "ridge"}], [{"m": 5}])]
    assert [table.to_numpy().tolist() for table in found.values()] == [[row.row()], [[3]], [[4]]]


def test_figures_outlive_a_new_tabulation_only_if_the_tables_are_the_same(plan_of, monkeypatch):
    plan = plan_of()
    plan.save()
    plan.ledger.publish({"rates.csv": b"1", "report.html": b""})
    for content, kept in [(b"1", True), (b"2", False)]:
        monkeypatch.setattr(jobs, "table_files", lambda _, content=content: {"rates.csv": content})
        jobs.tabulate(plan.path)
        assert Path("results/report.html").exists() == kept
        assert Path("results/rates.csv").read_bytes() == content


def test_only_the_first_job_asks_for_a_font(tmp_path, capsys):
    for _ in range(2):
        jobs._ask_for_a_font("αβ" * 50, tmp_path / "notice")
    line = r"No installed font has the letters (αβ){6}, .* Noto Sans CJK .*`--forcerun draw`\.\n"
    assert re.fullmatch(line, capsys.readouterr().err)


def test_a_result_is_refused_after_an_edit_and_names_what_was_edited(tmp_path):
    path, unchanged = tmp_path / "data", SimpleNamespace(is_on_disk=lambda: True)
    definition = Definition(None, unchanged, {path: "absent"}, None, [], ())
    definition.refuse_edits()
    path.touch()
    with pytest.raises(RunError, match=f"^{path} was edited during the run; run again$"):
        definition.refuse_edits()
    with pytest.raises(RunError, match=r"^The code of ckcca was edited during the run; run again$"):
        definition._replace(our_code=SimpleNamespace(is_on_disk=lambda: False)).refuse_edits()


def test_a_study_in_this_process_warns_the_caller_of_each_broken_row(monkeypatch):
    tables = SimpleNamespace(_asdict=lambda: {"rates": ["one", "two"]}, for_users=list)
    monkeypatch.setattr(in_process, "Outcome", SimpleNamespace(of=lambda *_: None))
    monkeypatch.setattr(in_process, "tables_of", lambda *_: tables)
    monkeypatch.setattr(in_process, "broken_rows", lambda read, study: read("rates"))
    with pytest.warns(RuntimeWarning, match=r"^The study failed:\none\ntwo$") as caught:
        assert in_process.run_study(CONFIG) == ["mine"]
    assert caught[0].filename == __file__


def test_the_audits_version_follows_its_own_code_and_not_the_reports():
    index = sources.Sources()
    for file, changes in [("audit/run.py", True), ("report/html.py", False)]:
        before = audit_version(index)
        index._sources[file] = index._sources[file]._replace(logic="edited")
        assert (audit_version(index) != before) == changes


def test_format_1_has_a_version_for_each_batch_only_with_users_code(tmp_path, monkeypatch):
    simulated = SimulatedScenario(experiment(**TABLE, m=1e3))
    folder = format_1._folder_of(simulated.experiment, tmp_path)
    batches = [Batch(folder, 0, 2), Batch(folder, 2, 4)]
    for batch in batches:
        store.save_arrays(batch.path)
    assert format_1.versions(simulated, tmp_path) == [batches]
    monkeypatch.setattr(format_1, "user_code_in", lambda _: ["a function"])
    assert format_1.versions(simulated, tmp_path) == [batches[:1], batches[1:]]
