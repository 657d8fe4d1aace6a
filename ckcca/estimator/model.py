"""The scikit-learn estimator."""

from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state

# scikit-learn has no public way to apply `set_output` to anything but `transform`'s first result.
# docs/estimator-performance.md lists what is assumed of this private function, and its test.
from sklearn.utils._set_output import _wrap_data_with_container
from sklearn.utils.validation import check_is_fitted, validate_data

from ckcca.estimator import storage
from ckcca.estimator.data.parameters import is_auto
from ckcca.estimator.data.reading import read_blocks, read_groups
from ckcca.estimator.inspection.importances import importances
from ckcca.estimator.inspection.partial_correlations import partial_correlations
from ckcca.estimator.inspection.removal import check_removal
from ckcca.estimator.on_request import OnRequest
from ckcca.estimator.preparation import prepare
from ckcca.estimator.settings import check_settings, is_count
from ckcca.estimator.solvers import planner, validated
from ckcca.estimator.solvers.task import Task
from ckcca.estimator.threads import serial_blas
from ckcca.operators.moments import Array
lazy from ckcca.estimator.inspection.plotting import (
    Figure,
    Variate,
    plot_against_columns,
    plot_pairs,
)


class ConditionalKernelCCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Functions f(X) and g(Y) that covary most once Z is accounted for (Cai and Sun, 2015).

    `kernel`, `gamma`, `epsilon` and `standardize` take one value, or a tuple for X, Y and Z.

    Parameters
    ----------
    n_components : int
        Pairs of functions. Those beyond the rank are zero.
    kernel : {"rbf", "laplacian", "linear", "polynomial", "delta"} or callable
        A callable maps matrices of shapes (a, d) and (b, d) to one of shape (a, b).
    gamma : "auto", float or array
        The inverse bandwidth γ: a number, one per column, or for "rbf" a matrix. For Z,
        "auto" learns a sum of kernels in place of one "rbf" or "laplacian".
    epsilon : "auto", "paper" or float
        The ridge ε. "paper" is m^-theta, which removes too little of Z at practical sizes.
    standardize : "auto" or bool
        Centre the numeric columns and divide them by their standard deviations. "auto" does so
        for every kernel but a callable that is not one of scikit-learn's kernel objects.
    solver : {"auto", "exact", "low_rank"}
        "auto" takes the cheaper one that meets `tol`.
    tol : "auto" or float
        The target for the singular values' distance from those of the exact solver. A number that
        is not met is an error. At full rank, "auto" aims at 1e-5, or at 0.1/√m where that is too
        costly, and always answers.
    rank : "auto", "full", int or pair of ints
        The number of features of X and of Y. "full" solves the whole kernel problem, to within
        `tol`. "auto" chooses the ranks, γ and ε on held-out rows. But it means "full" up to 1,000
        rows, or if you set `tol`, an ε of X or Y, Z's kernel or ``solver="exact"``.
    degree, coef0 : int, float
        The polynomial kernel is (γ a·b + coef0)^degree.
    theta : float
        The exponent of ``epsilon="paper"``.
    max_memory_mb : float
        The limit on the solver's matrices.
    verbose : bool
        Show progress bars.
    random_state : int, RandomState or None
        Seeds the landmarks, the rows that tuning sees and the exact solver's starting vector.

    Attributes
    ----------
    singular_values_ : array of shape (n_components,)
        Those of the empirical normalised conditional cross-covariance operator (NCCCO), largest
        first. See also `partial_correlations_`, which is easier to read.
    gamma_, epsilon_ : tuple
        The values used for X, Y and Z, and None where there is none. The γ of X or Y may be a
        matrix, and Z's a learned kernel.
    rank_ : "full" or pair of ints
        The ranks used. Passed back with `gamma_` and `epsilon_`, it repeats the fit.
    z_error_ : float or None
        The leave-one-out error of regressing X's and Y's whitened features on Z, as a share of
        their variance. None without Z, or if nothing was tuned.
    solver_ : {"exact", "low_rank"}
        The solver used.
    tol_ : float
        The estimated distance of the singular values from those at full rank.
    n_features_in_ : int
        The number of X's columns.
    feature_names_in_ : array of str
        Their names, if X has names that are all strings.
    support_, dual_coef_, intercept_ : pairs of arrays, for X and Y
        f(x) = Σ_i dual_coef_[0][i]·k(x, X[support_[0][i]]) + intercept_[0], and so for g.

    Examples
    --------
    X and Y share only a function of Z, so their link vanishes once Z is given.

    >>> import numpy as np
    >>> from ckcca import ConditionalKernelCCA
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 500, 1))
    >>> x, y = z + a / 2, z**2 + b / 2
    >>> ConditionalKernelCCA(1).fit(x, y).singular_values_.round(1)
    array([0.5])
    >>> ConditionalKernelCCA(1).fit(x, y, z).singular_values_.round(1)
    array([0.])
    """

    # With metadata routing on, a search or a pipeline passes these along unasked.
    __metadata_request__fit: ClassVar = {"Z": True, "groups": True}
    # Pipeline.score always offers a sample_weight, and fails unless a step knows the name.
    __metadata_request__score: ClassVar = {"Z": True, "sample_weight": None}

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: Any = "rbf",
        gamma: Any = "auto",
        epsilon: Any = "auto",
        standardize: Any = "auto",
        solver: str = "auto",
        tol: float | str = "auto",
        rank: Any = "auto",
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
        self.rank = rank
        self.degree = degree
        self.coef0 = coef0
        self.theta = theta
        self.max_memory_mb = max_memory_mb
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, Z: Any = None, groups: Any = None) -> Self:
        """Find the pairs of functions.

        Parameters
        ----------
        X : array or frame of shape (m, d_X)
            String and categorical columns count as their one-hot coding.
        y : array or frame of shape (m, d_Y) or (m,)
            The second block.
        Z : array or frame of shape (m, d_Z) or (m,), optional
            What to account for. Without it, this is kernel CCA.
        groups : array of shape (m,), optional
            A label for each row. Rows with one label are not taken for independent.

        Returns
        -------
        ConditionalKernelCCA
            This model, fitted.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> model.singular_values_.round(1)
        array([0.3])
        """
        parameters = self.get_params(deep=False)
        check_settings(parameters)
        if y is None:
            raise ValueError("The fit requires y to be passed, but the target y is None.")
        tables = read_blocks(X, y, Z, least_rows=2)
        groups = read_groups(groups, tables[0])
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        with serial_blas():
            prepared = prepare(tables, groups, parameters, rng)
        sides, z, count = prepared.sides, prepared.z, self.n_components
        tol = None if is_auto(self.tol) else float(self.tol)
        task = Task(sides, z, count, tol, self.max_memory_mb, rng, self.verbose)
        kept, tuned_on = prepared.kept, prepared.tuned_on
        rank: tuple[int, ...] | str = "full"
        if prepared.plan:
            solution, bases = validated.solve(task, prepared.plan)
            sides = [basis.block for basis in bases]
            # A block of zeros has no features, but `rank_` must be valid as `rank`.
            rank = tuple(max(basis.rank, 1) for basis in bases)
            kept = kept.with_bases(bases)
            tuned_on = tuned_on.with_bases(bases) if tuned_on else None
        else:
            solution = planner.solve(task, self.solver)
        solution = solution.finished(sides[0].points, count)

        validate_data(self, tables[0], skip_check_array=True)
        self._encoders, self._solution, self._n_features_out = prepared.encoders, solution, count
        z_gamma, z_epsilon = z.parameters
        self.gamma_ = (*(getattr(side.kernel, "gamma", None) for side in sides), z_gamma)
        self.epsilon_ = (sides[0].epsilon, sides[1].epsilon, z_epsilon)
        self._correlations = OnRequest(
            partial(partial_correlations, kept, self.epsilon_[:2], solution.values)
        )
        self.z_error_ = None
        if prepared.z_points is not None and tuned_on:
            with serial_blas():
                self.z_error_ = check_removal(
                    solution, sides, prepared.z_points, groups, tuned_on, rng
                )
        self.solver_, self.tol_, self.rank_ = solution.solver, float(solution.error), rank
        self.singular_values_ = solution.values
        f, g = solution.functions
        self.support_ = (f.support, g.support)
        self.dual_coef_ = (f.coefficients, g.coefficients)
        self.intercept_ = (f.intercept, g.intercept)
        return self

    @property
    def partial_correlations_(self) -> Array:
        """The cross-validated correlation of each pair's residuals on Z.

        It has no direction, since f and g each take the sign that makes them covary. It is
        computed when first read.

        Returns
        -------
        array of shape (n_components,)
            About zero without a link, and then negative as often as not.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> model.partial_correlations_.round(1)
        array([0.6])
        """
        check_is_fitted(self)
        return self._correlations()[0]

    @property
    def partial_correlation_errors_(self) -> Array:
        """The standard errors of `partial_correlations_`, which allow for the fit's `groups`.

        Returns
        -------
        array of shape (n_components,)
            A 95% interval reaches 1.96 of these to each side.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> model.partial_correlation_errors_.round(2)
        array([0.03])
        """
        check_is_fitted(self)
        return self._correlations()[1]

    def transform(self, X: Any, y: Any = None) -> Any:
        """Evaluate f, or f and g, on any rows. It needs no Z.

        Parameters
        ----------
        X : array or frame
            Rows with the columns that the fit had.
        y : array or frame, optional
            The same rows of the second block.

        Returns
        -------
        array of shape (rows, n_components), or a pair of them
            f(X), or with y the pair f(X), g(y).

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> f, g = model.transform(x[:5], y[:5])
        >>> f.shape, g.shape
        ((5, 1), (5, 1))
        """
        f, *g = self._variates(self._points(X, y, least_rows=1))
        # scikit-learn applies `set_output` to the first of a pair alone.
        return (f, self._as_output(g[0], y)) if g else f

    def fit_transform(self, X: Any, y: Any, Z: Any = None, groups: Any = None) -> Any:
        """Fit, and return f(X) alone, as a pipeline expects.

        Parameters
        ----------
        X, y, Z, groups
            As for `fit`.

        Returns
        -------
        array of shape (m, n_components)
            f(X).

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> ConditionalKernelCCA().fit_transform(x, y, z).shape
        (500, 2)
        """
        return self.fit(X, y, Z, groups).transform(X)

    def residuals(self, X: Any, y: Any, Z: Any = None) -> tuple[Any, Any]:
        """f and g less their regressions on Z, which come from the training rows.

        Parameters
        ----------
        X, y, Z : array or frame
            Rows with the columns that the fit had. Z is needed if the fit had one.

        Returns
        -------
        pair of arrays of shape (rows, n_components)
            The residuals of f and of g.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> f, g = model.residuals(x, y, z)
        >>> print(np.corrcoef(f.T, g.T)[0, 1].round(1))
        0.6
        """
        f, g = np.hsplit(self._split(X, y, Z, least_rows=1)[1], 2)
        return self._as_output(f, X), self._as_output(g, y)

    def score(self, X: Any, y: Any, Z: Any = None) -> float:
        """E Cov(f, g | Z) / √(Var f · Var g) on these rows, averaged over the components.

        Parameters
        ----------
        X, y, Z : array or frame
            Rows with the columns that the fit had. Z is needed if the fit had one.

        Returns
        -------
        float
            Within [−1, 1]: a residual's variance stands in for its variate's, if it is larger.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> round(model.score(x, y, z), 1)
        0.5
        """
        variates, residuals = self._split(X, y, Z, least_rows=2)
        # A constant variate can still show a deviation, from the rounding of its mean.
        varies = np.ptp(variates, axis=0) > 0
        spreads = np.maximum(variates.std(axis=0), residuals.std(axis=0)) * varies
        f, g = np.hsplit(residuals - residuals.mean(axis=0), 2)
        scale = spreads.reshape(2, -1).prod(axis=0)
        ratios = (f * g).mean(axis=0) / np.where(scale > 0, scale, np.inf)
        return float(np.clip(ratios, -1, 1).mean())

    def importances(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        """For X and for y, the share of each variate's variance that each column carries.

        It is half the mean squared change when that column is shuffled: Sobol's total index.
        It can exceed 1: slightly by the chance of the shuffles, and by more if columns correlate.

        Parameters
        ----------
        X, y : array or frame
            Rows with the columns that the fit had.

        Returns
        -------
        pair of DataFrames
            For X and for y, with a row for each column and a column for each component.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> padded = np.hstack([x, rng.normal(size=x.shape)])
        >>> model = ConditionalKernelCCA(n_components=1).fit(padded, y, z)
        >>> model.importances(padded, y)[0][0].round().tolist()
        [1.0, 0.0]
        """
        if y is None:
            raise ValueError("The importances need y.")
        parts = self._points(X, y, least_rows=2), self._solution.functions, self._encoders
        f, g = (
            pd.DataFrame(importances(function, points), index=encoder.names)
            for points, function, encoder in zip(*parts, strict=False)
        )
        return f, g

    def plot_residuals(self, X: Any, y: Any, Z: Any = None, **scatter: Any) -> Figure:
        """Draw each pair's `residuals` against each other.

        Parameters
        ----------
        X, y, Z : array or frame
            Rows with the columns that the fit had. Z is needed if the fit had one.
        **scatter
            Keywords for matplotlib's `scatter`, such as `c`.

        Returns
        -------
        matplotlib.figure.Figure
            It has a panel for each component.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> model.plot_residuals(x, y, z).axes[0].get_xlabel()
        'f(X) given Z'
        """
        f, g = np.hsplit(self._split(X, y, Z, least_rows=1)[1], 2)
        pairs = zip(self.singular_values_, self.partial_correlations_, strict=True)
        titles = [
            f"{number}: singular value {value:.2f}, partial correlation {correlation:.2f}"
            for number, (value, correlation) in enumerate(pairs, 1)
        ]
        return plot_pairs(f, g, titles, " given Z" if self._solution.on_z else "", **scatter)

    def plot_variates(
        self, X: Any, y: Any, component: int = 0, *, max_columns: int = 4, **scatter: Any
    ) -> Figure:
        """Draw one pair's f against the columns of X, and its g against those of y.

        Each dot is a row, and the black line or marks are the variate's means. Read f and g
        together: neither alone is the curve of y on X. For that, give y the linear kernel.
        An importance above 1 is shown as 1.

        Parameters
        ----------
        X, y : array or frame
            Rows with the columns that the fit had.
        component : int
            The pair, counted from 0.
        max_columns : int
            The most columns of each block to show. Those of greatest `importances` come first.
        **scatter
            Keywords for matplotlib's `scatter`, such as `c`.

        Returns
        -------
        matplotlib.figure.Figure
            It has a row of panels for f, and one for g.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> [panel.get_ylabel() for panel in model.plot_variates(x, y).axes]
        ['f(X)', 'g(Y)']
        """
        check_is_fitted(self)
        if y is None:
            raise ValueError("The plot of the variates needs y.")
        if not isinstance(component, Integral) or not 0 <= component < self._n_features_out:
            raise ValueError(
                f"component must be a whole number from 0 to {self._n_features_out - 1}; "
                f"got {component!r}."
            )
        if not is_count(max_columns):
            raise ValueError(f"max_columns must be a whole number from 1 up; got {max_columns!r}.")
        tables = read_blocks(X, y, least_rows=2)
        variates = []
        for i, (label, block) in enumerate([("f(X)", X), ("g(Y)", y)]):
            function, encoder = self._solution.functions[i], self._encoders[i]
            points = encoder.encode(tables[i])
            values = function(points)[:, component]
            shares = importances(function, points)[:, component]
            name = getattr(block, "name", None)
            variates.append(Variate(label, values, tables[i], encoder, shares, name))
        return plot_against_columns(variates, max_columns, **scatter)

    def hs_norm(self) -> float:
        """The Hilbert–Schmidt norm of the empirical NCCCO, over all its components.

        Returns
        -------
        float
            The root of the sum of all squared singular values, at the rank of the fit.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import ConditionalKernelCCA
        >>> rng = np.random.default_rng(0)
        >>> z, hidden, a, b = rng.normal(size=(4, 500, 1))
        >>> x, y = z + hidden + a / 2, z**2 + hidden + b / 2
        >>> model = ConditionalKernelCCA(n_components=1).fit(x, y, z)
        >>> bool(model.hs_norm() > model.singular_values_[0])
        True
        """
        check_is_fitted(self)
        return self._solution.hs_norm()

    def __getstate__(self) -> dict[str, Any]:
        return storage.pack(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(storage.unpack_model(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags

    def _points(self, *blocks: Any, least_rows: int) -> list[Array]:
        check_is_fitted(self)
        tables = read_blocks(*blocks, least_rows=least_rows)
        if len(tables) > len(self._encoders):
            raise ValueError("The fit had no Z, so the result cannot condition on Z.")
        return [encoder.encode(t) for encoder, t in zip(self._encoders, tables, strict=False)]

    def _variates(self, points: list[Array]) -> list[Array]:
        return [f(rows) for f, rows in zip(self._solution.functions, points, strict=False)]

    def _split(self, X: Any, y: Any, Z: Any, least_rows: int) -> tuple[Array, Array]:
        """f and g side by side, and the same less their regressions on Z."""
        if y is None:
            raise ValueError("The score and the residuals need y.")
        points = self._points(X, y, Z, least_rows=least_rows)
        if len(points) < len(self._encoders):
            raise ValueError(
                "The fit had Z, so the score and the residuals need Z too. In a search or a "
                "cross-validation, call sklearn.set_config(enable_metadata_routing=True) first."
            )
        # Stored a column at a time, tall arrays give their means and variances faster.
        variates = np.asfortranarray(np.hstack(self._variates(points)))
        if not self._solution.on_z:
            return variates, variates
        return variates, np.asfortranarray(variates - self._solution.on_z(points[2]))

    def _as_output(self, values: Array, block: Any) -> Any:
        return _wrap_data_with_container("transform", values, block, self)
