"""`ckcca init` and `ckcca run`."""

import argparse
import json
import os
import shlex
import sys
from pathlib import Path

# Snakemake misreads numbers, hides line numbers and refuses a key as short as `m`. So the config
# file and its overrides bypass it, as JSON in this variable.
CONFIG_VARIABLE = "CKCCA_CONFIG"


def workflow_folder() -> Path:
    """Where the Snakefile is: inside an installed package, or beside a checked-out one."""
    package = Path(__file__).parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def init(template: str, path: Path) -> None:
    name = "config.yaml" if template == "default" else f"workflow/{template}.yaml"
    content = (workflow_folder() / name).read_bytes()
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        sys.exit(f"{path} exists already, and was left as it is.")
    except OSError as error:
        sys.exit(f"Cannot write {path}: {error.strerror}")
    option = "" if path == Path("config.yaml") else f" --configfile {shlex.quote(str(path))}"
    print(f"Wrote {path}. Edit it, then start the study with `ckcca run{option}`.")


def run(
    configfile: Path | None, settings: list[str], profile: str | None, options: list[str]
) -> None:
    folder = workflow_folder()
    files = [str(configfile.resolve())] if configfile else []
    overrides = dict(word.split("=", 1) for word in settings if "=" in word)
    os.environ[CONFIG_VARIABLE] = json.dumps([files, overrides])
    # A target may follow the last KEY=VALUE.
    options = [word for word in settings if "=" not in word] + options
    if profile:
        options += ["--profile", str(folder / "profiles/slurm") if profile == "slurm" else profile]
    snakemake = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        *options,
        "--snakefile",
        f"{folder}/Snakefile",
    ]
    os.execv(sys.executable, snakemake)


def main() -> None:
    parser = argparse.ArgumentParser(prog="ckcca", description="Rates of conditional kernel CCA.")
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("init", help="write a commented config; never overwrites")
    start.add_argument("path", nargs="?", type=Path, default=Path("config.yaml"))
    start.add_argument("--template", choices=["default", "small", "cluster"], default="default")
    study = commands.add_parser(
        "run",
        help="run the study in this folder",
        epilog="Other options and targets go to Snakemake, such as -n, --cores 4 or `tables`.",
        allow_abbrev=False,
    )
    study.add_argument("--configfile", type=Path, help="the study (default: config.yaml)")
    study.add_argument(
        "--config",
        "-C",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="replace top-level keys",
    )
    study.add_argument("--profile", help="`slurm`, or any Snakemake profile")
    arguments, others = parser.parse_known_args()
    if arguments.command == "run":
        run(arguments.configfile, arguments.config, arguments.profile, others)
    elif others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    else:
        init(arguments.template, arguments.path)


if __name__ == "__main__":
    main()
