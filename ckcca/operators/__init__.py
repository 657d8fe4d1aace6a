"""From second moments to the NCCCO, and distances between operators and subspaces."""
