"""Short warm fits add up to one long fit, and start afresh when the rows change."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import ncfast

FULL_BATCH = ["rprop", "steepest", "cg", "scg", "lbfgs", "lm"]
rng = np.random.default_rng(0)
X = rng.normal(size=(150, 3))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(scale=0.3, size=150)
LABELS = np.digitize(Y, [-0.5, 0.5])


def network(solver, **settings):
    return ncfast.MLPRegressor(4, "tanh", solver=solver, **{"alpha": 0.1} | settings)


def pass_by_pass(model, y, most):
    """Fit one pass at a time, through a pickle, until the model's own test ends a fit."""
    model = clone(model).set_params(max_iter=1, warm_start=True)
    for _ in range(most):
        model = pickle.loads(pickle.dumps(model.fit(X, y)))
        if model.stop_reason_ != "max_iter":
            break
    return model


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("solver", FULL_BATCH)
def test_a_full_batch_solver_goes_on_exactly(solver, dtype):
    whole = network(solver, dtype=dtype, tol=0, max_iter=25, n_init=1, random_state=0).fit(X, Y)
    steps = pass_by_pass(whole, Y, 25)
    assert_allclose(steps.loss_curve_, whole.loss_curve_, rtol=1e-12)
    assert_allclose(steps.predict(X), whole.predict(X), rtol=1e-12)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        *((network(solver, tol=0.05), Y) for solver in FULL_BATCH),
        (network("lm", alpha="evidence", tol=1e-3), Y),
        (network("adam", tol=1e-2, learning_rate_init=0.03), Y),
        (network("sgd", tol=1e-1, learning_rate="adaptive", n_iter_no_change=3), Y),
        (ncfast.MixtureOfExpertsRegressor(2, alpha=0.01, noise_prior=0.1, tol=1e-2), Y),
        (ncfast.LVQClassifier(solver="lbfgs", tol=1e-1), LABELS),
        (ncfast.LVQClassifier("lvq1", learning_rate="constant", tol=1e-2), LABELS),
        (ncfast.Perceptron(tol=1e-2), LABELS),
        (ncfast.SingleLayerRegressor(), Y),
        (ncfast.HebbianNetwork(n_iter_no_change=3), None),
    ],
    ids=lambda it: repr(it) if hasattr(it, "fit") else "",
)
def test_single_passes_converge_when_one_fit_does(model, y):
    whole = clone(model).set_params(max_iter=400, n_init=1, random_state=0).fit(X, y)
    steps = pass_by_pass(whole, y, 400)
    assert whole.stop_reason_ != "max_iter"
    assert (steps.stop_reason_, steps.n_iter_) == (whole.stop_reason_, whole.n_iter_)
    assert_allclose(steps.loss_curve_, whole.loss_curve_, rtol=1e-9)


@pytest.mark.parametrize("solver", ["rprop", "lbfgs", "adam"])
def test_the_low_loss_of_other_rows_does_not_stop_a_fit(solver):
    model = network(solver, learning_rate_init=0.03, n_iter_no_change=8, random_state=0)
    model.set_params(warm_start=True, max_iter=7).fit(X, X[:, 2])
    assert model.set_params(max_iter=15).fit(X, 10 * Y).n_iter_ == 7 + 15


def test_history_is_kept_only_for_a_fit_that_will_go_on():
    def size(**settings):
        model = ncfast.MLPRegressor(100, solver="lbfgs", alpha=0.1, random_state=0, **settings)
        return len(pickle.dumps(model.fit(X, Y)))

    plain = size(max_iter=30)
    history = 40 * 8 * (3 * 100 + 100 + 100 + 1)
    assert plain < history / 10
    assert size(max_iter=30, warm_start=True) > history
    assert size(max_iter=300, warm_start=True, tol=0.5) < history / 10
