from pathlib import Path

import numpy as np
from scipy import stats

from ckcca import Scenario

RHO = float((Path(__file__).parent / "rho.txt").read_text())
MATRIX = RHO + (1 - RHO) * np.eye(3)


class Normal(Scenario):
    def covariance(self):
        return MATRIX

    def sample(self, size, rng):
        return np.linalg.cholesky(MATRIX) @ rng.standard_normal((3, size))


def pdf(x, y):
    return 2 + x * y


def cauchy(a, b):
    return 1 / (1 + (a - b.T) ** 2)


def quadratic(eigenvalues, epsilon):
    return eigenvalues / (eigenvalues**2 + epsilon**2)


def shrunk(sample):
    return 0.99 * sample.estimate(sample.size**-0.5).operator


def largest(estimate, truth):
    return abs(estimate - truth).max()


def apart(rng, m):
    return tuple(rng.standard_normal((3, m)))


def pearson(x, y, z):
    return stats.pearsonr(np.ravel(x), np.ravel(y))
