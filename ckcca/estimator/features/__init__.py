"""A block's kernel as features: all of them, or a low-rank basis."""
