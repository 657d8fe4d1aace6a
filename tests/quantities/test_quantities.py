"""Each quantity's exact bias, by dense formulas on the cells of a table."""

import math

import numpy as np
import pytest
import reference
from helpers import SIGNS, TABLE, THREE_SYMBOLS, experiment

from ckcca import run_study
from ckcca.methods.estimate import OperatorEstimate
from ckcca.quantities import QUANTITIES
from ckcca.quantities.own import OwnQuantity
from ckcca.support.user_code import UserCode, UserCodeError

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

    def tilt(side):
        pairs = (np.linalg.svd(one)[side] for one in (ridged, exact))
        found, true = (vectors[0] if side else vectors[:, 0] for vectors in pairs)
        return [np.sqrt(1 - (found @ true) ** 2), 0]

    return {
        "hs": [np.linalg.norm(ridged - exact)],
        "subspace_x": tilt(2),
        "subspace_y": tilt(0),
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
    limits = [0.5 if n == 2 else limit for n, limit in enumerate([0.2, 0.5] * 9)]
    np.testing.assert_allclose(rates.limit, limits, atol=1e-3)
    np.testing.assert_allclose(rates.measured, rates.limit, atol=0.04)
    np.testing.assert_allclose(rates.predicted, rates.limit, atol=0.005)


def test_values_are_measured_one_by_one_and_spans_up_to_each_gap():
    def counts(name, **scenario):
        return [one.components for one in QUANTITIES[name].each(experiment(**scenario).target)]

    paired = {"family": "shift", "beta": 2, "points": 9, "components": 5}
    assert counts("singular_value", **paired) == [1, 2, 3, 4, 5]
    assert counts("subspace_x", **paired) == counts("function_y", **paired) == [2, 4]
    assert counts("singular_value", **TABLE) == [1, 2]
    assert counts("hs", **TABLE) == [None]


@pytest.mark.parametrize(
    ("scenario", "name", "orders"),
    [
        # On the circle, b = min((β − ½)/α, qualification), and g = 1/α or, for a span, half that.
        ({"beta": 2.5}, "hs", (0.5, 0.25)),
        ({"beta": 12.5}, "hs", (1, 0.25)),
        ({"beta": 12.5, "filter": "iterated_tikhonov"}, "hs", (2, 0.25)),
        ({"beta": 2.5}, "noise", (math.inf, 0.25)),
        ({"beta": 2.5}, "subspace_x", (math.inf, 0.125)),
        ({"beta": 2.5}, "operator", (math.nan, math.nan)),
    ],
)
def test_orders_on_the_circle(scenario, name, orders):
    target = experiment(family="shift", alpha=4, points=5, **scenario).target
    assert QUANTITIES[name].orders(target) == pytest.approx(orders, nan_ok=True)


@pytest.mark.parametrize(
    ("changes", "order"),
    [
        ({}, 1),
        ({"scale": 1e-12}, 1),
        ({"scale": 1e12}, 1),
        ({"filter": {"name": "iterated_tikhonov", "order": 8}}, 8),
        ({"regularity": {"r": 0.3}}, 0.3),
        ({"regularity": {"r": 0.3, "bias_order": 0.6}}, 0.6),
        ({"probabilities": np.ones((1, 1, 1))}, math.inf),
    ],
)
def test_a_tables_bias_order_is_the_filters_unless_the_law_states_less(changes, order):
    assert QUANTITIES["hs"].orders(experiment(**TABLE | changes).target) == (order, 0)


def test_in_finite_dimensions_only_a_users_quantity_has_unknown_orders():
    one = experiment(**TABLE, quantities=["operator", nuclear])
    built_in, own = (quantity.orders(one.target) for quantity in one.quantities)
    assert built_in == (1, 0)
    assert np.isnan(own).all()


def test_each_side_is_whitened_by_its_own_ridge():
    target = experiment(**TABLE).target
    for side, ridge, values in zip("xy", (0.1, 2), target.law.population.eigenvalues, strict=False):
        found, *_ = target.regularised((0.1, 2, 5)).functions(side, 2, target.law)
        lengths = np.linalg.svd(found, compute_uv=False)
        np.testing.assert_allclose(lengths**2, np.sort(values / (values + ridge))[::-1])


@pytest.mark.parametrize("value", [[1.0], "1", math.nan, None, 1j])
def test_a_users_quantity_must_be_one_finite_number(value):
    target = experiment(**TABLE).target
    own = OwnQuantity(code=UserCode("own", given=lambda estimate, truth: value))
    with pytest.raises(UserCodeError, match="own must return one finite number"):
        own.error(target.regularised(0.1), target)


def test_only_values_norms_and_functions_mean_the_same_for_other_kernels():
    free = [name for name, quantity in QUANTITIES.items() if not quantity.needs_kernels]
    assert free == ["singular_value", "hs_norm", "function_x", "function_y"]


def test_every_function_is_measured_up_to_the_last_gap():
    target = experiment(family="shift", beta=2, points=7, components=6).target
    ridged, values = target.regularised(0.1), target.law.population.eigenvalues[0]
    # The ridge only shrinks each wave, by √(λ/(λ+ε)).
    expected = np.linalg.norm(1 - np.sqrt(values / (values + 0.1)))
    assert QUANTITIES["function_x"].each(target)[-1].error(ridged, target) == pytest.approx(
        expected
    )


def test_a_constant_block_has_no_error():
    target = experiment(family="table", probabilities=np.ones((1, 3, 2))).target
    assert QUANTITIES["operator"].error(target.regularised(0.1), target) == 0


def test_a_bias_that_falls_faster_than_the_filters_residual_is_read_from_its_curve():
    """V's only value is σ, and that of V_ε is σ·λ/(λ+ε). Squared, their distance has order 2."""
    target = experiment(**SIGNS).target
    squared = OwnQuantity(code=UserCode("own", given=lambda a, b: np.sum((a - b) ** 2)))
    assert squared.bias_order(None, target) == 2
