"""Costs size the jobs. They are rough, so only their growth and their order of size are held."""

import tracemalloc

import pytest
from helpers import sample_of

from ckcca.methods import METHODS
from ckcca.methods.own import OwnMethod
from ckcca.support.user_code import UserCode

OWN = OwnMethod(UserCode("own", given=lambda sample: None))
READER = OwnMethod(UserCode("reader", given=lambda sample, rows: None))
ON_MOMENTS = [METHODS["schedule"], METHODS["adaptive"], METHODS["oracle"], OWN]
ON_ROWS = [METHODS["estimator"], READER]


@pytest.mark.parametrize("method", ON_MOMENTS, ids=lambda method: method.name)
def test_work_on_moments_is_cubic_in_the_dimension_and_free_of_m(method):
    assert 0 < method.seconds(10**15, 1) < method.seconds(10**15, 100) < 0.1
    assert method.seconds(10, 10**6) > 3600
    assert method.seconds(10**15, 100) == method.seconds(10, 100)
    assert method.seconds(10, 2 * 10**6) / method.seconds(10, 10**6) == pytest.approx(8, rel=0.01)
    assert method.megabytes(10**6, 100) == method.megabytes(0, 100) < 100


@pytest.mark.parametrize("method", ON_ROWS, ids=lambda method: method.name)
def test_work_on_rows_is_linear_in_m(method):
    assert 0 < method.seconds(10, 10) < 1 < method.seconds(10**6, 100) < 60
    assert method.seconds(2 * 10**9, 10) / method.seconds(10**9, 10) == pytest.approx(2, rel=0.01)
    assert method.megabytes(2 * 10**6, 10) == pytest.approx(2 * method.megabytes(10**6, 10))
    # At least a million rows of three floats, and well within a node.
    assert 24 < method.megabytes(10**6, 10) < 4000


def test_a_users_method_has_room_for_every_rows_features():
    features = 3 * 100 * 8
    assert features < READER.megabytes(10**6, 100) < 3 * features
    assert OWN.seconds(10, 100) > METHODS["schedule"].seconds(10, 100)


def test_the_memory_of_a_search_covers_its_ladder_of_estimates():
    sample, method = sample_of(10**9, family="shift", beta=2, points=41), METHODS["adaptive"]
    tracemalloc.start()
    method.prepared(None, 1)(sample, None)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    assert peak / 3 < method.megabytes(0, 40) < 3 * peak
