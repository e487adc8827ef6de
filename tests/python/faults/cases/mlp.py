"""Multilayer perceptrons."""

import numpy as np
from sklearn.metrics import log_loss

from ncfast import Autoencoder, MLPClassifier, MLPRegressor

from ..case import Case

_TRAITS = {
    "quick": {
        "hidden_layer_sizes": (12,),
        "activation": "tanh",
        "solver": "adam",
        "batch_size": 16,
        "learning_rate_init": 0.02,
        "alpha": 1e-4,
        "early_stopping": False,
        "max_iter": 20,
    },
    "threaded": {"hidden_layer_sizes": (200, 100), "batch_size": 256, "max_iter": 2},
    "randomized": True,
    "full_batch": {"batch_size": 1000},
    "resumable": tuple(
        {"solver": solver, "learning_rate": "constant", "tol": 0} for solver in ("sgd", "adam")
    ),
    # The weights barely move, so an epoch's running loss is also that of the final weights.
    "restarts": {"learning_rate_init": 1e-12, "alpha": 0.0},
    "reckless": tuple({"solver": solver, "learning_rate_init": 1000} for solver in ("sgd", "adam")),
    "slow": {"hidden_layer_sizes": (1000, 1000), "batch_size": 16, "max_iter": 1},
}


def _cross_entropies(model, X, y):
    return model.loss_curve_[-1], log_loss(y, model.predict_proba(X))


def _scaled_squared_errors(model, X, y):
    return model.loss_curve_[-1], np.mean((model.predict(X) - y) ** 2) / y.var() / 2


def _reconstructed_share(model, X, _):
    return 1 - np.var(model.reconstruct(X) - X, axis=0).sum() / np.var(X, axis=0).sum()


CASES = [
    Case(MLPClassifier, variant="default", threaded={"max_iter": 2}, randomized=True),
    Case(MLPRegressor, variant="default", threaded={"max_iter": 2}, randomized=True),
    Case(MLPClassifier, restart_losses=_cross_entropies, **_TRAITS),
    Case(MLPRegressor, restart_losses=_scaled_squared_errors, **_TRAITS),
    Case(Autoencoder, score=_reconstructed_share, good_score=0.5, **_TRAITS),
    Case(
        MLPRegressor,
        variant="lm",
        quick={"hidden_layer_sizes": (4,), "solver": "lm", "max_iter": 15},
        threaded={"max_iter": 2},
        full_batch={},
        slow={"hidden_layer_sizes": (120,), "max_iter": 1},
    ),
    Case(
        MLPClassifier,
        variant="lbfgs",
        quick={"hidden_layer_sizes": (6,), "solver": "lbfgs", "alpha": 1.0, "max_iter": 15},
        threaded={"hidden_layer_sizes": (100,), "max_iter": 3},
        full_batch={},
    ),
]
