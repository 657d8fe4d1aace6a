"""The scikit-learn estimator."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from ckcca.estimator.bandwidths import with_automatic_gamma
from ckcca.estimator.inputs import Encoder, Table, as_table, check_rows
from ckcca.estimator.parameters import (
    BLOCKS,
    check_kernel,
    is_auto,
    make_epsilon,
    make_kernel,
    per_block,
)
from ckcca.estimator.planner import Planner
from ckcca.estimator.problem import Block, Solution
from ckcca.estimator.threads import serial_blas
from ckcca.estimator.tuning import Tuned, tune
from ckcca.operators.moments import Array

_SIGN_ROWS = 128
_POSITIVE = Interval(Real, 0, None, closed="neither")


class ConditionalKernelCCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Functions f(X) and g(Y) that covary most once Z is accounted for (Cai and Sun, 2015).

    `kernel`, `gamma` and `epsilon` take one value, or a tuple for X, Y and Z.

    Parameters
    ----------
    n_components : int
        Pairs of functions. Those beyond the rank are zero.
    kernel : {"rbf", "laplacian", "linear", "polynomial", "delta"} or callable
        A callable maps matrices of shapes (a, d) and (b, d) to one of shape (a, b).
    gamma : "auto", float or array
        The inverse bandwidth γ: a number, one per column, or for "rbf" a matrix.
    epsilon : "auto", "paper" or float
        The ridge ε. "paper" is m^-theta, which removes too little of Z at practical sizes.
    standardize : bool
        Centre the numeric columns and divide them by their standard deviations.
    solver : {"auto", "exact", "low_rank"}
    tol : "auto" or float
        The target for the singular values' distance from exact. "auto" aims at 1e-5, or where
        that is too costly at 0.1/√m, and always answers. A number that is not met is an error.
    degree, coef0 : int, float
        The polynomial kernel is (γ a·b + coef0)^degree.
    theta : float
        The exponent of ``epsilon="paper"``.
    max_memory_mb : float
        The limit on the solver's matrices.
    verbose : bool
        Show progress bars.
    random_state : int, RandomState or None
        Seeds the pivots, the tuning sample and the Krylov start.

    Attributes
    ----------
    singular_values_ : array of shape (n_components,)
        Those of the empirical NCCCO, largest first.
    gamma_, epsilon_ : tuple
        The values used for X, Y and Z, and None where there is none.
    z_error_ : float or None
        The leave-one-out error of regressing X's and Y's whitened features on Z, as a share of
        their variance. None without Z, or if nothing was tuned.
    solver_ : str
    tol_ : float
        The estimated distance of the singular values from exact.
    support_, dual_coef_, intercept_ : pairs of arrays, for X and Y
        f(x) = Σ_i dual_coef_[0][i]·k(x, X[support_[0][i]]) + intercept_[0], and so for g.
    """

    # With metadata routing on, a search or a pipeline passes Z along without being asked.
    __metadata_request__fit: ClassVar = {"Z": True}
    # Pipeline.score always offers a sample_weight, and fails unless a step knows the name.
    __metadata_request__score: ClassVar = {"Z": True, "sample_weight": None}

    _parameter_constraints: ClassVar = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "standardize": ["boolean"],
        "solver": [StrOptions({"auto", "exact", "low_rank"})],
        "tol": [StrOptions({"auto"}), _POSITIVE],
        "degree": [Interval(Integral, 1, None, closed="left")],
        "coef0": [Interval(Real, 0, None, closed="left")],
        "theta": [_POSITIVE],
        "max_memory_mb": [_POSITIVE],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: Any = "rbf",
        gamma: Any = "auto",
        epsilon: Any = "auto",
        standardize: bool = True,
        solver: str = "auto",
        tol: float | str = "auto",
        degree: int = 3,
        coef0: float = 1.0,
        theta: float = 0.2,
        max_memory_mb: float = 4096,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.epsilon = epsilon
        self.standardize = standardize
        self.solver = solver
        self.tol = tol
        self.degree = degree
        self.coef0 = coef0
        self.theta = theta
        self.max_memory_mb = max_memory_mb
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, Z: Any = None) -> Self:
        """Fit to blocks of shapes (m, d_X), (m, d_Y) and (m, d_Z). y and Z may be 1-D."""
        self._validate_params()
        if y is None:
            raise ValueError("The fit requires y to be passed, but the target y is None.")
        tables = _tables(X, y, Z, least_rows=2)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        with serial_blas():
            encoders, (blocks, z_error) = self._prepare(tables, rng)
        tol = None if is_auto(self.tol) else float(self.tol)
        planner = Planner(blocks, self.n_components, tol, self.max_memory_mb, rng, self.verbose)
        solution = _finished(planner.solve(self.solver), blocks[0].points, self.n_components)

        validate_data(self, tables[0], skip_check_array=True)
        self._encoders, self._solution = encoders, solution
        self._n_features_out = self.n_components
        absent = (None,) * (len(BLOCKS) - len(blocks))
        self.gamma_ = (*(getattr(block.kernel, "gamma", None) for block in blocks), *absent)
        self.epsilon_ = (*(block.epsilon for block in blocks), *absent)
        self.z_error_ = z_error
        self.solver_, self.tol_ = solution.solver, float(solution.error)
        self.singular_values_ = solution.values
        f, g = solution.functions[:2]
        self.support_ = (f.support, g.support)
        self.dual_coef_ = (f.coefficients, g.coefficients)
        self.intercept_ = (f.intercept, g.intercept)
        return self

    def transform(self, X: Any, y: Any = None) -> Array | tuple[Array, Array]:
        """f(X), or with y the pair f(X), g(y); each has shape (rows, n_components)."""
        check_is_fitted(self)
        f, *g = self._evaluate(_tables(X, y, None, least_rows=1))
        return (f, g[0]) if g else f

    def fit_transform(self, X: Any, y: Any, Z: Any = None) -> Any:
        """Fit, and return f(X) alone, as a pipeline expects."""
        return self.fit(X, y, Z).transform(X)

    def score(self, X: Any, y: Any, Z: Any = None) -> float:
        """E Cov(f, g | Z) / √(Var f · Var g) on these rows, averaged over the components.

        The conditional means of f and g are their regressions on Z from the training rows.
        """
        check_is_fitted(self)
        if y is None:
            raise ValueError("The score needs y.")
        if Z is None and len(self._encoders) == 3:
            raise ValueError(
                "The fit had Z, so the score needs Z too. In a search or a cross-validation, "
                "call sklearn.set_config(enable_metadata_routing=True) first."
            )
        if Z is not None and len(self._encoders) == 2:
            raise ValueError("The fit had no Z, so the score cannot condition on Z.")
        f, g, *on_z = self._evaluate(_tables(X, y, Z, least_rows=2))
        variates = np.asfortranarray(np.hstack([f, g]))
        # A constant variate can still show a deviation, from the rounding of its mean.
        spreads = variates.std(axis=0) * (np.ptp(variates, axis=0) > 0)
        variates -= sum(on_z)
        left_f, left_g = np.hsplit(variates - variates.mean(axis=0), 2)
        scale = spreads.reshape(2, -1).prod(axis=0)
        return float(np.mean((left_f * left_g).mean(axis=0) / np.where(scale > 0, scale, np.inf)))

    def hs_norm(self) -> float:
        """The Hilbert–Schmidt norm of the empirical NCCCO, over all its components."""
        check_is_fitted(self)
        return self._solution.hs_norm()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags

    def _evaluate(self, tables: list[Table]) -> list[Array]:
        points = [enc.encode(table) for enc, table in zip(self._encoders, tables, strict=False)]
        return [f(rows) for f, rows in zip(self._solution.functions, points, strict=False)]

    def _prepare(
        self, tables: list[Table], rng: np.random.Generator
    ) -> tuple[list[Encoder], Tuned]:
        kernels, gammas, epsilons = (
            per_block(name, getattr(self, name), len(tables))
            for name in ("kernel", "gamma", "epsilon")
        )
        encoders, blocks = [], []
        for name, table, kind, gamma, epsilon in zip(
            BLOCKS, tables, kernels, gammas, epsilons, strict=False
        ):
            check_kernel(kind, name)
            encoder, points = Encoder.learn(
                table,
                name,
                standardize=self.standardize and kind != "delta",
                shift_invariant=kind in ("rbf", "laplacian", "linear"),
            )
            encoders.append(encoder)
            if name == "Z" and (points == points[0]).all():
                break
            kernel = make_kernel(kind, gamma, self.degree, self.coef0, encoder)
            if is_auto(gamma):
                kernel = with_automatic_gamma(kernel, points, self.standardize, rng)
            blocks.append(
                Block(points, kernel, make_epsilon(epsilon, self.theta, len(points), name))
            )

        free_epsilon = [is_auto(epsilon) for epsilon in epsilons[: len(blocks)]]
        free_z_gamma = (
            len(blocks) == 3 and is_auto(gammas[2]) and kernels[2] in ("rbf", "laplacian")
        )
        if any(free_epsilon) or free_z_gamma:
            return encoders, tune(blocks, free_epsilon, free_z_gamma, rng)
        return encoders, Tuned(blocks, None)


def _tables(*blocks: Any, least_rows: int) -> list[Table]:
    given = zip(BLOCKS, blocks, strict=True)
    tables = {name: as_table(data, name) for name, data in given if data is not None or name == "X"}
    check_rows(tables)
    if len(tables["X"]) < least_rows:
        raise ValueError(f"X has 1 sample, and a covariance needs at least {least_rows}.")
    return list(tables.values())


def _finished(solution: Solution, x: Array, count: int) -> Solution:
    """Pad the components with zeros up to `count`, and fix each pair's arbitrary sign."""
    found = len(solution.values)
    probe = solution.functions[0](x[:_SIGN_ROWS])
    # The first large value, rather than the largest, which ties in symmetric data.
    first = np.argmax(np.abs(probe) >= 0.61 * np.abs(probe).max(axis=0), axis=0)
    mixing = np.where(probe[first, np.arange(found)] < 0, -1, 1)[:, None] * np.eye(found, count)
    mixings = (mixing, mixing, np.kron(np.eye(2), mixing).astype(float))
    functions = [
        f.combine(weights) for f, weights in zip(solution.functions, mixings, strict=False)
    ]
    return solution._replace(
        values=np.pad(solution.values, (0, count - found)), functions=functions
    )
