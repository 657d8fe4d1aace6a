"""Timings of everything that users call, each beside a peer or a floor from the same run."""
