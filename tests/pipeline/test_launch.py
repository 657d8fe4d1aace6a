"""What a launch tells Snakemake's rules, with a stand-in for Snakemake."""

import errno
import re
import shlex
import sys
from types import SimpleNamespace

import pytest
from helpers import TABLE

from ckcca.config import ConfigError
from ckcca.pipeline import launch as module
from ckcca.pipeline import resources
from ckcca.pipeline.launch import Launch
from ckcca.pipeline.store import Batch, RunError

CONFIG = {"scenarios": {"mine": TABLE}, "replicates": 6, "m": [1e3, 1e6], "audit": False}


def workflow(is_module=True, main=True, remote=False, dryrun=False, nodes=None, prefix=None):
    modifier = SimpleNamespace(
        is_main_snakefile=lambda: not is_module, path_modifier=SimpleNamespace(prefix=prefix)
    )
    return SimpleNamespace(
        modifier=modifier,
        is_main_process=main,
        local_exec=not remote,
        non_local_exec=remote,
        dryrun=dryrun,
        output_settings=SimpleNamespace(dryrun=dryrun),
        resource_settings=SimpleNamespace(cores=None, nodes=nodes),
        config_settings=SimpleNamespace(configfiles=[], config={}),
        global_resources={},
        execute=lambda *arguments, **options: (arguments, options),
    )


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """A launch of a small study, and its workflow."""
    monkeypatch.chdir(tmp_path)
    flow = workflow()
    launch = Launch(flow, CONFIG | {"output": "my (results)"})
    yield launch, flow
    if hasattr(launch, "_lock"):
        launch._lock.close()


def test_the_config_comes_from_a_module_a_file_or_the_command(monkeypatch):
    monkeypatch.setattr(module, "load_study", lambda source, **keys: (source, keys))
    monkeypatch.setattr(module, "handed_over", lambda: ([], {"m": "[1, 2]"}))
    assert module._read_study(workflow(), {"seed": 1}) == ({"seed": 1}, {})
    assert module._read_study(workflow(), {"configfile": "a", "seed": 1}) == ("a", {"seed": 1})
    flow = workflow(is_module=False)
    flow.config_settings.config = {"m": 5, "seed": 2}
    assert module._read_study(flow, {}) == ("config.yaml", {"m": ["1", "2"], "seed": 2})
    flow.config_settings.configfiles = ["b"]
    assert module._read_study(flow, {})[0] == "b"
    monkeypatch.setattr(module, "handed_over", lambda: (["a"], {}))
    with pytest.raises(ConfigError, match=r"^give one config file: files are not merged$"):
        module._read_study(flow, {})


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (ConfigError("bad"), "Config error: bad"),
        (RunError("bad"), "bad"),
        (OSError(errno.EIO, "bad", "here"), "Cannot use here: bad"),
        (OSError(errno.EIO, "bad"), "Cannot use the results folder: bad"),
    ],
)
def test_what_the_user_must_put_right_ends_the_run_in_one_line(error, line):
    with pytest.raises(SystemExit, match=f"^{line}$"), module._one_line_errors():
        raise error


@pytest.mark.parametrize(("is_module", "cores", "used"), [(0, None, 7), (0, 3, 3), (1, None, None)])
def test_only_the_main_snakefile_sets_handlers_and_cores(monkeypatch, is_module, cores, used):
    flow, asked = workflow(is_module, remote=True, prefix="there"), []
    flow.resource_settings.cores = cores
    monkeypatch.setattr(module, "end_quietly", asked.append)
    monkeypatch.setattr(module, "available_cpu_count", lambda: 7)
    with pytest.raises(SystemExit, match=r"^Config error: a module's `prefix` .* its config$"):
        Launch(flow, {})
    assert [is_remote() for is_remote in asked] == [True] * (not is_module)
    assert flow.resource_settings.cores == used
    assert flow.global_resources == ({"_cores": 7} if used == 7 else {})


def test_only_a_real_run_locks_saves_and_moves_edited_results_aside(launched, tmp_path, capsys):
    launch, flow = launched
    flow.output_settings.dryrun = True
    assert flow.execute(1, key=2) == ((1,), {"key": 2})
    assert capsys.readouterr().err == resources.what_is_left(launch.plan) + "\n"
    assert not list(tmp_path.iterdir()) and launch.key("tables")(None) == []
    launch.plan.ledger.publish({"rates.csv": b"ours"})
    (launch.plan.output / "rates.csv").write_text("edited")
    flow.output_settings.dryrun = False
    flow.execute()
    moved = r"my \(results\)/rates.csv was edited, so it is kept as rates.edited-\w+.csv.\nLeft"
    assert re.match(moved, capsys.readouterr().err)
    assert launch.key("tables")(None) == [launch.plan.key_file("tables")]
    launch.plan.key_file("figures").write_text("of another study")
    assert launch.key("figures")(None) == []
    with pytest.raises(SystemExit, match=f"^Another run is using {tmp_path}/my .*`output`.$"):
        flow.execute()
    launch.print_summary()
    launch.plan.summary.write_text("θ", encoding="utf-8")
    launch.print_summary()
    assert capsys.readouterr().out == "θ\n"


def test_a_node_without_a_plan_asks_for_the_same_resources_and_watches_no_lock(launched):
    (launch, flow), node = launched, Launch(workflow(main=False), None)
    flow.execute()
    work = launch.plan.works["mine"]
    batch = SimpleNamespace(folder=f"{work.home}.2", first="2", stop="9000002")
    prediction = SimpleNamespace(folder=str(work.prediction.parent))
    simulated = work.definition.simulated
    module._stored.cache_clear()
    for one in (launch, node):
        assert one.simulation_needs(batch) == resources.simulation(simulated, 9_000_000).requested()
        assert one.recheck_needs(batch) == resources.recheck(simulated).requested()
        assert (
            one.prediction_needs(prediction) == resources.prediction(work.experiment, 6).requested()
        )
        assert re.fullmatch(one.folder_pattern, batch.folder)
    assert re.fullmatch(launch.folder_pattern, "my (results)/work")
    assert not re.fullmatch(launch.folder_pattern, "my (results)/work2")
    names = launch.scenario(batch), launch.scenario(prediction), node.scenario(batch)
    assert list(map(str, names)) == ["mine", "mine", batch.folder]
    start = [sys.executable, "-P", "-m", "ckcca.pipeline.jobs"]
    watching, free = [*start, "--lock=my (results)/work/lock"], [*start, "--lock="]
    assert shlex.split(str(launch.command(None))) == watching
    flow.local_exec = False
    commands = launch.command(None), launch.local_command(None), node.local_command(None)
    assert [shlex.split(str(command)) for command in commands] == [free, watching, free]
    assert launch.this_run(prediction) == launch.this_run(batch) == []
    work.has_user_code = True
    assert launch.this_run(prediction) == [launch.plan.key_file("run")]


@pytest.mark.parametrize(
    ("options", "asked", "seconds"),
    [
        ({}, None, module.LOCAL_JOB_SECONDS),
        ({"dryrun": True}, None, module.LOCAL_JOB_SECONDS),
        ({"nodes": 4}, None, module.LOCAL_JOB_SECONDS),
        ({"nodes": 4, "dryrun": True}, None, module.CLUSTER_JOB_SECONDS),
        ({"remote": True}, None, module.CLUSTER_JOB_SECONDS),
        ({"remote": True}, 33, 33),
    ],
)
def test_jobs_last_as_long_as_asked_or_as_suits_their_machine(tmp_path, options, asked, seconds):
    def work(first, recheck):
        return SimpleNamespace(
            recheck=recheck, batches_lasting=lambda s: [Batch(tmp_path, first, s)]
        )

    launch = Launch(workflow(main=False, **options), None)
    works = {"a": work(0, None), "the same": work(0, None), "b": work(1, "recheck")}
    settings = SimpleNamespace(job_seconds=asked)
    launch.plan = SimpleNamespace(works=works, study=SimpleNamespace(settings=settings))
    assert launch.batches_without_recheck == [str(Batch(tmp_path, 0, seconds).path)]
    assert launch.batches_after_recheck == [str(Batch(tmp_path, 1, seconds).path)]
