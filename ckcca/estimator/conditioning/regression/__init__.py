"""The regression on Z, which the estimator and the test share. docs/estimator.md states it."""
