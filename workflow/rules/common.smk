def rechecked_simulations(wildcards):
    """The batches of replicates that are known only after the checkpoint."""
    if launch.rechecks:
        checkpoints.rechecked.get()
    return launch.batches_after_recheck
