"""What helps to read a fit: partial correlations, importances, plots and warnings."""
