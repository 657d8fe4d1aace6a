"""A statement that holds is only as well tried as its cases are varied."""

import numpy as np
import pytest

from ckcca.audit import cases


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_ridges_are_spread_evenly_over_four_decades(rng):
    powers = np.log10([cases.random_ridge(rng) for _ in range(2000)])
    np.testing.assert_allclose(np.quantile(powers, [0, 0.5, 1]), [-4, -2, 0], atol=0.1)


def test_sample_sizes_run_from_a_hundred_to_1e8(rng, monkeypatch):
    monkeypatch.setattr(cases, "sample_of", lambda law, size, rng: size)
    powers = np.log10([cases.random_sample(None, rng) for _ in range(2000)])
    np.testing.assert_allclose([powers.min(), powers.max()], [2, 8], atol=0.02)


def test_random_laws_have_small_and_large_kernels_that_span_everything(rng):
    laws = [cases.random_law(rng) for _ in range(100)]
    assert {size for law in laws for size in law.probabilities.shape} == {2, 3, 4, 5}
    assert all(law.spans_everything for law in laws)
    kappas = [law.kappas[0] ** 2 for law in laws]
    assert 0.01 < min(kappas) < 0.02
    assert 8 < max(kappas) < 10


def test_tied_laws_repeat_their_top_value_and_have_more_below(rng):
    truths = [cases.tied_law(rng).population.truth for _ in range(20)]
    assert {tuple(truth.gaps(9)) for truth in truths} == {(2, 3, 4), (3, 4)}


def test_random_features_may_outnumber_the_rows(rng):
    shapes = [rows.shape for _ in range(200) for rows in cases.random_features(rng)]
    assert tuple(map(set, zip(*shapes, strict=True))) == (set(range(3, 13)), set(range(1, 7)))
    # Each is a shared normal plus its own.
    features = np.hstack(cases.random_features(rng, rows=5000))
    np.testing.assert_allclose(np.cov(features.T), 1 + np.eye(features.shape[1]), atol=0.15)


def test_two_signs():
    law = cases.table_law(**cases.two_signs([[3, 1], [1, 3]]))
    exact = law.population.covariances()
    np.testing.assert_allclose(np.abs([exact.xx, exact.yy, exact.yx]).ravel(), [1, 1, 0.5])
    assert exact.zz.size == 0


def test_covariances_without_z():
    x = np.array([[1.0], [3.0]])
    sample = cases.covariances_of(x, 2 * x)
    assert (sample.yx.item(), sample.zz.size) == (2, 0)
    assert cases.decades(2, 4) == (100, 1000, 10000)


def test_random_laws_have_each_kind_of_kernel(rng, monkeypatch):
    monkeypatch.setattr(cases, "table_law", lambda table, kernel, scale: kernel)
    assert {cases.random_law(rng) for _ in range(30)} == {"delta", "rbf", "laplacian"}
