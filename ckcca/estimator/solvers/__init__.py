"""The exact and the low-rank solver, and the planner that chooses between them."""
