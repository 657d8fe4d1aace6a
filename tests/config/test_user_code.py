import numpy as np
import pytest
from helpers import THREE_SYMBOLS

from ckcca import ConfigError, run_study
from ckcca.config import load_study

SOURCE = """
import numpy as np
from ckcca import Scenario

class Normal(Scenario):
    def __init__(self, rho, declared=None):
        self.true, self.declared = (
            np.array([[1, r, 0.5], [r, 1, 0.5], [0.5, 0.5, 1]]) for r in (rho, declared or rho)
        )

    def covariance(self):
        return self.declared

    def sample(self, size, rng):
        return 7 + np.linalg.cholesky(self.true) @ rng.standard_normal((3, size))

class Unseeded(Normal):
    def sample(self, size, rng):
        return super().sample(size, np.random.default_rng())

class Misshapen(Normal):
    def covariance(self):
        return np.eye(4)

class Units(Normal):
    units = np.array([1, 1, 100])

    def covariance(self):
        return self.declared * np.outer(self.units, self.units)

    def sample(self, size, rng):
        return super().sample(size, rng) * self.units[:, None]

class Lopsided(Scenario):
    def covariance(self):
        return np.diag([1e16, 1, 1, 1])

    def sample(self, size, rng):
        a, b, y, z = rng.standard_normal((4, size))
        return np.column_stack([1e8 * a, b]), y, z

class Undeclared(Normal):
    regularity = {"r": 0.5}

def cutoff(values, epsilon):
    return (values >= epsilon) / np.maximum(values, epsilon)

def off_scale(values, epsilon):
    return values / (values**2 + epsilon)

def twice(values, epsilon):
    return (values + 2 * epsilon) / (values + epsilon) ** 2

def singular(values, epsilon):
    return 1 / values

def same_symbol(a, b):
    return a == b.T
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    grid = {"m": [1e3, 1e4, 1e5], "theta": 0.3, "replicates": 8}
    return lambda **scenario: run_study({"scenarios": {"it": scenario}, **grid})


def normal(name="Normal", **parameters):
    return {
        "family": "custom",
        "class": f"mine.py:{name}",
        "parameters": {"rho": 0.7, **parameters},
    }


def test_a_scenario_class_has_the_bias_of_its_closed_form(study):
    errors = study(**normal()).errors.query("quantity == 'hs'")
    kept = 1 / (1 + errors.epsilon)
    np.testing.assert_allclose(errors.bias, abs(kept * (0.7 - 0.25 * kept) - 0.45))
    assert (abs(errors.rms - errors.predicted) < 0.1 * errors.predicted + 3 * errors.se).all()


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (normal(declared=0.6), r"samples disagree with covariance\(\): entry \[0, 1\]"),
        (normal("Units", declared=0.6), "samples disagree"),
        ({"family": "custom", "class": "mine.py:Lopsided"}, "rescale its features"),
        (normal("Undeclared"), "must be a ckcca.Regularity"),
        (normal() | {"filter": "mine.py:off_scale"}, "near eigenvalue = epsilon"),
        (normal("Unseeded"), "randomness from the rng"),
        (normal("Misshapen"), "3×3"),
        (normal("Nromal"), "did you mean 'Normal'"),
        (normal(sigma=1), "unexpected keyword argument 'sigma'"),
        (normal() | {"filter": "mine.py:singular"}, "gives inf at the eigenvalue 0"),
    ],
)
def test_faulty_user_code_is_named(study, scenario, message):
    with pytest.raises(ConfigError, match=message):
        study(**scenario)


def test_a_users_filter_equals_the_shipped_one_that_it_restates(study):
    table = {"family": "table", "probabilities": THREE_SYMBOLS}
    own, shipped = (study(**table, filter=name) for name in ("mine.py:twice", "iterated_tikhonov"))
    np.testing.assert_allclose(own.errors.rms, shipped.errors.rms, rtol=1e-9, atol=1e-14)
    assert own.rates.limit[0] == shipped.rates.limit[0] == 0.5


def test_a_users_kernel_equals_the_shipped_one_that_it_restates(study):
    table = {"family": "table", "probabilities": THREE_SYMBOLS}
    own, shipped = (study(**table, kernel=name) for name in ("mine.py:same_symbol", "delta"))
    np.testing.assert_allclose(own.errors.predicted, shipped.errors.predicted, rtol=1e-9)


def test_a_filter_with_a_jump_is_no_mismatch_beside_an_eigenvalue(study):
    # At m = 1e5, ε = 0.3162 and an eigenvalue is 0.3171.
    tables = study(family="table", probabilities=THREE_SYMBOLS, filter="mine.py:cutoff", theta=0.1)
    assert "mismatch" not in set(tables.rates.verdict_printed)
    assert tables.schedules.s[0] == np.inf


def test_parameters_arrive_as_they_were_typed(tmp_path):
    (tmp_path / "any.py").write_text(
        SOURCE + "class Any(Normal):\n    def __init__(self, **_): super().__init__(0.1)"
    )
    (tmp_path / "c.yaml").write_text(
        "m: 10\nscenarios: {a: {family: custom, class: 'any.py:Any', "
        "parameters: {a: '007', b: 7, c: [1/4, 1e-3, .inf], d: true, e: text}}}"
    )
    typed = load_study(tmp_path / "c.yaml").scenarios["a"].experiment.family.parameters
    assert typed == {"a": "007", "b": 7, "c": [0.25, 0.001, np.inf], "d": True, "e": "text"}
