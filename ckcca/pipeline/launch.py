"""What the Snakefile does before any job, and the answers that its rules ask for."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ckcca.config import ConfigError, Study, load_study
from ckcca.config.reading import parse_yaml
from ckcca.pipeline import locks, resources, store
from ckcca.pipeline.definition import Definition, home_of
from ckcca.pipeline.endings import end_quietly
from ckcca.pipeline.handover import handed_over
from ckcca.pipeline.plan import Plan
from ckcca.pipeline.stored_work import StoredWork

# A job should outlast its own start-up by far, and a scheduler's queueing too.
LOCAL_JOB_SECONDS = 10
CLUSTER_JOB_SECONDS = 600


class Untracked:
    """Text for `params`. Snakemake reruns a job when a string there changes, but not for this."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _read_study(workflow: Any, config: Mapping[str, Any]) -> Study:
    if not workflow.modifier.is_main_snakefile():
        settings = dict(config)
        return (
            load_study(settings.pop("configfile"), **settings)
            if "configfile" in settings
            else load_study(settings)
        )
    given = workflow.config_settings
    files, typed = handed_over()
    files += given.configfiles
    if len(files) > 1:
        raise ConfigError("give one config file: files are not merged")
    overrides = given.config | {key: parse_yaml(os.fsencode(text)) for key, text in typed.items()}
    return load_study(files[0] if files else "config.yaml", **overrides)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        sys.exit(f"Config error: {error}")
    except store.RunError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"Cannot use {error.filename or 'the results folder'}: {error.strerror}")


class Launch:
    """On a cluster node it reads no config, so that editing that cannot disturb a running job."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self.is_main = workflow.is_main_process
        # By the folder that holds the definition.
        self._works: dict[Path, StoredWork] = {}
        self._names: dict[Path, str] = {}
        if not self.is_main:
            return
        if workflow.modifier.is_main_snakefile():
            end_quietly(lambda: workflow.non_local_exec)
            self._default_to_all_cores()
        with _one_line_errors():
            if workflow.modifier.path_modifier.prefix:
                raise ConfigError(
                    "a module's `prefix` is not supported; set `output` in its config"
                )
            self.plan = Plan(_read_study(workflow, config))
        self._lock_file = self.plan.work / "lock"
        for name, work in self.plan.works.items():
            self._works[work.home], self._names[work.home] = work, name
        for name, scenario in self.plan.scenarios.items():
            folder = scenario.prediction.parent
            self._works[folder], self._names[folder] = scenario, name

        # `onstart` comes too late, after the jobs are chosen, and never in a module. Here is too
        # early: --dag, --summary and --lint must write nothing.
        def execute(*arguments: Any, **options: Any) -> Any:
            with _one_line_errors():
                self._start()
            return proceed(*arguments, **options)

        proceed, workflow.execute = workflow.execute, execute

    def _default_to_all_cores(self) -> None:
        """Not in the workflow's profile, which would win over the user's."""
        from snakemake.utils import available_cpu_count

        settings = self._workflow.resource_settings
        if settings.cores is None:
            settings.cores = self._workflow.global_resources["_cores"] = available_cpu_count()

    def _start(self) -> None:
        if not self._workflow.output_settings.dryrun:
            try:
                # Held until the process ends.
                self._lock = locks.lock(self._lock_file, wait=False)
            except BlockingIOError:
                raise store.RunError(
                    f"Another run is using {self.plan.output.resolve()}. "
                    "Wait for it, or set another `output`."
                ) from None
            for path, aside in self.plan.save():
                print(f"{path} was edited, so it is kept as {aside.name}.", file=sys.stderr)
        if left := resources.what_is_left(self.plan):
            print(left, file=sys.stderr)

    @property
    def folder_pattern(self) -> str:
        """So that two studies in one workflow do not claim each other's files."""
        return f"{re.escape(str(self.plan.work))}(?:/.+)?" if self.is_main else ".+"

    def command(self, wildcards: Any, *, local: bool = False) -> Untracked:
        """A job that runs on this machine watches the lock, and ends when the run does."""
        watches = self.is_main and (local or self._workflow.local_exec)
        # -P keeps a user's own files, such as a random.py, from shadowing the libraries.
        words = [sys.executable, "-P", "-m", "ckcca.pipeline.jobs"]
        return Untracked(shlex.join([*words, f"--lock={self._lock_file if watches else ''}"]))

    def local_command(self, wildcards: Any) -> Untracked:
        return self.command(wildcards, local=True)

    def scenario(self, wildcards: Any) -> Untracked:
        return Untracked(self._names.get(home_of(Path(wildcards.folder)), wildcards.folder))

    def _definition(self, wildcards: Any) -> Definition:
        home = home_of(Path(wildcards.folder))
        return self._works[home].definition if home in self._works else _stored(home)

    def simulation_needs(self, wildcards: Any) -> dict[str, int]:
        count = int(wildcards.stop) - int(wildcards.first)
        return resources.simulation(self._definition(wildcards).simulated, count).requested()

    def recheck_needs(self, wildcards: Any) -> dict[str, int]:
        return resources.recheck(self._definition(wildcards).simulated).requested()

    def prediction_needs(self, wildcards: Any) -> dict[str, int]:
        definition = self._definition(wildcards)
        return resources.prediction(definition.experiment, definition.replicates).requested()

    def key(self, stage: str) -> Any:
        """As an input function. A dry run rewrites no key, and leaves out one that is outdated."""
        path, key = self.plan.key_file(stage), self.plan.keys[stage].encode()
        return lambda wildcards: [path] * (path.exists() and path.read_bytes() == key)

    def this_run(self, wildcards: Any) -> list[Path]:
        """An input function: a key that is new in each run, for a job whose result cannot last."""
        work = self._works.get(Path(wildcards.folder))
        return self.key("run")(wildcards) if work and work.has_user_code else []

    @cached_property
    def rechecks(self) -> list[Path]:
        return sorted({work.recheck for work in self.plan.works.values() if work.recheck})

    @cached_property
    def predictions(self) -> list[Path]:
        return sorted({work.prediction for work in self.plan.scenarios.values()})

    def _batches(self, works: Iterable[StoredWork]) -> list[str]:
        # Snakemake knows its executor only once the rules are read. A dry run has just `--jobs`.
        workflow = self._workflow
        remote = workflow.non_local_exec or (workflow.dryrun and workflow.resource_settings.nodes)
        seconds = self.plan.study.settings.job_seconds or (
            CLUSTER_JOB_SECONDS if remote else LOCAL_JOB_SECONDS
        )
        paths = (str(batch.path) for work in works for batch in work.batches_lasting(seconds))
        return list(dict.fromkeys(paths))

    @cached_property
    def batches_without_recheck(self) -> list[str]:
        return self._batches(work for work in self.plan.works.values() if not work.recheck)

    @cached_property
    def batches_after_recheck(self) -> list[str]:
        return self._batches(work for work in self.plan.works.values() if work.recheck)

    def print_summary(self) -> None:
        if self.plan.summary.exists():
            print(self.plan.summary.read_text(encoding="utf-8"), flush=True)


@cache
def _stored(home: Path) -> Definition:
    return Definition.load(home)
