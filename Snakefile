# The rate study. `snakemake` runs config.yaml, and `--configfile FILE` runs FILE in its place.
# As a `module`, it runs that module's `config`.

from snakemake.utils import min_version

min_version("9.27")

from ckcca.pipeline.launch import Launch

launch = Launch(workflow, config)


include: "workflow/rules/compute.smk"


# A job on a cluster node needs only the rules above.
if launch.is_main:
    plan = launch.plan

    report: "workflow/report/study.rst"

    include: "workflow/rules/common.smk"
    include: "workflow/rules/publish.smk"

    rule all:
        default_target: True
        input:
            [plan.output / name for name in plan.published],
            rules.check.output,
            **COMPUTATIONS,
        localrule: True
        message:
            "Finishing"

    onstart:
        plan.summary.unlink(missing_ok=True)

    onsuccess:
        launch.print_summary()

    onerror:
        launch.print_summary()
