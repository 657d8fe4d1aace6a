# Tables, figures and the report. These take seconds, and run where Snakemake does.


localrules:
    tabulate,
    draw,
    report,
    check,
    check_tables,
    tables,


rule tabulate:
    input:
        plan.computations(),
    output:
        plan.tables,
        [plan.output / f"{name}.csv" for name in ("errors", "rates", "claims")],
    message:
        "Writing the tables"
    shell:
        "{JOB} tables {plan.path:q}"


rule draw:
    input:
        plan.tables,
    output:
        plan.work / "receipts" / f"figures-{{part}}-{plan.figures_key}.json",
    message:
        "Drawing figures"
    shell:
        "{JOB} figures {plan.path:q} {wildcards.part}"


rule report:
    input:
        plan.tables,
        plan.figures,
    output:
        plan.report,
        plan.output / "report.html",
        plan.output / "rates.tex",
    message:
        "Writing the report"
    shell:
        "{JOB} report {plan.path:q}"


# Last, so that a failed expectation or a mismatch leaves everything else to look at.
rule check:
    input:
        plan.report,
    output:
        plan.passed,
    message:
        "Checking the verdicts against the expectations"
    shell:
        "{JOB} check {plan.path:q} {output:q}"


use rule check as check_tables with:
    input:
        plan.tables,
    output:
        plan.tables_passed,


# A target: no figures and no report.
rule tables:
    input:
        plan.computations(),
        plan.tables,
        plan.tables_passed,
    message:
        "Finishing"
