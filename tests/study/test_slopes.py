import numpy as np
import pytest
from scipy import stats

from ckcca.study.slopes import Bootstrap, fit_window, geometric_slope

SIZES = 10.0 ** np.arange(3, 16)


def coverage(replicates, freedom, truth=0.2, claimed=0.2):
    """Of a power law whose noise is a random walk in m, as nested samples make it."""
    rng, sizes, hits = np.random.default_rng(0), SIZES[-5:], 0
    bootstrap = Bootstrap(replicates, seed=1)
    for _ in range(600):
        steps = rng.standard_normal((replicates, freedom, 5)) * np.sqrt(np.diff(sizes, prepend=0))
        errors = np.linalg.norm(steps.cumsum(axis=2), axis=1) * sizes ** -(0.5 + truth)
        slope = bootstrap.slope(sizes, errors)
        hits += slope.ci_low <= claimed <= slope.ci_high
    return hits / 600


@pytest.mark.parametrize(("replicates", "freedom"), [(20, 1), (20, 30), (5, 4), (100, 2)])
def test_intervals_cover_95_percent_of_the_time(replicates, freedom):
    assert 0.92 <= coverage(replicates, freedom) <= 0.98


def test_intervals_miss_a_wrong_exponent():
    assert coverage(20, 30, claimed=0.22) < 0.05


def test_the_window_is_the_last_four_resolved_decades():
    assert list(SIZES[fit_window(SIZES, SIZES < 1e13)]) == [1e8, 1e9, 1e10, 1e11, 1e12]
    assert list(fit_window(SIZES[::4], np.ones(4))) == [1, 2, 3]
    assert not len(fit_window(SIZES, SIZES < 1e5))


def test_the_window_keeps_a_first_size_that_rounding_has_moved():
    sizes = np.array([0.9e3, 0.9999e3, 1e4, 1e5, 1e6, 1e7])
    assert list(fit_window(sizes, np.ones(6))) == [1, 2, 3, 4, 5]
    assert list(fit_window(sizes, sizes < 2e4)) == [0, 1, 2]


def test_the_slope_is_that_of_least_squares_on_the_root_mean_square():
    errors = np.random.default_rng(0).random((5, len(SIZES))) * SIZES**-0.2
    line = stats.linregress(np.log(SIZES), np.log(np.mean(errors**2, axis=0)) / 2)
    assert Bootstrap(5, 1).slope(SIZES, errors).measured == pytest.approx(-line.slope)


def test_both_intervals_are_students_where_replicates_differ_a_little():
    each = np.array([0.2, 0.2001, 0.2003, 0.2007])
    errors = SIZES ** -each[:, None]
    expected = np.array(stats.ttest_1samp(each, 0).confidence_interval(0.95))
    assert geometric_slope(SIZES, errors) == pytest.approx((each.mean(), *expected))
    measured, *interval = Bootstrap(4, 1).slope(SIZES, errors)
    assert np.subtract(interval, measured) == pytest.approx(expected - each.mean(), rel=0.06)


@pytest.mark.filterwarnings("error")
def test_an_empty_window_has_no_slope():
    for slope in (geometric_slope, Bootstrap(3, 1).slope):
        assert np.isnan(slope(SIZES[:0], np.ones((3, 0)))).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("zeros", [1, 13])
def test_an_error_of_zero_has_no_slope(zeros):
    errors = np.ones((3, 1)) * (np.arange(13) >= zeros)
    assert np.isnan(Bootstrap(3, 1).slope(SIZES, errors)).all()
