"""An experiment for each statement of the paper. No status is typed in."""
