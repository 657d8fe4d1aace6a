"""The exponent that an error reaches as m → ∞, measured in one way for every method and quantity.

`tracing` runs the methods on `stand_ins` for samples, on a `bench` for the law and one for each of
its twins. `resolution` says where those agree. `bias` and `noise` pick the sizes that count, and
`exponent` reads an interval from them. `samples` checks all that against the real samples.
"""
