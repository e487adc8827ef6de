"""Under dtype="auto", a float64 network takes its minibatch steps in float32."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ncfast

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4))
Y = np.sin(X[:, 0]) + X[:, 1]
FIXED = {"solver": "adam", "alpha": 1e-4, "max_iter": 4, "tol": 0, "random_state": 0}


def network(**settings):
    return ncfast.MLPRegressor((12,), "tanh", **FIXED | settings)


def in_floats(model):
    """Weights between two hidden layers or before a classifier's outputs are not rescaled."""
    weights = model.coefs_[1]
    return np.array_equal(weights, weights.astype(np.float32))


@pytest.mark.parametrize("make", [ncfast.MLPClassifier, ncfast.MLPRegressor, ncfast.Autoencoder])
def test_only_auto_takes_float_steps_and_the_model_stays_double(make):
    def fit(**settings):
        return make(hidden_layer_sizes=(8, 8), **FIXED | settings).fit(X, Y > 0)

    mixed, double = fit(), fit(dtype="float64")
    assert in_floats(mixed) and not in_floats(double) and not in_floats(fit(solver="lbfgs"))
    assert mixed.activations(X)[-1].dtype == np.float64
    assert_allclose(mixed.activations(X)[-1], double.activations(X)[-1], atol=1e-4)


@pytest.mark.parametrize(("dtype", "mixed"), [("auto", True), ("float64", False)])
def test_members_follow_the_ensemble(dtype, mixed):
    member = ncfast.MLPClassifier((8,), dtype="float64" if mixed else "auto", **FIXED)
    committee = ncfast.CommitteeClassifier(member, n_estimators=2, dtype=dtype).fit(X, Y > 0)
    assert [in_floats(each) for each in committee.estimators_] == [mixed, mixed]


@pytest.mark.parametrize("standardize", [True, False])
def test_a_distant_origin_loses_no_digits(standardize):
    shift = 1e9 if standardize else 1e4
    mixed, double = (
        network(standardize=standardize, dtype=dtype).fit(X + shift, Y + shift).predict(X + shift)
        for dtype in ("auto", "float64")
    )
    assert_allclose(mixed, double, rtol=0, atol=1e-5 if standardize else 0)


@pytest.mark.parametrize(
    "fit",
    [
        lambda model: model.partial_fit(X, Y, sample_weight=np.full(300, 1e-20)),
        lambda model: model.fit(X, Y, X_val=1e20 * X, y_val=Y),
        lambda model: model.fit(X, Y, X_val=X, y_val=1e20 * Y),
    ],
)
def test_what_float_cannot_hold_is_trained_in_double(fit):
    assert_array_equal(fit(network()).predict(X), fit(network(dtype="float64")).predict(X))


def test_a_resumed_fit_has_the_bits_of_a_whole_one():
    half = network(max_iter=2, warm_start=True).fit(X, Y)
    resumed = pickle.loads(pickle.dumps(half)).fit(X, Y)
    assert_array_equal(resumed.predict(X), network().fit(X, Y).predict(X))


def test_a_frozen_layer_keeps_its_digits():
    model = network(dtype="float64", warm_start=True).fit(X, Y)
    before = [layer.copy() for layer in model.coefs_]
    model.set_params(dtype="auto", layer_learning_rates=[0, 1]).fit(X, Y)
    assert_array_equal(model.coefs_[0], before[0])
    assert not np.array_equal(model.coefs_[1], before[1])
