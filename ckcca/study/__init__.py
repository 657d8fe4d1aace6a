"""From a law to a verdict: simulation, prediction, slopes, and the tables that hold them."""
