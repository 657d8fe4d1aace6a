"""The ways of removing Z. The solvers see them only through `interface.Conditioning`."""
