# Add your site's settings on the command line, for example
#   --default-resources slurm_account=NAME slurm_partition=NAME
executor: slurm
jobs: 200
# squeue works with and without an accounting database.
slurm-status-command: squeue
latency-wait: 60
