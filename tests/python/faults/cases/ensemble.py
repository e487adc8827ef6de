"""Committees, boosting and mixtures of experts."""

import numpy as np
from sklearn.metrics import log_loss

import ncfast

from ..case import Case

_SMALL = {"hidden_layer_sizes": (6,), "activation": "tanh", "solver": "adam", "alpha": 1e-4}
_BRIEF = {"batch_size": 1000, "learning_rate_init": 0.05, "max_iter": 40}
_LONG = {"hidden_layer_sizes": (1000, 1000), "solver": "adam", "batch_size": 16, "max_iter": 1}


def _ensemble(make, member, **settings):
    """Its members train on the full batch, so weights equal repeats unless rows are drawn."""
    return Case(
        lambda estimator=None, **given: make(estimator or member(**_SMALL | _BRIEF), **given),
        quick={"n_estimators": 3} | settings,
        variant="bootstrap" if settings else "",
        randomized=bool(settings),
        full_batch=None if settings else {"dtype": "float64"},
        slow={"estimator": member(**_LONG)},
    )


def _experts(make, variant, restart_losses=None, **quick):
    # Only a whole fit makes trials, so a resumed one equals it when they have nothing to choose.
    named = {"alpha": 0.1} | ({"noise_prior": 0.1} if variant else {})
    return Case(
        make,
        quick={"n_experts": 2, "n_init": 1, "max_iter": 20} | quick,
        variant=variant,
        threaded={"max_iter": 2},
        randomized=True,
        resumable=({"tol": 0, "learning_rate": "constant"} | named,),
        restart_losses=restart_losses,
        restarts=named | {"alpha": 0.0},
        reckless=({"learning_rate_init": 1000},) if variant == "adam" else (),
        slow={"n_experts": 8, "expert_hidden_sizes": (30,), "max_iter": 1000, "tol": 0},
    )


def _cross_entropies(model, X, y):
    return model.loss_curve_[-1], log_loss(y, model.predict_proba(X))


def _surprises(model, X, y):
    excess = np.log(model.noise_ / y.std() / model.noise_prior)
    prior = np.sum(excess + np.expm1(-2 * excess) / 2) / len(y)
    return model.loss_curve_[-1], prior - model.log_density(X, y).mean() - np.log(y.std())


CASES = [
    _ensemble(ncfast.CommitteeClassifier, ncfast.MLPClassifier, bootstrap=True, weights="optimal"),
    _ensemble(ncfast.CommitteeRegressor, ncfast.MLPRegressor),
    _ensemble(ncfast.BoostingClassifier, ncfast.MLPClassifier),
    _ensemble(ncfast.BoostingRegressor, ncfast.MLPRegressor),
    _experts(ncfast.MixtureOfExpertsClassifier, "", _cross_entropies),
    _experts(ncfast.MixtureOfExpertsRegressor, "em", _surprises),
    _experts(
        ncfast.MixtureOfExpertsRegressor,
        "adam",
        solver="adam",
        expert_hidden_sizes=(4,),
        batch_size=16,
        learning_rate_init=0.02,
    ),
]
