"""Checking the parameters that take one value for all blocks, or one for each."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel as ScikitKernel

from ckcca.estimator.data.encoding import Encoder
from ckcca.estimator.data.reading import BLOCKS
from ckcca.operators import kernels


def per_block(parameter: str, value: Any, blocks: int) -> list[Any]:
    if not isinstance(value, tuple | list):
        return [value] * blocks
    if not blocks <= len(value) <= len(BLOCKS):
        raise ValueError(
            f"{parameter} takes one value, or a tuple with one for each of "
            f"{', '.join(BLOCKS[:blocks])}; got {len(value)} values."
        )
    return list(value[:blocks])


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_kernel(kernel: Any, block: str) -> None:
    if not callable(kernel) and not (isinstance(kernel, str) and kernel in kernels.NAMES):
        raise ValueError(
            f"The kernel of {block} must be a callable or one of {kernels.NAMES}; got {kernel!r}."
        )


def standardizes(standardize: Any, kernel: Any, block: str) -> bool:
    """By default a plain callable sees raw values, which a lookup or a χ² kernel needs."""
    if is_auto(standardize):
        standardize = not callable(kernel) or isinstance(kernel, ScikitKernel)
    if not isinstance(standardize, bool | np.bool_):
        raise ValueError(
            f"standardize for {block} must be 'auto', True or False; got {standardize!r}."
        )
    return bool(standardize) and kernel != "delta"


def make_kernel(
    kernel: Any, gamma: Any, degree: int, coef0: float, encoder: Encoder
) -> kernels.Kernel:
    """The kernel that the parameters name. An automatic γ is 1 until it is chosen."""
    layout = (encoder.name, len(encoder.centre), encoder.levels)
    if callable(kernel):
        return kernels.UserKernel(*layout, kernel)
    if kernel in ("linear", "delta"):
        return {"linear": kernels.Linear, "delta": kernels.Delta}[kernel](*layout)
    gamma = 1.0 if is_auto(gamma) else _checked_gamma(gamma, kernel, *layout[:2])
    if kernel == "polynomial":
        return kernels.Polynomial(*layout, gamma, degree, coef0)
    return kernels.Rbf(*layout, gamma) if kernel == "rbf" else kernels.Laplacian(*layout, gamma)


def _checked_gamma(gamma: Any, kernel: str, block: str, columns: int) -> Any:
    if _is_positive(gamma):
        return float(gamma)
    array, allowed = np.asarray(gamma), "'auto' or a positive number"
    usable = array.dtype.kind in "iuf" and np.isfinite(array).all()
    if kernel != "polynomial":
        allowed += f", or an array of {columns} non-negative numbers"
        if usable and array.shape == (columns,) and (array >= 0).all():
            return array.astype(float)
    if kernel == "rbf":
        allowed += ", or a positive semi-definite matrix of that size"
        if usable and array.shape == (columns, columns) and np.allclose(array, array.T):
            values = np.linalg.eigvalsh(array)
            if values[0] >= -1e-10 * values[-1]:
                return array.astype(float)
    raise ValueError(f"gamma for {block} must be {allowed}; got {gamma!r}.")


def make_epsilon(epsilon: Any, theta: float, rows: int, block: str) -> float:
    """The ε that the parameter names. An automatic one is 1 until it is chosen."""
    if _is_positive(epsilon):
        return float(epsilon)
    if isinstance(epsilon, str) and epsilon in ("auto", "paper"):
        return 1.0 if is_auto(epsilon) else rows**-theta
    raise ValueError(
        f"epsilon for {block} must be 'auto', 'paper' or a positive number; got {epsilon!r}."
    )


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf
