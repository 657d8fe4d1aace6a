"""Running a study: as Snakemake jobs over stored files, or in one process."""
