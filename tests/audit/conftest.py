import re
from functools import cache

import numpy as np
import pytest

from ckcca.audit import assumption, covariances, gram, lemmas, perturbation


@cache
def _found(experiment):
    return experiment(np.random.default_rng(7))


@pytest.fixture
def found():
    """An experiment's result at full size, computed once."""
    return _found


@pytest.fixture
def planted(monkeypatch):
    """An experiment's row on a few cases, with `fault` applied to what one function returns."""

    def run(experiment, owner, name, fault):
        original = getattr(owner, name)
        with monkeypatch.context() as patch:
            for module in (assumption, covariances, gram, lemmas, perturbation):
                patch.setattr(module, "CASES", 20)
            patch.setattr(lemmas, "RANDOM_LAWS", 1)
            patch.setattr(owner, name, lambda *args, **keys: fault(original(*args, **keys)))
            return experiment(np.random.default_rng(7)).row()

    return run


@pytest.fixture
def figure():
    """The number that follows some words in a text."""

    def read(text, words):
        number = r" \$?(?=\d)(?:(?!10\^)([\d.]*\d))?(?: \\times )?(?:10\^\{(-?\d+)\})?"
        mantissa, power = re.search(re.escape(words) + number, text).groups()
        return float(mantissa or 1) * 10.0 ** int(power or 0)

    return read
