"""Learning vector quantisation."""

import numpy as np
from scipy.special import expit

from ncfast import LVQClassifier

from ..case import Case

_TRAITS = {
    "masks_nan": True,
    "randomized": True,
    "threaded": {"prototypes_per_class": 20, "max_iter": 2},
    "resumable": ({"learning_rate": "constant", "tol": 0},),
    "reckless": ({"learning_rate_init": 1000}, {"learning_rate_init": 1.0}),
    "slow": {"prototypes_per_class": 4000, "init": "random", "max_iter": 5},
}
_QUICK = {"prototypes_per_class": 2, "max_iter": 5}


def _costs(model, X, y):
    distances = np.square(model.transform(X)[:, None] - model.transform(model.prototypes_)).sum(2)
    own = model.prototype_labels_ == y[:, None]
    right, wrong = (distances.min(axis=1, where=side, initial=np.inf) for side in (own, ~own))
    cost = expit(model.steepness * (right - wrong) / (right + wrong)).mean()
    return model.loss_curve_[-1], cost + model.sparsity * (np.sqrt(model.relevances_).sum() - 1)


CASES = [
    Case(LVQClassifier, _QUICK | {"rule": "olvq1"}, "olvq1", **_TRAITS),
    Case(
        LVQClassifier,
        _QUICK | {"rule": "gmlvq"},
        "gmlvq",
        full_batch={"prototypes_per_class": 1, "solver": "lbfgs"},
        restart_losses=_costs,
        restarts={"solver": "lbfgs", "sparsity": 0.05},
        **_TRAITS,
    ),
]
