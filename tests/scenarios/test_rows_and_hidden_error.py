"""The rows of a user's law, and the error of a lattice that single refinements do not show."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import sample_of
from numpy.testing import assert_allclose

from ckcca.scenarios import lattice_choice
from ckcca.scenarios.quadrature import Axis

LAW = """
import numpy as np
from ckcca import Scenario

DEVIATIONS = 10.0 ** np.arange(6)

class Law(Scenario):
    def covariance(self):
        return np.diag(DEVIATIONS**2)

    def sample(self, size, rng):
        return np.hsplit(rng.standard_normal((size, 6)) * DEVIATIONS, [2, 5])
"""


def test_the_rows_of_a_users_law_are_its_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "law.py").write_text(LAW)
    rows = sample_of(400, **{"family": "custom", "class": "law.py:Law"}).draw.rows(
        np.random.default_rng(0)
    )
    for block, deviations in zip(
        (rows.x, rows.y, rows.z), ([1, 10], [1e2, 1e3, 1e4], [1e5]), strict=True
    ):
        assert_allclose(block.std(axis=0), deviations, rtol=0.15)


@pytest.mark.parametrize(("in_values", "in_mass"), [(0.6, 0), (0.6, 0.12), (0.06, 1.2)])
def test_an_error_that_falls_like_one_over_the_points_is_found_whole(
    monkeypatch, in_values, in_mass
):
    def solve(lattice):
        values = np.array([0.5, 0.2 + in_values / lattice[0].points])
        return SimpleNamespace(leading_values=lambda: values)

    def quadrature(density, lattice):
        return SimpleNamespace(
            mean_density=lambda: 7 * (1 - in_mass / 12 * (lattice[0].points == 12))
        )

    monkeypatch.setattr(lattice_choice, "Quadrature", quadrature)
    lattice = tuple(Axis(block, 0, 1, 12) for block in "xyz")
    found = lattice_choice._hidden_error(None, lattice, solve)
    assert found == pytest.approx(max(in_values, in_mass) / 12)
