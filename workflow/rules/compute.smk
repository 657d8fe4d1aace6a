# The jobs that may run on a cluster. Each finds its scenario's definition beside its output, whose
# folder is named by the settings and the code. So they have no input that could go stale, except
# for a user's own code, which may read anything. For that, `launch.this_run` is new in each run.


wildcard_constraints:
    folder=launch.folder_pattern,
    first=r"\d+",
    stop=r"\d+",
    seed=r"\d+",
    key="[0-9a-f]+",


rule simulate:
    output:
        "{folder}/replicates-{first}-{stop}.npz",
    log:
        "{folder}/replicates-{first}-{stop}.log",
    # The longest jobs go first, so that short ones fill the cores at the end.
    priority: 1
    resources:
        mem_mb=lambda wildcards: launch.simulation_needs(wildcards)["mem_mb"],
        runtime=lambda wildcards: launch.simulation_needs(wildcards)["runtime"],
    params:
        job=launch.command,
        scenario=launch.scenario,
    message:
        "Simulating {params.scenario}: replicates {wildcards.first} up to {wildcards.stop}"
    shell:
        "{params.job} {log:q} simulate {output:q}"


rule recheck:
    input:
        launch.this_run,
    output:
        "{folder}/recheck.txt",
    log:
        "{folder}/recheck.log",
    priority: 2
    resources:
        mem_mb=lambda wildcards: launch.recheck_needs(wildcards)["mem_mb"],
        runtime=lambda wildcards: launch.recheck_needs(wildcards)["runtime"],
    params:
        job=launch.command,
        scenario=launch.scenario,
    message:
        "Rechecking the stored replicates of {params.scenario} against today's code"
    shell:
        "{params.job} {log:q} recheck {output:q}"


rule predict:
    input:
        launch.this_run,
    output:
        "{folder}/prediction.npz",
    log:
        "{folder}/prediction.log",
    resources:
        mem_mb=lambda wildcards: launch.prediction_needs(wildcards)["mem_mb"],
        runtime=lambda wildcards: launch.prediction_needs(wildcards)["runtime"],
    params:
        job=launch.command,
        scenario=launch.scenario,
    message:
        "Predicting the errors of {params.scenario}"
    shell:
        "{params.job} {log:q} predict {output:q}"


rule audit:
    output:
        "{folder}/audit/{seed}-{key}.npz",
    log:
        "{folder}/audit/{seed}-{key}.log",
    resources:
        mem_mb=600,
        runtime=10,
    params:
        job=launch.command,
    message:
        "Auditing the paper's claims"
    shell:
        "{params.job} {log:q} audit {wildcards.seed} {output:q}"
