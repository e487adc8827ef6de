"""Gaussian mixtures."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from ncfast import GaussianMixture, GaussianMixtureClassifier

from ..case import Case

_TRAITS = {"masks_nan": True, "resumable": ({"tol": 0},)}


def _agreement(model, X, y):
    return adjusted_rand_score(y, model.predict(X))


def _scaled_losses(model, X, y):
    return model.loss_, -model.score(X) - np.log(model.input_scale_).sum()


def _density(covariance_type, **traits):
    return Case(
        GaussianMixture,
        quick={"n_components": 3, "covariance_type": covariance_type, "max_iter": 20},
        variant=covariance_type,
        score=_agreement,
        threaded={"n_components": 12, "max_iter": 3},
        checks={"n_components": 1},
        full_batch={"means_init": 3 * (np.arange(4) % 3 == np.arange(3)[:, None]) - 1},
        restart_losses=_scaled_losses,
        **_TRAITS | traits,
    )


CASES = [
    _density("full", slow={"n_components": 40, "init_params": "random"}, slow_shape=(8000, 300)),
    _density("diag"),
    _density("VEE"),
    Case(
        GaussianMixtureClassifier,
        quick={"n_components": 2, "max_iter": 20},
        threaded={"n_components": 6, "max_iter": 3},
        checks={"n_components": 1},
        full_batch={"n_components": 1},
        **_TRAITS,
    ),
]
