import tracemalloc

import numpy as np
import pytest
import reference
from helpers import law
from scipy import stats

from ckcca import ConditionalKernelCCA
from ckcca.operators.nccco import Nccco
from ckcca.scenarios.counts import CountSampler


def singular_values(covariances, epsilon):
    return np.linalg.svd(Nccco(covariances).operator(epsilon), compute_uv=False)[:6]


def pearson_statistics(drawn_from, judged_by, size, repeats=300):
    sampler, rng = CountSampler(drawn_from), np.random.default_rng(0)
    counts = np.zeros((repeats, len(drawn_from)), dtype=np.int64)
    for row in counts:
        sampler.add(row, size, rng)
    assert (counts.sum(axis=1) == size).all()
    expected = size * judged_by
    return np.sum((counts - expected) ** 2 / expected, axis=1)


# One size for each route: single draws, Poisson with a top-up, and numpy's multinomial.
@pytest.mark.parametrize("size", [900, 40_000, 10**9, 10**15, 10**17])
def test_counts_are_multinomial(size):
    p = np.random.default_rng(1).dirichlet(np.full(1000, 30))
    assert stats.kstest(pearson_statistics(p, p, size), stats.chi2(999).cdf).pvalue > 1e-3
    skewed = p * (1 + 8 / np.sqrt(size) * np.sign(np.arange(1000) - 499.5))
    wrong = pearson_statistics(skewed / skewed.sum(), p, size)
    assert stats.kstest(wrong, stats.chi2(999).cdf).pvalue < 1e-6


def test_a_cell_below_rounding_gets_its_share():
    sampler = CountSampler(np.array([0.3, 0.7, 3e-17]))
    counts, rng = np.zeros(3, dtype=np.int64), np.random.default_rng(0)
    for _ in range(2000):
        sampler.add(counts, 10**15, rng)
    assert counts[2] == pytest.approx(60, abs=4 * np.sqrt(60))


def test_lattice_stream_equals_the_gram_formulas_on_the_same_rows():
    lattice = law(family="cells", jitters=2, points=8)
    covariances = next(lattice.stream([200], np.random.default_rng(0)))
    sampler, counts = CountSampler(lattice.probabilities.ravel()), np.zeros(512, dtype=np.int64)
    sampler.add(counts, 200, np.random.default_rng(0))
    rows = np.unravel_index(np.repeat(np.arange(512), counts), (8, 8, 8))
    k = np.arange(1, 4)
    grams = [6 * np.cos(np.pi / 4 * (x[:, None] - x)[..., None] * k) @ k**-4.0 for x in rows]
    dense = reference.gram_singular_values(*grams, 0.01)
    np.testing.assert_allclose(singular_values(covariances, 0.01), dense[:6], atol=1e-9)


@pytest.mark.parametrize("scenario", [{"family": "shift", "beta": 2.5}, {"family": "cells"}])
def test_streamed_circle_equals_the_closed_form_kernel(scenario):
    circle = law(**scenario, m=400, tolerance=1e-6)
    covariances = next(circle.stream([400], np.random.default_rng(0)))
    grams = [reference.bernoulli_gram(x, 3) for x in circle.draw(400, np.random.default_rng(0))]
    dense = reference.gram_singular_values(*grams, 400**-0.3)
    np.testing.assert_allclose(singular_values(covariances, 400**-0.3), dense[:6], atol=1e-6)


def test_the_estimator_gives_the_studys_singular_values():
    circle = law(family="shift", beta=2.5, m=300, tolerance=1e-6)
    covariances = next(circle.stream([300], np.random.default_rng(0)))

    def kernel(a, b):
        return reference.bernoulli_gram(np.append(a, b), 3)[: len(a), len(a) :]

    model = ConditionalKernelCCA(n_components=6, kernel=kernel, epsilon=0.1, standardize=False)
    model.fit(*circle.draw(300, np.random.default_rng(0))[:, :, None])
    np.testing.assert_allclose(model.singular_values_, singular_values(covariances, 0.1), atol=1e-6)


# Ten jitters carry points several times round the circle.
@pytest.mark.parametrize(
    "scenario",
    [
        {"family": "shift", "beta": 1.5},
        {"family": "cells", "jitters": 10, "tolerance": 0.01, "alpha": 2.5},
    ],
)
def test_fourier_sums_equal_dense_features_entry_by_entry(scenario):
    circle = law(**scenario)
    fast = next(circle.stream([3000], np.random.default_rng(0)))
    features = circle.sample_features(3000, np.random.default_rng(0))
    dense = type(fast).split(np.cov(features.T, ddof=0), circle.dimension, circle.dimension)
    for found, expected in zip(fast, dense, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_streamed_gaussian_equals_the_rbf_gram_formulas():
    gaussian = law(family="gaussian", gamma=0.8, tolerance=1e-9)
    covariances = next(gaussian.stream([300], np.random.default_rng(0)))
    draws = gaussian.draw(300, np.random.default_rng(0))
    grams = [np.exp(-0.8 * (x[:, None] - x) ** 2) for x in draws]
    dense = reference.gram_singular_values(*grams, 0.01)
    np.testing.assert_allclose(singular_values(covariances, 0.01), dense[:6], atol=1e-8)


def test_memory_is_flat_in_m():
    circle, peaks = law(family="shift", beta=2.5), []
    next(circle.stream([10], np.random.default_rng(0)))
    for size in (600_000, 2_400_000):
        tracemalloc.start()
        next(circle.stream([size], np.random.default_rng(0)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]
