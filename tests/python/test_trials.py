"""Defaults that are chosen on held-out rows, and what those rows tell of a model."""

import pickle
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

import ncfast
from ncfast import MLPClassifier, MLPRegressor, plot

REGRESSORS = {
    "MLP": MLPRegressor,
    "Committee": lambda **given: ncfast.CommitteeRegressor(n_estimators=2, **given),
    "Boosting": lambda **given: ncfast.BoostingRegressor(n_estimators=4, **given),
    "Experts": ncfast.MixtureOfExpertsRegressor,
}
CLASSIFIERS = {
    "MLP": MLPClassifier,
    "Committee": lambda **given: ncfast.CommitteeClassifier(n_estimators=2, **given),
    "Boosting": lambda **given: ncfast.BoostingClassifier(n_estimators=4, **given),
    "Experts": ncfast.MixtureOfExpertsClassifier,
}


def each(models):
    return pytest.mark.parametrize("make", models.values(), ids=models)


def noisy_line(rows, seed=0):
    """Columns 0 and 1 set the mean, and column 2 the noise, from 0.2 to 2."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 5)).astype(np.float32)
    noise = 0.2 * 10 ** ((X[:, 2] + 1) / 2)
    return X, 3 * X[:, 0] + 1.5 * X[:, 1] + noise * rng.normal(size=rows), noise


def rare_labels(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 20)).astype(np.float32)
    chances = 1 / (1 + np.exp(2 - X[:, 0]))
    return X, rng.random(rows) < chances, chances


@pytest.fixture(scope="module")
def network():
    X, y, _ = noisy_line(3000)
    return MLPRegressor(random_state=0).fit(pd.DataFrame(X, columns=list("abcde")), y)


def fresh_frame():
    X, y, noise = noisy_line(6000, seed=1)
    return pd.DataFrame(X, columns=list("abcde")), y, noise


@each(CLASSIFIERS)
def test_probabilities_beat_the_base_rate_on_noisy_labels(make):
    X, y, _ = rare_labels(7000)
    chances = make(random_state=0).fit(X[:1500], y[:1500]).predict_proba(X[1500:])
    assert log_loss(y[1500:], chances) < 1.01 * log_loss(y[1500:], np.full(5500, y[:1500].mean()))
    if make is not CLASSIFIERS["Boosting"]:  # A vote has a temperature, but no bias.
        assert chances[:, 1].mean() == pytest.approx(y.mean(), abs=0.03)


@each(REGRESSORS)
def test_pure_noise_is_not_learnt(make):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3400, 10)).astype(np.float32), rng.normal(size=3400)
    assert make(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > -0.05


@pytest.mark.parametrize("task", ["classes", "targets"])
@pytest.mark.parametrize("family", REGRESSORS)
def test_settled_parameters_repeat_the_fit_without_trials(family, task):
    X, y, _ = noisy_line(700)
    y = y > 0 if task == "classes" else y
    model = (CLASSIFIERS if task == "classes" else REGRESSORS)[family]().fit(X, y)
    again = type(model)(**model.settled_params_).fit(X, y)
    method = "predict_proba" if task == "classes" else "predict"
    assert_array_equal(getattr(again, method)(X), getattr(model, method)(X))
    assert hasattr(model, "validation_loss_") and not hasattr(again, "validation_loss_")


@pytest.mark.parametrize("rows", [10, 35])
def test_so_do_those_of_a_table_too_small_for_trials(rows):
    X, y, _ = noisy_line(rows)
    model = MLPRegressor().fit(X, y)
    assert not hasattr(model, "validation_loss_")
    assert_array_equal(MLPRegressor(**model.settled_params_).fit(X, y).predict(X), model.predict(X))


@pytest.mark.parametrize("make", [MLPRegressor, ncfast.MixtureOfExpertsRegressor])
@pytest.mark.parametrize("factor", [1e-3, 3000])
def test_the_unit_of_the_weights_changes_only_alpha(make, factor):
    X, y, _ = noisy_line(600)
    weights = np.random.default_rng(0).uniform(0.5, 2, 600)
    plain, scaled = (make(random_state=0).fit(X, y, unit * weights) for unit in (1, factor))
    assert_allclose(scaled.predict(X), plain.predict(X), atol=1e-4)
    assert scaled.alpha_ == pytest.approx(factor * plain.alpha_, rel=1e-4)


@each(REGRESSORS)
def test_a_constant_target_is_predicted(make):
    X, _, _ = noisy_line(200)
    assert_allclose(make(random_state=0).fit(X, np.full(200, 7.0)).predict(X), 7, rtol=1e-5)


@pytest.mark.parametrize("encoding", ["auto", "binned"])
def test_a_noisy_trend_is_extrapolated(encoding):
    X = np.random.default_rng(0).normal(size=(2000, 4)).astype(np.float32)
    y = 3 * X[:, 0] + np.random.default_rng(1).normal(0, 3, 2000)
    model = MLPRegressor(encoding=encoding, random_state=0).fit(X, y)
    assert_allclose(model.predict([[9, 0, 0, 0], [-9, 0, 0, 0]]), [27, -27], rtol=0.35)


def test_copies_of_a_row_are_held_out_together():
    rng = np.random.default_rng(0)
    specimens, y = rng.normal(size=(80, 6)), rng.normal(size=80)
    X = specimens.repeat(6, axis=0) + rng.normal(0, 0.01, (480, 6))
    model = MLPRegressor(random_state=0, dtype="float32").fit(X, y.repeat(6))
    assert model.validation_loss_ > 0.8 * y.var()


@pytest.mark.parametrize("wild", [1e9, 1e30])
@pytest.mark.parametrize("row", [0, 5])  # The check for divergence probes only one of them.
def test_hubers_loss_resists_a_target_of_any_size(wild, row):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.where(np.arange(300) == row, wild, X[:, 0])
    model = MLPRegressor(8, loss="huber", solver="adam", alpha=1e-4, random_state=0).fit(X, y)
    assert np.median(abs(model.predict(X) - X[:, 0])) < 0.05


def test_a_wild_target_spoils_neither_the_choice_nor_the_fit():
    X, y, _ = noisy_line(4000)
    y[3] = 1e6
    assert MLPRegressor(random_state=0).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.72


@pytest.mark.parametrize(
    "named", [{"alpha": 1e-4}, {"solver": "lbfgs"}, {"max_iter": 300}, {"dropout": 0}]
)
def test_naming_one_option_leaves_the_others_automatic(named):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3300, 8)).astype(np.float32)
    y = X[:, 0] + rng.normal(size=3300)
    model = MLPRegressor(random_state=0, **named).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.33
    assert {name: model.settled_params_[name] for name in named} == named


def test_the_users_validation_set_takes_the_place_of_the_folds():
    X, y, _ = noisy_line(1500)
    model = MLPRegressor(random_state=0).fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:])
    assert "on 900 rows" in model.summary()


def test_the_held_out_loss_foretells_that_of_new_rows(network):
    X, y, _ = fresh_frame()
    assert network.validation_loss_ == pytest.approx(
        np.mean((network.predict(X) - y) ** 2), rel=0.25
    )


def test_importances_follow_the_explained_variance(network):
    assert_allclose(network.feature_importances_, [0.8, 0.2, 0, 0, 0], atol=0.07)
    assert "Importances: a" in network.summary()


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_and_follow_the_noise(network, coverage):
    X, y, noise = fresh_frame()
    low, high = network.predict_interval(X, coverage).T
    inside = (low <= y) & (y <= high)
    assert inside.mean() == pytest.approx(coverage, abs=0.05)
    assert_allclose(
        [inside[third].mean() for third in np.split(np.argsort(noise), 3)], coverage, atol=0.09
    )
    assert np.corrcoef(high - low, noise)[0, 1] > 0.9


def test_what_the_trials_showed_is_saved(network, tmp_path):
    X, _, _ = fresh_frame()
    network.save(tmp_path / "model")
    for copy in ncfast.load(tmp_path / "model"), pickle.loads(pickle.dumps(network)):
        assert_array_equal(copy.predict_interval(X), network.predict_interval(X))
        assert copy.summary() == network.summary()
        assert copy.settled_params_ == network.settled_params_


def test_calibrate_gives_intervals_to_a_fit_that_made_no_trials():
    X, y, _ = noisy_line(8000)
    Y = np.c_[y, 100 * X[:, 3] + np.random.default_rng(5).normal(0, 10, 8000)]
    model = ncfast.SingleLayerRegressor(random_state=0).fit(X[:500], Y[:500])
    with pytest.raises(ValueError, match="calibrate"):
        model.predict_interval(X)
    ends = model.calibrate(X[500:3000], Y[500:3000]).predict_interval(X[3000:], 0.8)
    assert ends.shape == (5000, 2, 2)
    assert np.ptp(ends[:, 1], axis=1).mean() == pytest.approx(20 * norm.ppf(0.9), rel=0.1)
    with pytest.raises(ValueError, match="at least 199 held-out errors"):
        model.calibrate(X[500:600], Y[500:600]).predict_interval(X, 0.99)


def test_more_training_forgets_the_held_out_errors(network):
    X, y, _ = fresh_frame()
    model = pickle.loads(pickle.dumps(network)).partial_fit(X, y)
    assert not hasattr(model, "validation_loss_")
    with pytest.raises(ValueError, match="calibrate"):
        model.predict_interval(X)


@pytest.mark.parametrize("level", [0.1, 0.9])
def test_the_quantile_loss_finds_the_true_quantile(level):
    X, y, noise = noisy_line(5000)
    model = MLPRegressor(loss="quantile", quantile=level, random_state=0).fit(X[:3000], y[:3000])
    truth = 3 * X[:, 0] + 1.5 * X[:, 1] + noise * norm.ppf(level)
    assert np.abs(model.predict(X) - truth).mean() < 0.25
    assert np.mean(y[3000:] < model.predict(X[3000:])) == pytest.approx(level, abs=0.04)


def test_probabilities_are_those_under_the_weights():
    X, y, chances = rare_labels(5000)
    model = MLPClassifier(random_state=0).fit(X[:3000], y[:3000], np.where(y[:3000], 5, 1))
    assert np.abs(model.predict_proba(X)[:, 1] - 5 * chances / (1 + 4 * chances)).mean() < 0.07


def test_only_a_limit_that_cuts_a_fit_short_warns():
    X, y, _ = noisy_line(200)
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        cut = MLPRegressor(solver="lbfgs", max_iter=2).fit(X, y)
    assert [it.filename for it in caught] == [__file__] and not cut.converged_
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert MLPRegressor(max_iter=2).fit(X, y).stop_reason_ == "schedule"
        ncfast.CommitteeRegressor(MLPRegressor(solver="lbfgs", max_iter=2), n_estimators=2).fit(
            X, y
        )


def test_the_plots_draw_the_figures(network):
    X, y, _ = fresh_frame()
    bars = plot.importances(network, top=2)
    assert [it.get_text() for it in bars.get_yticklabels()] == ["b", "a"]
    claimed, observed = plot.calibration(network, X, y).lines[0].get_data()
    assert_allclose(observed, claimed, atol=0.06)
    X, labels, _ = rare_labels(6000)
    model = MLPClassifier(random_state=0).fit(X[:2000], labels[:2000])
    claimed, observed = plot.calibration(model, X[2000:], labels[2000:], bins=5).lines[0].get_data()
    assert_allclose(observed, claimed, atol=0.07)
    assert observed.mean() == pytest.approx(labels[2000:].mean())
    plt.close("all")
