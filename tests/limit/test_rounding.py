"""The level of rounding, below which an error says nothing."""

import numpy as np
import pytest

from ckcca.config import load_study
from ckcca.study.limit.bench import Bench
from ckcca.study.limit.rounding import floors_and_rounding


@pytest.mark.parametrize("seed", range(3))
def test_every_singular_value_has_the_same_level_whatever_the_basis(seed):
    table = np.random.default_rng(seed).gamma(1, size=(6, 5, 2))
    scenarios = {"it": {"family": "table", "probabilities": table}}
    study = load_study({"scenarios": scenarios}, quantities="singular_value", theta=0.1)
    experiment = study.scenarios["it"].experiment
    _, levels = floors_and_rounding(Bench(experiment, experiment.law))
    of_values = [series.quantity.name == "singular_value" for series in experiment.series]
    assert levels[of_values] == pytest.approx([1e-14] * 4, rel=1e-3, abs=0)
