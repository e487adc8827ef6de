"""Fixed hidden layers with a least-squares read-out, and the choice between that and descent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.linear_model import Ridge

import ncfast
from ncfast import RNNClassifier, RNNRegressor, TDNNClassifier, TDNNRegressor
from reference import sequence as twin

classifiers = pytest.mark.parametrize("kind", [RNNClassifier, TDNNClassifier])
regressors = pytest.mark.parametrize("kind", [RNNRegressor, TDNNRegressor])


def bursts(count, seed=0, steps=90):
    """Return noisy recordings with a burst anywhere, and which of three pitches it has."""
    rng, t, pitch = np.random.default_rng(seed), np.arange(steps), np.arange(count) % 3
    envelope = np.exp(-(((t - rng.uniform(20, steps - 20, (count, 1))) / 10) ** 2))
    wave = np.sin(t * (0.4 + 0.3 * pitch[:, None]) + rng.uniform(0, 7, (count, 1)))
    X = 50 + 4 * envelope * wave + rng.normal(size=(count, steps))
    return X[..., None].astype("float32"), pitch


@classifiers
def test_defaults_learn_from_few_recordings_and_know_how_sure_they_are(kind):
    model, (X, y) = kind(random_state=0).fit(*bursts(45)), bursts(150, seed=1)
    assert (model.solver_, model.stop_reason_, model.n_iter_) == ("ridge", "solved", 1)
    assert model.score(X, y) > 0.93
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.1)


@pytest.mark.parametrize(
    ("units", "targets"), [(40, "sequence"), (6, "sequence"), (200, "step"), (6, "step")]
)
def test_the_read_out_and_its_errors_are_those_of_refitting_without_each_row(units, targets):
    """There are more features than rows, and then fewer."""
    rng = np.random.default_rng(0)
    X, shares = rng.normal(size=(25, 3, 2)), rng.uniform(0.5, 2, 25)
    y = np.tanh(X.cumsum(axis=1)) + 0.3 * rng.normal(size=X.shape)
    y, row_shares = (y[:, -1], shares) if targets == "sequence" else (y, shares.repeat(3))
    model = RNNRegressor(units, solver="ridge", pooling="last", standardize=False, random_state=0)
    model.fit(X, y, shares)
    features = np.vstack([twin.features(model, model.get_weights(), x) for x in X])
    spread = np.sqrt(np.diag(np.cov(features.T, aweights=row_shares, ddof=0)))
    features, rows = features / (spread + np.sort(spread)[units // 2] / 2), y.reshape(-1, 2)

    def refit(alpha, kept):
        return Ridge(alpha).fit(features[kept], rows[kept], row_shares[kept]).predict(features)

    places = np.arange(len(rows))
    assert_allclose(model.predict(X).reshape(-1, 2), refit(model.alpha_, places), atol=1e-8)
    errors = [refit(model.alpha_, places != i)[i] - rows[i] for i in places]
    tuned, alpha = model.validation_loss_curve_[0], model.alpha_
    assert tuned == pytest.approx(np.average(np.square(errors).sum(1), weights=row_shares) / 2)
    for factor in 0.1, 10:
        other = model.set_params(alpha=factor * alpha).fit(X, y, shares)
        assert other.validation_loss_curve_[0] > tuned


@regressors
def test_a_plant_is_learnt_from_one_long_recording(kind):
    u, y = np.random.default_rng(0).uniform(-1, 1, 4000), np.zeros(4000)
    for t in range(2, 4000):
        y[t] = 0.6 * y[t - 1] + u[t - 1] + 0.5 * u[t - 2] ** 2
    model = kind(solver="ridge", random_state=0).fit([u[:3000, None]], [y[:3000]])
    assert model.score([u[3000:, None]], [y[3000:]]) > 0.95


def test_auto_takes_descent_where_a_trial_favours_it():
    """Products of two inputs at the marked steps, which random units mostly miss."""
    X = np.random.default_rng(0).normal(size=(900, 4, 3)).astype("float32")
    y = (X[..., 0] * X[..., 1] * (X[..., 2] > 0)).sum(axis=1)
    model = RNNRegressor(random_state=0).fit(X[:600], y[:600])
    fixed = RNNRegressor(solver="ridge", random_state=0).fit(X[:600], y[:600])
    assert model.solver_ == "adam"
    assert model.score(X[600:], y[600:]) > fixed.score(X[600:], y[600:])
    named = RNNRegressor(solver="adam", random_state=0).fit(X[:600], y[:600])
    assert_equal(model.get_weights(), named.get_weights())


@pytest.mark.parametrize(
    "named", [{"cell": "gru"}, {"hidden_size": 3}, {"truncation": 4}, {"momentum": 0.5}]
)
def test_naming_the_layers_or_an_option_of_descent_means_descent(named):
    model = RNNClassifier(**named, callback=lambda progress: True).fit(*bursts(6))
    assert model.solver_ == "adam"


@classifiers
def test_partial_fit_goes_on_from_a_ridge_fit_without_undoing_it(kind):
    model, unseen = kind(random_state=0).fit(*bursts(45)), bursts(90, seed=1)
    before = model.get_weights()["weight_out"]
    model.partial_fit(*bursts(24, seed=2))
    assert model.solver_ == "adam"
    assert np.any(model.get_weights()["weight_out"] != before)
    assert model.score(*unseen) > 0.93


@classifiers
def test_a_fit_has_the_same_bits_at_any_thread_count_and_after_loading(kind, tmp_path):
    X, y = bursts(60)
    one, two = (kind(random_state=0, n_threads=n).fit(X, y) for n in (1, 2))
    two.save(tmp_path / "model")
    assert_equal(one.predict_proba(X), ncfast.load(tmp_path / "model").predict_proba(X))


@classifiers
def test_units_and_sequences_of_no_weight_change_nothing(kind):
    X, y = bursts(30)
    expected = kind(random_state=0, dtype="float64").fit(X[:24], y[:24]).predict_proba(X)
    other = 1e-3 * X.astype(float) + 1e3
    model = kind(random_state=0).fit(other, y, np.arange(30) < 24)
    assert_allclose(model.predict_proba(other), expected, atol=1e-4)


@regressors
def test_constant_inputs_give_the_mean(kind):
    model = kind(random_state=0).fit(np.ones((4, 5, 1)), [1.0, 2, 3, 6])
    assert_allclose(model.predict(np.ones((1, 5, 1))), 3)
    assert_allclose(kind().fit(np.ones((1, 5, 1)), [7.0]).predict(np.ones((1, 2, 1))), 7)
