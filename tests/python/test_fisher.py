"""Fisher's linear and kernel discriminants."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ncfast import FisherDiscriminant, KernelFisherDiscriminant
from reference import linear as twin


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def classes_of_one_shape(rng, rows, features, classes):
    y = rng.permutation(rows) ** 2 % 101 % classes
    X = rng.normal(size=(classes, features))[y] + rng.normal(size=(rows, features))
    return X @ (np.eye(features) + 0.5) * rng.uniform(0.1, 10, features) + 30, y


def assert_equal_up_to_sign(actual, expected, tolerance=1e-6):
    assert_allclose(actual * np.sign((actual * expected).sum(axis=0)), expected, atol=tolerance)


@pytest.mark.parametrize(("features", "classes"), [(5, 2), (19, 4), (2, 6)])
@pytest.mark.parametrize("given_priors", [False, True])
def test_matches_scikit_learn(rng, features, classes, given_priors):
    X, y = classes_of_one_shape(rng, 400, features, classes)
    priors = rng.dirichlet(np.ones(classes)) if given_priors else None
    model = FisherDiscriminant(priors=priors).fit(X, y)
    peer = LinearDiscriminantAnalysis(priors=priors).fit(X, y)
    for name in ("coef_", "intercept_", "means_", "priors_", "xbar_", "explained_variance_ratio_"):
        assert_allclose(getattr(model, name), getattr(peer, name), 1e-5, 1e-7, err_msg=name)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-6)
    assert_equal_up_to_sign(model.transform(X), peer.transform(X))
    assert_allclose((X - model.xbar_) @ model.scalings_, model.transform(X), atol=1e-9)


@pytest.mark.parametrize("standardize", [True, False])
def test_shrinkage_matches_the_twin(rng, standardize):
    def shrink(S):
        return 0.7 * S + 0.3 * (np.diag(np.diag(S)) if standardize else np.trace(S) / 7 * np.eye(7))

    X, y = classes_of_one_shape(rng, 100, 7, 4)
    model = FisherDiscriminant(2, shrinkage=0.3, standardize=standardize).fit(X, y)
    assert_equal_up_to_sign(model.scalings_, twin.fisher(X, y, shrink)[:, :2])
    assert_allclose(model.covariance_, np.cov((X - model.means_[y]).T, ddof=0))


def test_partial_fit_equals_one_fit_whatever_the_order(rng):
    X, y = classes_of_one_shape(rng, 300, 6, 3)
    weights, stream = rng.uniform(1, 3, 300), FisherDiscriminant()
    for rows in np.split(np.argsort(y), [1, 2, 50, 220]):
        stream.partial_fit(X[rows], y[rows], range(3), weights[rows])
        assert stream.predict(X).max() <= y[rows].max()
    whole = FisherDiscriminant().fit(X, y, weights)
    assert_allclose(stream.decision_function(X), whole.decision_function(X), atol=1e-8)
    assert_allclose(stream.transform(X), whole.transform(X), atol=1e-8)


def test_weights_that_sum_to_one_change_nothing(rng):
    X, y = classes_of_one_shape(rng, 100, 4, 3)
    weighted = FisherDiscriminant().fit(X, y, np.full(100, 0.01))
    assert_allclose(weighted.coef_, FisherDiscriminant().fit(X, y).coef_)


@pytest.mark.parametrize("shrinkage", ["auto", None, 0.5])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_singular_scatter_still_separates_the_classes(rng, shrinkage, dtype):
    y = np.arange(20) % 3
    no_scatter, wide = rng.normal(size=(3, 4))[y], rng.normal(size=(20, 200))
    one_telling_column = np.column_stack([y, rng.normal(size=20)])
    for X in (no_scatter, wide, one_telling_column):
        assert FisherDiscriminant(shrinkage=shrinkage, dtype=dtype).fit(X, y).score(X, y) == 1


def test_automatic_shrinkage_helps_with_few_rows(rng):
    y = np.arange(1060) % 2
    X = rng.normal(size=(1060, 50)) + 0.6 * y[:, None]
    auto, none = (FisherDiscriminant(shrinkage=it).fit(X[:60], y[:60]) for it in ("auto", None))
    assert auto.score(X[60:], y[60:]) > max(0.93, none.score(X[60:], y[60:]) + 0.05)


def test_repeated_and_constant_columns_change_nothing(rng):
    X, y = classes_of_one_shape(rng, 200, 3, 3)
    padded = np.column_stack([X, X[:, 0] - X[:, 1], np.full(200, 0.1)])
    expected = FisherDiscriminant().fit(X, y).predict_proba(X)
    assert_allclose(FisherDiscriminant().fit(padded, y).predict_proba(padded), expected, atol=1e-5)


def test_tight_classes_far_apart_keep_their_covariance(rng):
    noise, y = rng.normal(size=(500, 2)), np.arange(500) % 2
    far, near = (FisherDiscriminant().fit(noise + gap * y[:, None], y) for gap in (1e9, 0))
    assert_allclose(far.covariance_, near.covariance_, atol=1e-6)


def test_bad_options_and_impossible_sizes_are_refused(rng):
    X, y = classes_of_one_shape(rng, 50, 4, 3)
    for settings, message in [
        ({"n_components": 3}, "n_components is 3"),
        ({"priors": [0.5, 0.5]}, "2 values, but there are 3 classes"),
        ({"priors": [0, 0, 0]}, "priors must be positive"),
        ({"shrinkage": 2}, "shrinkage must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            FisherDiscriminant(**settings).fit(X, y)
    with pytest.raises(ValueError, match="reduce the features"):
        FisherDiscriminant().fit(sparse.eye(10**6, format="csr"), np.arange(10**6) % 2)


@pytest.mark.parametrize("settings", [{}, {"shrinkage": 0.3, "standardize": False}])
def test_few_wide_rows_give_the_fit_that_the_whole_covariance_does(rng, settings):
    X, y = classes_of_one_shape(rng, 45, 1010, 3)
    X[:, 7], weights = 2.5, np.full(40, 13)
    wide = FisherDiscriminant(**settings).fit(X[:40], y[:40], weights)
    whole = FisherDiscriminant(**settings).fit(X[:40].repeat(13, 0), y[:40].repeat(13))
    stream = FisherDiscriminant(**settings)
    for part in np.split(np.arange(40), 2):
        stream.partial_fit(X[part], y[part], [0, 1, 2], weights[part])
    stored = pickle.dumps(wide)
    assert len(stored) < len(pickle.dumps(whole)) / 10
    for model in (pickle.loads(stored), stream):
        assert model.shrinkage_ == pytest.approx(whole.shrinkage_)
        assert_allclose(model.covariance_, whole.covariance_, atol=1e-7)
        assert_allclose(model.decision_function(X), whole.decision_function(X), 1e-5, 1e-5)
        assert_allclose(model.transform(X), whole.transform(X), 1e-5, 1e-5)


@pytest.mark.parametrize("rows", [100, 50_000])
def test_a_sentinel_is_clipped_but_a_heavy_tail_is_not(rng, rows):
    X = rng.standard_t(4, size=(rows, 3))
    y = X[:, 0] > 0
    assert_allclose(
        FisherDiscriminant().fit(X, y).coef_, FisherDiscriminant(encoding="linear").fit(X, y).coef_
    )
    spoilt = X.copy()
    spoilt[17, 0] = -9999
    model = FisherDiscriminant().fit(spoilt, y)
    assert model.score(X, y) > 0.9
    assert model.coef_[0, 0] > 1


KERNELS = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "inverse_multiquadric": lambda r: 1 / np.sqrt(1 + r**2),
}


def rings(rng, rows):
    y, angle = np.arange(rows) % 3, rng.uniform(0, 2 * np.pi, rows)
    radius = 1 + y + rng.normal(scale=0.1, size=rows)
    return np.column_stack([radius * np.cos(angle), 100 * radius * np.sin(angle) + 1e4]), y


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n_landmarks", [25, 90])
def test_kernel_discriminant_matches_the_twin(rng, kernel, n_landmarks):
    X, y = classes_of_one_shape(rng, 90, 5, 3)
    settings = {"width": 0.8, "shrinkage": 0.01, "n_landmarks": n_landmarks, "random_state": 0}
    model = KernelFisherDiscriminant(kernel=kernel, landmarks="random", **settings).fit(X, y)
    assert model.n_landmarks_ == n_landmarks
    assert cdist(model.landmarks_, X).min(axis=1).max() < 1e-12

    def k(rows):
        return KERNELS[kernel](cdist(rows, model.landmarks_, "seuclidean", V=X.var(axis=0)) / 0.8)

    directions = twin.fisher(k(X), y, lambda S: 0.99 * S + 0.01 * k(model.landmarks_))
    assert_equal_up_to_sign(model.transform(X), (k(X) - k(X).mean(axis=0)) @ directions, 1e-5)
    assert_allclose(k(X) @ model.dual_coef_.T + model.intercept_, model.decision_function(X))


@pytest.mark.parametrize(("rows", "n_landmarks"), [(150, "auto"), (20_000, 60)])
def test_rings_are_told_apart_with_no_tuning(rng, rows, n_landmarks):
    model = KernelFisherDiscriminant(n_landmarks=n_landmarks, random_state=0).fit(*rings(rng, rows))
    assert model.score(*rings(rng, 1000)) > 0.98


def test_kernel_discriminant_survives_no_scatter_and_no_shrinkage(rng):
    y = np.arange(20) % 3
    for X in (rng.normal(size=(3, 4))[y], rng.normal(size=(20, 200))):
        for shrinkage in ("auto", 0):
            model = KernelFisherDiscriminant(shrinkage=shrinkage, landmarks="random")
            assert model.fit(X, y).score(X, y) == 1


def test_an_exact_fit_to_many_rows_is_refused(rng):
    with pytest.raises(ValueError, match="lower n_landmarks"):
        KernelFisherDiscriminant(n_landmarks=10**6).fit(*rings(rng, 200_000))
