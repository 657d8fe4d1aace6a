# Tables, figures and the report. These take seconds, and run where Snakemake does.

import re

LOGS = plan.work / "logs"


localrules:
    rechecked,
    tabulate,
    draw,
    write_report,
    check,
    check_tables,
    tables,


# Which simulations are left to do is known once the stored ones have been rechecked.
checkpoint rechecked:
    input:
        launch.rechecks,
    output:
        plan.rechecked,
    log:
        LOGS / "rechecked.log",
    message:
        "Counting the replicates that are left to do"
    shell:
        "cat {input:q} < /dev/null > {output:q} 2> {log:q}"


# The lists of simulations are functions, because their batches depend on the executor.
COMPUTATIONS = {
    "simulations": lambda wildcards: launch.batches_without_recheck,
    "rechecked_simulations": rechecked_simulations,
    "predictions": launch.predictions,
    "audit": plan.audit or [],
}


rule tabulate:
    input:
        **COMPUTATIONS,
        key=launch.key("tables"),
    output:
        [
            report(plan.output / name, category="Tables", labels={"table": name})
            for name in plan.tables
            if name != "replicates.csv"
        ],
        plan.output / "replicates.csv",
    log:
        LOGS / "tabulate.log",
    params:
        job=launch.local_command,
        plan=plan.path,
    message:
        "Writing the tables"
    shell:
        "{params.job} {log:q} tabulate {params.plan:q}"


rule draw:
    input:
        rules.tabulate.output,
        launch.key("figures"),
    output:
        report(
            plan.output / "figures" / "{figure}.png",
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
        plan.output / "figures" / "{figure}.pdf",
    log:
        LOGS / "draw-{figure}.log",
    wildcard_constraints:
        figure="|".join(map(re.escape, plan.pages)) or "(?!)",
    params:
        job=launch.local_command,
        plan=plan.path,
        caption=lambda wildcards: plan.pages[wildcards.figure].rst_caption,
    message:
        "Drawing {wildcards.figure}"
    shell:
        "{params.job} {log:q} draw {params.plan:q} {wildcards.figure}"


rule write_report:
    input:
        rules.tabulate.output,
        expand(rules.draw.output, figure=plan.pages),
        launch.key("report"),
    output:
        [plan.output / name for name in plan.reports],
    log:
        LOGS / "report.log",
    params:
        job=launch.local_command,
        plan=plan.path,
    message:
        "Writing the report"
    shell:
        "{params.job} {log:q} report {params.plan:q}"


# Last, so that a failed expectation or a mismatch leaves everything else to look at.
rule check:
    input:
        rules.write_report.output,
        launch.key("report"),
    output:
        touch(plan.work / "keys" / "passed-all"),
    log:
        LOGS / "check.log",
    params:
        job=launch.local_command,
        plan=plan.path,
    message:
        "Checking the verdicts against the expectations"
    shell:
        "{params.job} {log:q} check {params.plan:q}"


use rule check as check_tables with:
    input:
        rules.tabulate.output,
        launch.key("report"),
    output:
        touch(plan.work / "keys" / "passed-tables"),
    log:
        LOGS / "check-tables.log",


# A target: no figures and no report.
rule tables:
    input:
        rules.tabulate.output,
        rules.check_tables.output,
        **COMPUTATIONS,
    message:
        "Finishing"
