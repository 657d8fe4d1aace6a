"""Each quantity's exact bias, by dense formulas on the cells of a table."""

import numpy as np
import pytest
import reference
from helpers import THREE_SYMBOLS, experiment

from ckcca import run_study
from ckcca.methods.estimate import OperatorEstimate
from ckcca.quantities import QUANTITIES

EPSILON = 0.1


def nuclear(estimate, truth):
    return np.linalg.norm(estimate - truth, "nuc")


def frobenius(estimate, truth):
    return np.linalg.norm(estimate - truth)


def dense_biases():
    table = np.ravel(THREE_SYMBOLS) / np.sum(THREE_SYMBOLS)
    hot = [
        np.eye(n)[index.ravel()] for n, index in zip((3, 3, 2), np.indices((3, 3, 2)), strict=True)
    ]
    x, y, z = (np.sqrt(table)[:, None] * (rows - table @ rows) for rows in hot)

    def solved(epsilon):
        for_x, for_y, for_z = (reference.matrix_power(f.T @ f, -0.5, epsilon) for f in (x, y, z))
        operator = for_y @ y.T @ (x - z @ for_z @ for_z @ z.T @ x) @ for_x
        left, values, right = np.linalg.svd(operator)
        return operator, values, x @ for_x @ right[:2].T, y @ for_y @ left[:, :2]

    (ridged, values, f, g), (exact, true_values, true_f, true_g) = solved(EPSILON), solved(1e-11)

    def apart(found, true):
        each = np.minimum(*(np.sum((found + sign * true) ** 2, axis=0) for sign in (1, -1)))
        return np.sqrt(np.cumsum(each))

    return {
        "operator": [np.linalg.norm(ridged - exact, 2)],
        "singular_value": np.abs(values - true_values)[:2],
        "hs_norm": [np.linalg.norm(exact) - np.linalg.norm(ridged)],
        "function_x": apart(f, true_f),
        "function_y": apart(g, true_g),
        "nuclear": [np.linalg.norm(ridged - exact, "nuc")],
    }


@pytest.mark.parametrize(("name", "expected"), dense_biases().items())
def test_the_bias_is_that_of_the_dense_formulas_and_the_error_tends_to_it(name, expected):
    scenario = {"family": "table", "probabilities": THREE_SYMBOLS, "m": 1e15, "theta": 1 / 15}
    quantity = nuclear if name == "nuclear" else name
    errors = run_study({"scenarios": {"it": scenario}, "quantities": quantity}).errors
    assert set(errors.quantity) == {name}
    for column in ("bias", "predicted", "rms"):
        np.testing.assert_allclose(errors[column], expected, atol=1e-5)


@pytest.mark.parametrize(
    "scenario", [{"family": "gaussian"}, {"family": "cells", "tolerance": 0.05}]
)
def test_what_a_truncated_basis_leaves_out_still_counts(scenario):
    one = experiment(**scenario, m=100, quantities=["hs", frobenius])
    target, (hs, own) = one.target, one.quantities
    assert target.truth.outside > 0.01
    ridged = target.regularised(0.01)
    assert own.error(ridged, target) == pytest.approx(hs.error(ridged, target))
    nothing = OperatorEstimate(0 * ridged.operator)
    values = target.truth.singular_values
    assert QUANTITIES["operator"].error(nothing, target) == pytest.approx(values[0])
    assert QUANTITIES["hs_norm"].error(nothing, target) == pytest.approx(np.linalg.norm(values))


def test_in_finite_dimensions_every_built_in_quantity_has_a_limit_that_it_reaches():
    scenario = {"family": "table", "probabilities": THREE_SYMBOLS, "components": 1}
    config = {"scenarios": {"it": scenario}, "quantities": list(QUANTITIES), "theta": [0.2, 0.7]}
    rates = run_study(config, replicates=60).rates
    assert list(rates.limit) == [0.5 if n == 2 else limit for n, limit in enumerate([0.2, 0.5] * 9)]
    np.testing.assert_allclose(rates.measured, rates.limit, atol=0.04)
    np.testing.assert_allclose(rates.predicted, rates.limit, atol=0.005)
