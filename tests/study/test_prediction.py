import math

import numpy as np
import pytest
from helpers import SIGNS, THREE_SYMBOLS, experiment
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ckcca import run_study
from ckcca.operators.filters import tikhonov
from ckcca.quantities import QUANTITIES
from ckcca.study import prediction
from ckcca.study.outcome import Outcome


def predict(one):
    return prediction.predict(one, replicates=2)


def unridged(sample):
    return sample.moments.yx


def test_the_curve_of_two_signs_has_its_closed_form():
    found = predict(experiment(**SIGNS, m=[1e4, 1e8], theta=[0.25, 0.5], quantities="hs"))
    sizes = np.array([1e4, 1e8])
    kept = 1 / (1 + sizes ** -np.array([[0.25], [0.5]]))
    bias, noise = (1 - kept) / 2, kept * np.sqrt(0.75 / sizes)
    np.testing.assert_allclose(found.bias, np.vstack([bias, 0 * bias]))
    np.testing.assert_allclose(found.predicted, np.vstack([np.hypot(bias, noise), noise]))
    np.testing.assert_allclose(found.freedom, 1)
    assert found.orders.tolist() == [[1, 0], [1, 0], [math.inf, 0], [math.inf, 0]]
    assert not found.rungs.size


def test_the_best_epsilon_of_two_signs_is_3_over_m():
    """(ε²/4 + ¾/m)/(1+ε)² is least there. Beyond the ladder's foot, no ε is named."""
    found = predict(experiment(**SIGNS, m=1e8, methods=["oracle", unridged]))
    sizes = np.array([30, 1e3, 1e5, 1e12])
    epsilons, errors = found.balanced(sizes)
    np.testing.assert_allclose(epsilons, [0.1, 3e-3, 3e-5, np.nan], rtol=0.35)
    assert not predict(experiment(**SIGNS, m=10, methods=["schedule", unridged])).rungs.size
    np.testing.assert_allclose(errors[:3], np.sqrt(0.75 / (sizes[:3] + 3)), rtol=5e-3)
    assert np.isnan(found.predicted).all()


def test_the_best_epsilon_is_sought_between_the_rungs():
    """With bias ε and variance 1/ε², the error is least at ε = m^-¼, where it is √2·ε."""
    rungs, sizes = 10 ** -np.arange(0, 4, 0.25), np.array([1, 2e3, 5e6, 3e14])
    found = predict(experiment(**SIGNS, m=10, methods="oracle"))
    epsilons, errors = found._replace(
        rungs=rungs, rung_bias=rungs, rung_variance=rungs**-2
    ).balanced(sizes)
    np.testing.assert_allclose(epsilons, sizes**-0.25, rtol=0.02)
    np.testing.assert_allclose(errors, np.sqrt(2) * sizes**-0.25, rtol=1e-3)


def test_noise_on_the_circle_is_near_the_effective_dimension_over_root_m():
    shift = experiment(family="shift", beta=2.5, points=45, m=1e12, theta=0.25)
    dimension = shift.law.population.kept(1e-3, tikhonov)[0].sum()
    assert predict(shift).predicted[1, 0] == pytest.approx(dimension / 1e6, rel=0.1)


@pytest.mark.parametrize(
    ("table", "order"),
    [
        ({"probabilities": THREE_SYMBOLS}, 1),
        ({"probabilities": THREE_SYMBOLS, "filter": "iterated_tikhonov"}, 2),
        ({"probabilities": np.ones((2, 3, 2))}, math.inf),
    ],
)
def test_a_tables_bias_order_comes_from_its_exact_curve(table, order):
    assert predict(experiment(family="table", m=100, **table)).hs_orders[0] == order


@pytest.mark.parametrize(
    "scenario",
    [
        {"family": "shift", "beta": 2.5, "tolerance": 0.02},
        {"family": "cells", "jitters": 2, "tolerance": 0.02},
        {"family": "gaussian"},
        {"family": "cells", "points": 24, "m": [1e5, 1e10]},
        {"family": "cells", "points": 12, "m": [1e5, 1e10], "theta_z": 0.05},
        {"family": "gaussian", "points": 40, "m": [1e6, 1e12], "quantities": list(QUANTITIES)},
        {
            "family": "shift",
            "beta": 3,
            "points": 9,
            "theta": 0.6,
            "m": 1e9,
            "quantities": list(QUANTITIES),
        },
    ],
)
@pytest.mark.slow
def test_errors_lie_on_their_predicted_curves(scenario):
    tables = run_study(
        {"scenarios": {"one": {"m": 1e5, **scenario}}, "theta": [0.1, 0.3], "replicates": 10}
    )
    errors = tables.errors
    assert (abs(errors.rms - errors.predicted) <= 0.1 * errors.predicted + 3 * errors.se).all()


@pytest.mark.slow
def test_a_lattice_agrees_with_its_continuous_twin_and_not_with_another_law():
    shift = {"family": "shift", "beta": 2.5}
    scenarios = {"lattice": shift | {"points": 45}, "circle": shift, "other": shift | {"beta": 2}}
    tables = run_study({"scenarios": scenarios, "m": [1e4, 1e5], "theta": 0.2, "replicates": 10})
    assert list(tables.schedules.lattice_twin.fillna("")) == ["", "lattice", ""]
    lattice, circle, other = (
        rows.reset_index() for _, rows in tables.errors.groupby("scenario", sort=False)
    )
    assert (abs(lattice.rms - circle.rms) < 4 * np.hypot(lattice.se, circle.se)).all()
    assert (abs(lattice.rms - other.rms) > 4 * np.hypot(lattice.se, other.se)).any()


def awkward_table(seed):
    """Rare symbols, shared or not; empty cells; copies; constant blocks; odd kernels."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 5, 3)
    table = rng.dirichlet(np.full(shape.prod(), rng.choice([0.05, 1]))).reshape(shape)
    if rng.random() < 0.3:
        table = table * np.eye(*shape[:2])[:, :, None] + 1e-300 * (np.indices(shape).sum(0) == 0)
    for _ in range(rng.integers(3)):
        table = np.pad(table / table.sum(), [(0, int(grow)) for grow in rng.random(3) < 0.7])
        table[-1, -1, -1] += 10 ** rng.uniform(-16, -2)
    kernel = str(rng.choice(["delta", "delta", "linear", "rbf", "polynomial"]))
    return {"probabilities": table, "kernel": kernel, "scale": 10 ** rng.uniform(-3, 3)}


def mismatches(seed):
    grid = {"m": [2, 30, 1e3, 1e5, 1e7, 1e9, 1e12, 1e15], "theta": [0.05, 0.3, 0.6, 1]}
    outcome = Outcome.of(experiment(family="table", **awkward_table(seed), **grid), 2 + seed % 19)
    return [
        row for row in outcome.rate_rows() if row["verdict_corrected"] in ("mismatch", "violated")
    ]


@settings(max_examples=25)
@given(st.integers(0, 2**32))
@example(568)
@example(815)
@pytest.mark.slow
def test_a_right_estimate_is_never_a_mismatch(seed):
    assert not mismatches(seed)
