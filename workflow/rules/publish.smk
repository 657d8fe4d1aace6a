# Tables, figures and the report. These take seconds, and run where Snakemake does.

TABLES = ["errors", "rates", "bounds", "schedules", "replicates", "claims", "blocks", "canonical"]


localrules:
    tables,
    figure,
    figures,
    report,
    check,


rule tables:
    input:
        plan.computations(),
    output:
        plan.tables,
        [plan.output / f"{name}.csv" for name in TABLES],
    shell:
        "{JOB} tables {plan.path:q}"


rule figure:
    input:
        plan.tables,
    output:
        plan.work / "receipts" / f"figure-{{kind}}-{plan.figures_key}.json",
    shell:
        "{JOB} figure {wildcards.kind} {plan.output:q} {output:q}"


rule figures:
    input:
        plan.figures,


rule report:
    input:
        plan.tables,
        plan.figures,
    output:
        plan.report,
        plan.output / "report.html",
        plan.output / "rates.tex",
    shell:
        "{JOB} report {plan.path:q}"


# Last, so that a failed expectation or a mismatch leaves everything else to look at.
rule check:
    input:
        plan.report,
    output:
        plan.passed,
    shell:
        "{JOB} check {plan.path:q}"
