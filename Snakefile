# The rate study. `snakemake` runs config.yaml, and `--configfile FILE` runs FILE in its place.

import shlex
import sys

from snakemake.utils import min_version

min_version("9.27")

# -P keeps a user's own files, such as a random.py, from shadowing the libraries.
JOB = f"{shlex.quote(sys.executable)} -P -m ckcca.pipeline.jobs"


# A job on a cluster node needs only these rules, so editing the config cannot disturb it.
include: "workflow/rules/compute.smk"


if workflow.is_main_process:
    from ckcca.pipeline.launch import launch

    plan = launch(workflow)
    SCENARIOS.update({str(path.parent): name for name, path in plan.predictions.items()})

    include: "workflow/rules/publish.smk"

    rule all:
        default_target: True
        input:
            plan.computations(),
            plan.tables,
            plan.figures,
            plan.report,
            plan.passed,
        localrule: True
        message:
            "Finishing"

    onstart:
        plan.summary.unlink(missing_ok=True)

    onsuccess:
        plan.print_summary()

    onerror:
        plan.print_summary()
