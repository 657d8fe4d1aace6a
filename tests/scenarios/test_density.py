import numpy as np
import pytest
import untruncated
from helpers import law
from scipy import integrate

from ckcca import ConfigError, run_study
from ckcca.operators.filters import tikhonov

PRECISION = np.linalg.inv([[1, 0.7, 0.5], [0.7, 1, 0.5], [0.5, 0.5, 1]])


def normal(x, y, z):
    points = np.hstack([x, y, z])
    return 7 * np.exp(-np.sum(points @ PRECISION * points, axis=1) / 2)


def tilted(x, y):
    """Uniform margins, and rank one: σ is 0.9 times the deviations, each 1/√3, of two factors."""
    return 1 + 0.9 * (2 * x[:, 0] - 1) * (2 * y[:, 0] - 1)


def bumpy(x, y):
    return 1 + 0.8 * np.cos(np.pi * x[:, 0]) * np.cos(np.pi * x[:, 1]) * np.cos(np.pi * y[:, 0])


NORMAL = {
    "family": "density",
    "density": normal,
    "gamma": 0.5,
    "bounds": dict.fromkeys("xyz", (-10, 10)),
}
TILTED = {"family": "density", "density": tilted, "bounds": {"x": [0, 1], "y": [0, 1]}}


def test_a_normal_density_is_the_gaussian_family():
    own, exact = law(**NORMAL, m=1e15), law(family="gaussian", tolerance=1e-12)
    assert all(axis.even for axis in own.lattice)
    assert own.population.truth.singular_values[:3] == pytest.approx(
        [0.7**k - 0.5**k * 0.5**k for k in (1, 2, 3)], abs=1e-6
    )
    for epsilon in np.logspace(0, -7, 8):
        assert own.population.profile(epsilon, tikhonov) == pytest.approx(
            untruncated.profile(exact, epsilon), rel=0.02
        )


def test_a_density_that_does_not_vanish_gets_gauss_nodes():
    own = law(**TILTED)
    assert not any(axis.even for axis in own.lattice)
    assert own.population.truth.singular_values[:2] == pytest.approx([0.3, 0], abs=1e-12)


@pytest.mark.parametrize(("peak", "reach"), [(0.1, 8), (0, 60)])
@pytest.mark.slow
def test_a_peak_between_the_first_nodes_is_found(peak, reach):
    def pdf(x, y):
        narrow = np.exp(-((x - 1.5) ** 2 + (y - 1.5) ** 2) / 2 / 0.05**2) / 0.05**2
        return np.exp(-(x**2 - x * y + y**2) / 1.5) + peak * narrow

    keys = {"family": "density", "density": pdf, "bounds": dict.fromkeys("xy", (-reach, reach))}
    chosen, fine = (law(**keys, **more).population.truth for more in ({}, {"points": 700}))
    assert chosen.singular_values[0] == pytest.approx(fine.singular_values[0], abs=0.002)


def spiked(x, y):
    """A thousandth of its mass lies at (5, 5), where there is nothing else. So σ₁ is nearly 1."""
    bulk = np.exp(-(x**2 - 0.6 * x * y + y**2) / 1.82) / np.sqrt(0.91)
    return bulk + 1e-3 * np.exp(-((x - 5) ** 2 + (y - 5) ** 2) / 2e-4) / 1e-4


SPIKED = {"family": "density", "density": spiked, "bounds": dict.fromkeys("xy", (-7, 7))}


def test_a_peak_with_almost_no_mass_is_not_overlooked(monkeypatch):
    # With fewer cells to refine into, the search ends at once and must refuse.
    monkeypatch.setattr("ckcca.scenarios.lattice_choice.MAX_CELLS", 2**17)
    with pytest.raises(ConfigError, match="still uncertain by"):
        law(**SPIKED)
    given = law(**SPIKED, points=40)
    assert given.population.truth.singular_values[0] == pytest.approx(0.3, abs=0.01)
    assert not given.has_the_spectrum()


def test_a_users_kernel_whose_rank_is_lost_in_rounding_must_say_what_it_spans():
    def ripple(x, y):
        return 1 + 0.8 * np.cos(8 * np.pi * (x - y))

    def gaussian(a, b):
        return np.exp(-((a - b.T) ** 2))

    keys = TILTED | {"density": ripple, "kernel": gaussian}
    grid = np.linspace(0, 1, 40, endpoint=False)
    table = {"family": "table", "probabilities": ripple(grid, grid[:, None])[..., None]}
    table |= {"kernel": {"x": gaussian, "y": gaussian}, "points": {"x": grid, "y": grid}}
    for scenario in (keys, table):
        with pytest.raises(ConfigError, match="`universal: true`"):
            law(**scenario)
        found = law(**scenario, universal=True).population.truth.singular_values
        assert found[:3] == pytest.approx([0.4, 0.4, 0], abs=0.002)
    assert law(**table, universal=False).population.truth.singular_values[1] < 0.35


def test_a_block_may_have_several_axes():
    own = law(family="density", density=bumpy, bounds={"x": [[0, 1], [0, 1]], "y": [0, 1]})
    assert own.support[0].shape[1] == 2
    assert own.population.truth.singular_values[0] == pytest.approx(0.8 / np.sqrt(8))


@pytest.mark.slow
def test_a_rough_kernel_has_the_trace_of_its_integral():
    chosen = law(**TILTED, kernel="laplacian")
    # The centred kernel's trace is 1 − E k(X, X′).
    mean = integrate.dblquad(lambda a, b: np.exp(-(b - a)), 0, 1, 0, lambda b: b)[0] * 2
    assert chosen.population.eigenvalues[0].sum() == pytest.approx(1 - mean, rel=1e-3)


def test_a_users_kernel_equals_the_named_one():
    def gaussian(a, b):
        return np.exp(-((a - b.T) ** 2))

    named, own = law(**TILTED), law(**TILTED, kernel=gaussian, universal=True)
    assert own.spans_everything
    assert own.population.profile(1e-4, tikhonov) == pytest.approx(
        named.population.profile(1e-4, tikhonov)
    )
    # A linear kernel spans little, but this law's singular functions are linear.
    linear = law(**TILTED, kernel=lambda a, b: a @ b.T)
    assert linear.dimension == 1
    assert linear.population.truth.singular_values == pytest.approx([0.3])


@pytest.mark.slow
def test_a_claim_that_needs_r_waits_until_it_is_stated():
    scenarios = {"unknown": TILTED, "stated": TILTED | {"regularity": {"r": 0.2}}}
    claims = {"needs": {"exponent": "r*theta"}, "free": {"exponent": "theta/4"}}
    tables = run_study({"scenarios": scenarios, "claims": claims, "theta": 0.2, "quantities": "hs"})
    verdicts = tables.verdicts.set_index(["claim", "scenario"]).verdict
    assert set(tables.verdicts.query("scenario == 'unknown' and claim != 'free'").verdict) == {
        "no-claim"
    }
    assert verdicts["free", "unknown"] == verdicts["needs", "stated"] == "slack"
    assert set(tables.bounds.scenario) == {"stated"}
    errors = tables.errors
    assert errors.m.max() == 10**15
    assert (abs(errors.rms - errors.predicted) <= 0.1 * errors.predicted + 3 * errors.se).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"density": lambda x, y: x[:, 0] - 0.5}, r"not negative, but gives -0.\d+ at x = \["),
        ({"density": lambda x, y: x * y.T}, "one number for each row"),
        ({"density": lambda x, y: 0 * x}, "sums to 0"),
        ({"density": normal}, "normal fails.*missing 1 required"),
        ({"density": lambda x, y: 1.0 * (x > y), "tolerance": 1e-9}, "still uncertain by"),
        ({"bounds": {"x": [1, 0], "y": [0, 1]}}, "bounds.x: give .low, high."),
        ({"bounds": {"x": [0, 1]}}, "bounds.y: this key is required"),
        ({"bounds": {"x": [[0, 1]] * 9, "y": [0, 1]}}, "10 axes"),
        ({"points": {"x": 200_000, "y": 2}}, "points.x.0.: .*16384"),
        ({"points": 3000}, "9,000,000 cells; the limit"),
        ({"points": {"x": [4, 4], "y": 4}}, "points.x must be one count"),
        ({"kernel": "delta"}, "continuous function"),
        ({"kernel": lambda a, b: np.cos(a + b.T)}, "positive semi-definite"),
    ],
)
def test_a_bad_density_is_named(changes, message, monkeypatch):
    monkeypatch.setattr("ckcca.scenarios.lattice_choice.MAX_CELLS", 10_000)
    with pytest.raises(ConfigError, match=message):
        law(**TILTED | changes)
