"""Constraints on covariances, the search among them, and the guards against collapse."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from sklearn.metrics import adjusted_rand_score

from ncfast import GaussianMixture, GaussianMixtureClassifier, plot

LETTERS = "EII VII EEI VEI EVI VVI EEE VEE EVE VVE EEV VEV EVV VVV".split()  # noqa: SIM905


def covariances_of(letters, parameters):
    """Two 3 x 3 matrices, from (2, 6) free numbers: a log volume, two log shapes and a rotation."""
    volumes, shapes, turns = (
        {"V": part, "E": part[[0, 0]], "I": 0 * part}[letter]
        for letter, part in zip(letters, np.split(parameters, [1, 3], axis=1), strict=True)
    )
    variances = np.exp(volumes + np.c_[shapes, -shapes.sum(axis=1)])
    axes = Rotation.from_rotvec(turns).as_matrix()
    return axes * variances[:, None] @ axes.transpose(0, 2, 1)


TRUTH = np.array([[0, 1.6, 0, 0.3, 0.5, 0.2], [1.2, 0.7, 0.3, -0.2, 0.1, 0.9]])


def two_clusters(letters, rows):
    y = (np.arange(rows) % 3 == 0).astype(int)
    roots = np.linalg.cholesky(covariances_of(letters, TRUTH))
    noise = np.random.default_rng(0).normal(size=(rows, 3))
    return np.einsum("nij,nj->ni", roots[y], noise) + 40 * y[:, None], y


@pytest.mark.parametrize("letters", LETTERS)
def test_constrained_covariances_are_the_likeliest_that_an_optimiser_finds(letters):
    X, y = two_clusters("VVV", 300)
    scatters = np.array([np.cov(X[y == k].T, ddof=0) for k in (0, 1)])

    def cost(parameters):
        covariances = covariances_of(letters, parameters.reshape(2, 6))
        traces = np.trace(np.linalg.solve(covariances, scatters), axis1=1, axis2=2)
        return np.bincount(y) @ (np.linalg.slogdet(covariances)[1] + traces) / len(y)

    expected = covariances_of(letters, minimize(cost, TRUTH.ravel()).x.reshape(2, 6))
    model = GaussianMixture(2, covariance_type=letters, random_state=0).fit(X)
    assert_allclose(model.covariances_[np.argsort(-model.weights_)], expected, atol=3e-3)
    free = sum(n * {"I": 0, "E": 1, "V": 2}[it] for n, it in zip((1, 2, 3), letters, strict=True))
    assert model.bic(X) == pytest.approx((7 + free) * np.log(300) - 600 * model.score(X))


@pytest.mark.parametrize("letters", LETTERS)
def test_the_search_finds_the_true_constraints_and_size(letters):
    X, _ = two_clusters(letters, 2400)
    model = GaussianMixture(range(1, 4), n_init=1, random_state=0).fit(X)
    assert (model.covariance_type_, model.n_components_) == (letters, 2)
    assert model.covariances_.shape == (2, 3, 3)
    assert pickle.loads(pickle.dumps(model)).bic(X) == pytest.approx(model.bic_path_[2])


@pytest.mark.parametrize("letters", ["VEI", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV"])
def test_the_likelihood_never_falls_under_constraints(letters):
    X, y = two_clusters("VVV", 400)
    X -= 39 * y[:, None]
    X[::7, 1] = np.nan
    model = GaussianMixture(3, covariance_type=letters, reg_covar=0, random_state=0).fit(X)
    assert np.diff([*model.lower_bounds_, model.score(X)]).min() > -1e-9


def test_one_size_keeps_full_covariances_unless_a_search_is_asked_for():
    X, y = two_clusters("EEI", 600)
    assert GaussianMixture(2).fit(X).covariance_type_ == "full"
    assert GaussianMixture(2, covariance_type="auto").fit(X).covariance_type_ == "EEI"
    assert GaussianMixtureClassifier(range(1, 4)).fit(X, y).n_components_.tolist() == [1, 1]


def spoilt(kind, rng):
    X = rng.normal(size=(400, 3))
    if kind == "rounded":
        return np.round(X / 0.7) * 0.7
    if kind == "flag":
        return np.c_[X, rng.random(400) < 0.5]
    if kind == "collinear":
        return np.c_[X, X.sum(axis=1)]
    return rng.normal(size=(120, 25))


@pytest.mark.parametrize("covariance_type", [None, "full"])
@pytest.mark.parametrize("kind", ["rounded", "flag", "collinear", "wide"])
def test_one_gaussian_stays_one_component(kind, covariance_type):
    for seed in range(2):
        X = spoilt(kind, np.random.default_rng(seed))
        model = GaussianMixture(range(1, 7), covariance_type=covariance_type, random_state=seed)
        assert model.fit(X).n_components_ == 1


def test_no_component_is_narrower_than_the_rounding():
    X = np.round(np.random.default_rng(0).normal(size=(500, 2)))
    model = GaussianMixture(6, random_state=0).fit(X)
    assert np.linalg.cholesky(model.covariances_)[:, [0, 1], [0, 1]].min() ** 2 > 0.99 / 12


@pytest.mark.parametrize("kind", ["raw", "whitened"])
def test_clusters_that_scaling_hides_are_found(kind):
    rng = np.random.default_rng(0)
    y, X = np.arange(600) % 2, rng.normal(size=(600, 15 if kind == "raw" else 3))
    X[:, -1] += 9 * y
    if kind == "whitened":
        X += 60 * rng.normal(size=(600, 1))
    scores = [
        adjusted_rand_score(y, GaussianMixture(2, random_state=seed).fit_predict(X))
        for seed in range(5)
    ]
    assert np.median(scores) > 0.99


def test_the_bic_plot_shows_the_path_and_the_choice():
    model = GaussianMixture(range(1, 5), random_state=0).fit(two_clusters("EEI", 300)[0])
    ax = plot.bic(model, ax=Figure().subplots())
    assert dict(zip(*ax.lines[0].get_data(), strict=True)) == model.bic_path_
    assert_allclose(ax.collections[0].get_offsets(), [[2, model.bic_path_[2]]])
