"""`table`: any law P[x][y][z] on finitely many points, with any kernels on them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from ckcca.operators.moments import Array
from ckcca.scenarios.counts import MAX_POINTS, FiniteLaw
from ckcca.scenarios.family import MAX_COUNTED_SIZE, Family, Law
from ckcca.scenarios.fields import Number, Settings, Whole, array, suggestion
from ckcca.scenarios.population import Blocks, Population
from ckcca.scenarios.user_code import UserCode

KERNELS = ("delta", "linear", "polynomial", "rbf", "laplacian")
MAX_COORDINATES = 256


def _probabilities(value: Any, info: ValidationInfo) -> Array:
    table = array(value, info)
    if table.ndim != 3:
        raise ValueError(f"expected three levels, P[x][y][z], not {table.ndim}")
    if max(table.shape) > MAX_POINTS:
        raise ValueError(f"has shape {table.shape}; the limit is {MAX_POINTS} symbols a block")
    if table.min() < 0:
        index = "".join(f"[{i}]" for i in np.unravel_index(table.argmin(), table.shape))
        raise ValueError(f"entry {index} is negative")
    if not 0 < table.sum() < math.inf:
        raise ValueError("the entries must have a positive, finite sum")
    return table / table.sum()


def _kernel(value: Any, info: ValidationInfo) -> str | Array | UserCode:
    if isinstance(value, list) and any(isinstance(item, str) for item in value):
        raise ValueError("give a kernel for each block as {x: ..., y: ..., z: ...}")
    if not isinstance(value, str) or value.endswith(".npy"):
        return array(value, info)
    if ":" in value:
        return UserCode.parse(value, info)
    if value not in KERNELS:
        raise ValueError(f"{value!r} is unknown; {suggestion(value, KERNELS)}")
    return value


Probabilities = Annotated[Array, PlainValidator(_probabilities)]
Kernel = Annotated[Any, PlainValidator(_kernel)]
Points = Annotated[Array, PlainValidator(array)] | None
Positive = Annotated[Number, Field(gt=0, le=1e12)]


class Kernels(Settings):
    x: Kernel = "delta"
    y: Kernel = "delta"
    z: Kernel = "delta"


class Supports(Settings):
    x: Points = None
    y: Points = None
    z: Points = None


class Gammas(Settings):
    x: Positive = 1.0
    y: Positive = 1.0
    z: Positive = 1.0


# One value serves all three blocks.
SPREAD = BeforeValidator(lambda v: v if isinstance(v, dict) else dict.fromkeys("xyz", v))


class Table(Family):
    probabilities: Probabilities
    kernel: Annotated[Kernels, SPREAD] = Field(default_factory=Kernels)
    points: Annotated[Supports, SPREAD] = Field(default_factory=Supports)
    gamma: Annotated[Gammas, SPREAD] = Field(default_factory=Gammas)
    degree: Annotated[Whole, Field(ge=1, le=10)] = 2
    scale: Positive = 1.0

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        named = {block: kernel for block, kernel in self.kernel if isinstance(kernel, str)}
        tuned = {named.get(block) for block in self.gamma.model_fields_set}
        if tuned and not tuned & {"rbf", "laplacian", "polynomial"}:
            raise ValueError("gamma has no effect here; set kernel to rbf, laplacian or polynomial")
        if "degree" in self.model_fields_set and "polynomial" not in named.values():
            raise ValueError("degree has no effect here; set kernel to polynomial")
        return self

    def largest_size(self) -> int:
        return MAX_COUNTED_SIZE

    def law(self, smallest_epsilon: float) -> Law:
        return TableLaw(self)

    def feature_map(self, block: str, count: int) -> tuple[Array, bool]:
        """Rows whose inner products are the kernel, and whether they span every function."""
        kernel, points = getattr(self.kernel, block), getattr(self.points, block)
        points = np.arange(float(count)) if points is None else points
        if points.ndim not in (1, 2) or len(points) != count or points[0].size > MAX_COORDINATES:
            raise ValueError(
                f"points.{block} must list {count} numbers, or {count} vectors of at most "
                f"{MAX_COORDINATES}, one for each symbol"
            )
        points = points.reshape(count, -1)
        name = kernel if isinstance(kernel, str) else None
        if name == "linear":
            return points, False
        gram = self._gram(kernel, points, getattr(self.gamma, block))
        if gram.shape != (count, count) or not np.isfinite(gram).all():
            raise ValueError(f"kernel.{block} must give a finite {count}×{count} matrix")
        values, vectors = np.linalg.eigh(gram)
        rounding = count * 1e-15 * np.abs(values).max()
        if np.abs(gram - gram.T).max() > rounding or values[0] < -1e3 * rounding:
            raise ValueError(f"kernel.{block} is not symmetric and positive semi-definite")
        # These kernels are strictly positive definite, however small their last eigenvalues.
        distinct = len(np.unique(points, axis=0)) == count
        if name in ("delta", "rbf", "laplacian") and distinct:
            return vectors * np.sqrt(np.maximum(values, 0)), True
        return (vectors * np.sqrt(np.abs(values)))[:, values > rounding], False

    def _gram(self, kernel: str | Array | UserCode, points: Array, gamma: float) -> Array:
        if isinstance(kernel, np.ndarray):
            return kernel
        if isinstance(kernel, UserCode):
            try:
                return np.asarray(kernel.load()(points, points), dtype=float)
            except Exception as error:
                raise ValueError(f"kernel {kernel.name}(a, b) fails: {error!r}") from None
        if kernel == "polynomial":
            return (1 + gamma * points @ points.T) ** self.degree
        steps = np.abs(points[:, None] - points)
        if kernel == "delta":
            return (steps.sum(axis=2) == 0).astype(float)
        return np.exp(-gamma * (steps**2 if kernel == "rbf" else steps).sum(axis=2))


class _Block(NamedTuple):
    eigenvalues: Array
    # The unit-variance eigenfunctions times sqrt(p): bounded, even at a rare symbol.
    functions: Array
    features: Array


def _diagonalise(rows: Array, margin: Array, spans_everything: bool) -> _Block:
    roots = np.sqrt(margin)
    centred = rows - margin @ rows
    beside_constants = np.linalg.qr(roots[:, None], mode="complete").Q[:, 1:]
    left, deviations, right = np.linalg.svd(
        beside_constants.T @ (roots[:, None] * centred), full_matrices=False
    )
    size = np.abs(rows).max(initial=0)
    # V lives on the range of the covariance.
    keep = (deviations > 1e-14 * size) | spans_everything
    eigenvalues = np.maximum(deviations[keep], 1e-17 * size) ** 2
    return _Block(eigenvalues, beside_constants @ left[:, keep], centred @ right[keep].T)


class TableLaw(FiniteLaw):
    def __init__(self, family: Table) -> None:
        table = family.probabilities
        margins = [table.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
        self._table = table[np.ix_(*(margin > 0 for margin in margins))]
        self._roots = [np.sqrt(margin[margin > 0]) for margin in margins]
        self._kappas: list[float] = []
        self._blocks: list[_Block] = []
        for block, margin in zip("xyz", margins, strict=True):
            rows, spans_everything = family.feature_map(block, len(margin))
            rows = math.sqrt(family.scale) * rows[margin > 0]
            self._kappas.append(float(np.linalg.norm(rows, axis=1).max()))
            self._blocks.append(_diagonalise(rows, margin[margin > 0], spans_everything))
        self.cells = self._table.size
        self.dimension = max(len(block.eigenvalues) for block in self._blocks)

    @property
    def probabilities(self) -> Array:
        return self._table

    @property
    def features(self) -> Blocks:
        x, y, z = self._blocks
        return x.features, y.features, z.features

    @property
    def kappas(self) -> Sequence[float]:
        return self._kappas

    @cached_property
    def population(self) -> Population:
        x, y, z = (
            block.functions / roots[:, None]
            for block, roots in zip(self._blocks, self._roots, strict=True)
        )
        table = self._table
        for_x, for_y, for_z = (block.eigenvalues for block in self._blocks)
        return Population.finite(
            (for_x, for_y, for_z),
            y.T @ table.sum(2).T @ x,
            y.T @ table.sum(0) @ z,
            z.T @ table.sum(1).T @ x,
        )
