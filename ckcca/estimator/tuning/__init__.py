"""Choosing the bandwidths, the ε and the kernel on Z, on a sample of the rows."""
