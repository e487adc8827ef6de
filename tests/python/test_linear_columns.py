"""Single layers, discriminants, LVQ and experts on categories, missing values and wild cells."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import ncfast

CLIPPING = [
    "Perceptron",
    "SingleLayerRegressor",
    "KernelFisherDiscriminant",
    "LVQClassifier",
    "MixtureOfExpertsClassifier",
    "MixtureOfExpertsRegressor",
]
STREAMING = ["Perceptron", "SingleLayerRegressor", "LVQClassifier", "FisherDiscriminant"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make(name, signal, **settings):
    """The model, and the targets that it would learn from `signal`."""
    model = getattr(ncfast, name)(random_state=0, **settings)
    return model, signal > 0 if is_classifier(model) else signal


@pytest.mark.parametrize("name", [*CLIPPING, "FisherDiscriminant"])
def test_levels_and_missing_values_are_learnt_and_saved(rng, name):
    level, x = rng.integers(4, size=800), rng.normal(size=800)
    X = np.column_stack([level, x, np.where(rng.random(800) < 0.3, np.nan, rng.normal(size=800))])
    model, y = make(name, np.array([2, -2, 2, -2])[level] + x, categorical_features=[0])
    model.fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.93
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize("name", [*CLIPPING, "FisherDiscriminant"])
def test_a_wild_cell_does_not_erase_its_column(rng, name):
    X = rng.normal(size=(1200, 3))
    model, y = make(name, X[:, 0].copy(), encoding="auto" if name in CLIPPING else "robust")
    X[11, 0] = 1e6
    assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


@pytest.mark.parametrize("name", STREAMING)
def test_a_stream_follows_a_column_that_wakes_late(rng, name):
    X = rng.normal(size=(12_000, 3))
    X[:2000, 1] /= 1e4
    model, y = make(name, X.sum(axis=1))
    classes = {"classes": [False, True]} if is_classifier(model) else {}
    for rows in np.split(np.arange(11_000), 110):
        model.partial_fit(X[rows], y[rows], **classes)
    assert model.score(X[11_000:], y[11_000:]) > 0.92


def test_a_constant_first_target_does_not_freeze_a_layer(rng):
    X = rng.normal(size=(2000, 3))
    model = ncfast.SingleLayerRegressor(max_iter=1, random_state=0).fit(X[:3], np.zeros(3))
    for _ in range(3):
        model.partial_fit(X, 50 * X[:, 0])
    assert model.score(X, 50 * X[:, 0]) > 0.99


def test_fisher_on_missing_values_is_the_discriminant_of_the_filled_and_flagged_table(rng):
    y = np.arange(300) % 3
    X = rng.normal(size=(300, 2)) + y[:, None]
    missing = rng.random(300) < 0.1 + 0.2 * y
    X[missing, 1] = np.nan
    filled = np.column_stack([np.where(np.isnan(X), np.nanmean(X, axis=0), X), missing])
    ours = ncfast.FisherDiscriminant().fit(X, y)
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(filled, y)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(filled), atol=1e-8)


def test_experts_answer_their_own_questions_on_encoded_rows(rng):
    X = np.column_stack([rng.integers(3, size=300), rng.normal(size=300)])
    y = np.array([5.0, -5, 0])[X[:, 0].astype(int)] + X[:, 1] + rng.normal(scale=0.1, size=300)
    model = ncfast.MixtureOfExpertsRegressor(2, categorical_features=[0], random_state=0).fit(X, y)
    mixed = (model.gate(X) * model.expert_predictions(X).reshape(300, 2)).sum(axis=1)
    assert_allclose(mixed, model.predict(X))
    assert np.abs(model.predict_quantiles(X, [0.5]).ravel() - y).mean() < 0.15
    assert np.abs(model.sample(X, random_state=0).ravel() - y).mean() < 0.2
    assert model.log_density(X, y).mean() > 0.5


def test_a_common_word_keeps_its_size_among_rare_ones(rng):
    counts = rng.poisson(3 / np.arange(1, 201), size=(400, 200)) / 20
    X = np.column_stack([counts, rng.normal(50, 10, 400)])
    model = ncfast.Perceptron(max_iter=1).fit(X, np.arange(400) % 2)
    assert (counts[:, 0] > 0).mean() > 0.9
    assert_array_equal(model.input_scale_[:200], 1)
    assert model.input_scale_[200] == pytest.approx(X[:, 200].std())
