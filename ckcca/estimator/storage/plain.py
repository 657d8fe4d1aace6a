"""Between our objects and plain values: dictionaries, lists, tuples, numbers and arrays.

An object becomes a dictionary of its fields, with the name of its kind. Those names and fields are
the stored format, so a change to either needs a new format number and a migration.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import pandas as pd

from ckcca.estimator.conditioning.learned import LearnedKernel, Regressions
from ckcca.estimator.conditioning.regression.ridge import Design, Fitted
from ckcca.estimator.conditioning.regression.rules import Rules
from ckcca.estimator.conditioning.regression.views import Views
from ckcca.estimator.data.encoding import Encoder
from ckcca.estimator.features.blocks import Expansion
from ckcca.estimator.on_request import OnRequest
from ckcca.estimator.solvers.solution import Solution
from ckcca.operators import kernels

_KIND = "ckcca_kind"
_CLASSES: dict[str, type] = {
    "encoder": Encoder,
    "solution": Solution,
    "expansion": Expansion,
    "learned kernel": LearnedKernel,
    "regressions": Regressions,
    "fitted": Fitted,
    "design": Design,
    "views": Views,
    "rbf": kernels.Rbf,
    "laplacian": kernels.Laplacian,
    "linear": kernels.Linear,
    "squares": kernels.Squares,
    "polynomial": kernels.Polynomial,
    "delta": kernels.Delta,
    "periodic": kernels.Periodic,
    "threshold": kernels.Threshold,
    "rules": Rules,
    "user's kernel": kernels.UserKernel,
}
_KINDS = {cls: kind for kind, cls in _CLASSES.items()}


def to_plain(value: Any) -> Any:
    """What is not ours, such as a user's kernel function, stays as it is."""
    if type(value) in _KINDS:
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        parts = {name: to_plain(getattr(value, name)) for name in names}
        return {_KIND: _KINDS[type(value)], **parts}
    if isinstance(value, OnRequest):
        return {_KIND: "computed", "value": value()}
    if isinstance(value, pd.Index):
        return {_KIND: "levels", "values": list(value)}
    if type(value) is dict:
        return {key: to_plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(to_plain, value))
    return value


def from_plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(from_plain, value))
    if type(value) is not dict:
        return value
    parts = {key: from_plain(item) for key, item in value.items()}
    kind = parts.pop(_KIND, None)
    if kind == "computed":
        return OnRequest.known(parts["value"])
    if kind == "levels":
        return pd.Index(parts["values"], dtype=object, tupleize_cols=False)
    return parts if kind is None else _CLASSES[kind](**parts)
