import numpy as np
import pytest
from sklearn.datasets import load_diabetes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def diabetes():
    data = load_diabetes(scaled=False).data
    data = data / data.std(axis=0)
    return data[:, 2:4], data[:, 4:], data[:, :2]


@pytest.fixture
def draw(rng):
    """Blocks in which both Z and a hidden factor link X and Y."""

    def blocks(m=150, columns=2, law=None):
        z, hidden, noise_x, noise_y = (law or rng.normal)(size=(4, m, columns))
        return z + hidden + noise_x / 2, np.sin(z) + np.abs(hidden) + noise_y / 2, z

    return blocks
