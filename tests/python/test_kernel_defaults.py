"""What RBF networks and the kernel discriminant choose for themselves, and what they keep."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from ncfast import KernelFisherDiscriminant, RBFClassifier, RBFRegressor

CLASSIFIERS = [RBFClassifier, KernelFisherDiscriminant]
MODELS = [RBFRegressor, *CLASSIFIERS]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def hills(rng, rows, noise=0.3):
    X = rng.normal(size=(rows, 4))
    return X, np.cos(1.5 * X[:, 0]) + X[:, 1] + noise * rng.normal(size=rows)


def rows_for(kind, rng, rows):
    X, y = hills(rng, rows)
    return X, y if kind is RBFRegressor else y > np.median(y)


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize(
    ("kind", "named", "rows"),
    [
        *[(kind, {}, rows) for kind in MODELS for rows in (200, 3200)],
        (RBFRegressor, {"alpha": 0.1}, 200),
        (RBFRegressor, {"width": 2.0}, 200),
        (RBFRegressor, {"centers": "all"}, 100),
        (RBFRegressor, {"centers": "ols"}, 100),
        (RBFRegressor, {"centers": "em", "n_centers": 20}, 200),
        (RBFRegressor, {"n_centers": 8, "fine_tune": True, "max_iter": 5, "tol": 0}, 200),
        (KernelFisherDiscriminant, {"shrinkage": 0.01}, 200),
    ],
)
def test_settled_parameters_repeat_the_fit_without_trials(rng, kind, named, rows):
    X, y = rows_for(kind, rng, rows)
    model = pickle.loads(pickle.dumps(kind(**named).fit(X, y)))
    again = kind(**model.settled_params_).fit(X, y)
    assert model.feature_importances_[:2].sum() > 0.9
    assert named.items() <= model.settled_params_.items()
    assert not hasattr(again, "validation_loss_")
    assert_array_equal(answers(again, X), answers(model, X))


@pytest.mark.parametrize("kind", MODELS)
def test_settled_parameters_repeat_a_fit_to_few_rows(rng, kind):
    X, y = rows_for(kind, rng, 45)
    model = kind(random_state=0).fit(X, y)
    assert_allclose(
        answers(kind(**model.settled_params_).fit(X, y), X), answers(model, X), atol=1e-5
    )


def test_widths_from_a_sample_carry_over_to_levels_that_it_lacks(rng):
    X, y = hills(rng, 40_000)
    X[:, 3] = np.where(np.arange(len(X)) < 240, np.arange(len(X)) % 40 + 1, 0)
    settings = {"width_mode": "per_input", "categorical_features": [3], "random_state": 0}
    assert RBFRegressor(40, **settings).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("kind", MODELS)
def test_the_unit_of_the_weights_changes_nothing(rng, kind):
    X, y = rows_for(kind, rng, 200)
    weights = rng.uniform(0.2, 3, len(X))
    light, heavy = (kind(random_state=0).fit(X, y, unit * weights) for unit in (1e-3, 7e3))
    assert_allclose(answers(light, X), answers(heavy, X), atol=1e-5)
    if kind is not KernelFisherDiscriminant:
        assert heavy.alpha_ == pytest.approx(7e6 * light.alpha_, rel=1e-4)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("rows", [6, 30, 200])
def test_no_centre_is_a_training_row(rng, kind, rows):
    X, y = rows_for(kind, rng, rows)
    X[0] += 3
    model = kind(random_state=0).fit(X, y, np.r_[1, 1e4, np.ones(rows - 2)])
    centers = model.landmarks_ if kind is KernelFisherDiscriminant else model.centers_
    assert cdist(centers, X).min() > 0.02


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_probabilities_follow_the_weights(rng, kind):
    X = rng.normal(size=(6000, 3))
    y = rng.random(6000) < expit(X[:, 0] - 2.5)
    weights = np.where(y, 3.0, 1.0)
    chances = kind(random_state=0).fit(X[:2000], y[:2000], weights[:2000]).predict_proba(X)[:, 1]
    assert np.abs(chances - expit(X[:, 0] - 2.5 + np.log(3))).mean() < 0.05


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_noise_gets_the_base_rate(rng, kind):
    X, y = rng.normal(size=(3000, 15)), rng.random(3000) < 0.15
    chances = kind(random_state=0).fit(X[:400], y[:400]).predict_proba(X[400:])
    assert log_loss(y[400:], chances) < 1.03 * log_loss(y[400:], np.full(2600, y[:400].mean()))


def test_given_priors_shift_the_calibrated_odds(rng):
    X, y = hills(rng, 200)
    settings = {"width": 2.0, "shrinkage": 0.01, "n_landmarks": 30, "random_state": 0}
    own, equal = (
        KernelFisherDiscriminant(priors=priors, **settings).fit(X, y > 1)
        for priors in (None, [1, 1])
    )
    odds = np.mean(y > 1) / np.mean(y <= 1)
    assert_allclose(own.decision_function(X) - equal.decision_function(X), np.log(odds), atol=1e-4)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_class_of_a_few_rows_is_seen(rng, kind):
    X, y = rng.normal(size=(6000, 6)), np.zeros(6000, bool)
    y[:7] = y[-60:] = True
    X[y, 2:] -= 2.5
    model = kind(random_state=0).fit(X[:3500], y[:3500])
    assert roc_auc_score(y[3500:], model.decision_function(X[3500:])) > 0.95


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_near_copies_do_not_make_noise_look_learnable(rng, kind):
    X = rng.normal(size=(80, 4)).repeat(4, axis=0) + 0.005 * rng.normal(size=(320, 4))
    model = kind(random_state=0).fit(X, (np.arange(80) % 2).repeat(4))
    assert np.abs(model.predict_proba(rng.normal(size=(500, 4))) - 0.5).mean() < 0.15
    assert model.validation_loss_ > 0.6


@pytest.mark.parametrize("centers", ["auto", "all"])
def test_near_copies_do_not_narrow_the_units(rng, centers):
    X, y = hills(rng, 80, noise=0.5)
    X = X.repeat(4, axis=0) + 0.005 * rng.normal(size=(320, 4))
    model = RBFRegressor(centers=centers, random_state=0).fit(X, y.repeat(4))
    assert model.score(*hills(rng, 500, noise=0)) > 0.8


def test_a_wild_target_is_left_out_unless_asked_for(rng):
    X, y = hills(rng, 300)
    y[5] = 400
    new = hills(rng, 500, noise=0)
    assert RBFRegressor(random_state=0).fit(X, y).score(*new) > 0.95
    assert RBFRegressor(ignore_wild_targets=False, random_state=0).fit(X, y).score(*new) < 0.5


def test_exact_interpolation_does_not_swing_between_close_points(rng):
    x, grid = rng.uniform(0, 5, (80, 1)), np.linspace(0.2, 4.8, 1000)[:, None]
    y = np.cos(x[:, 0]) + 0.02 * rng.normal(size=80)
    model = RBFRegressor(centers="all", alpha=0).fit(x, y)
    assert_allclose(model.predict(x), y, atol=1e-5)
    assert root_mean_squared_error(np.cos(grid), model.predict(grid)) < 0.05


def test_intervals_cover(rng):
    X, y = hills(rng, 3000)
    low, high = RBFRegressor(random_state=0).fit(X[:700], y[:700]).predict_interval(X[700:]).T
    assert 0.86 < np.mean((low <= y[700:]) & (y[700:] <= high)) < 0.94
