# The jobs that may run on a cluster. Each finds its scenario's definition beside its output.

from ckcca.pipeline import resources as estimate

# Each folder's scenario, for the log. It stays empty on a cluster node.
SCENARIOS = {}


wildcard_constraints:
    first=r"\d+",
    stop=r"\d+",
    seed=r"\d+",
    code="[0-9a-f]+",


def simulation_needs(name):
    return lambda wildcards: estimate.simulation(
        wildcards.folder, int(wildcards.stop) - int(wildcards.first)
    )[name]


rule simulate:
    output:
        "{folder}/replicates-{first}-{stop}.npz",
    # The longest jobs go first, so that short ones fill the cores at the end.
    priority: 1
    resources:
        mem_mb=simulation_needs("mem_mb"),
        runtime=simulation_needs("runtime"),
    params:
        scenario=lambda wildcards: SCENARIOS.get(wildcards.folder, ""),
    message:
        "Simulating {params.scenario}: replicates {wildcards.first} up to {wildcards.stop}"
    shell:
        "{JOB} simulate {output:q}"


rule predict:
    output:
        "{folder}/prediction-{code}.npz",
    resources:
        mem_mb=lambda wildcards: estimate.prediction(wildcards.folder)["mem_mb"],
        runtime=lambda wildcards: estimate.prediction(wildcards.folder)["runtime"],
    params:
        scenario=lambda wildcards: SCENARIOS.get(wildcards.folder, ""),
    message:
        "Predicting the errors of {params.scenario}"
    shell:
        "{JOB} predict {output:q}"


rule audit:
    output:
        "{folder}/audit/{seed}-{code}.npz",
    resources:
        mem_mb=600,
        runtime=10,
    message:
        "Auditing the paper's claims"
    shell:
        "{JOB} audit {wildcards.seed} {output:q}"
