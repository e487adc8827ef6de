"""k-means and self-organising maps."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from ncfast import SOM, KMeans, SOMClassifier, SOMRegressor

from ..case import Case


def _inertias(model, X, y):
    return model.inertia_, np.sum((X - model.cluster_centers_[model.labels_]) ** 2)


def _map_losses(model, X, y):
    return model.loss_, np.mean(np.sum((X - model.codebook_[model.predict(X)]) ** 2, axis=1))


_MAP = {
    "score": lambda model, X, y: np.mean(model.label_units(X, y)[model.predict(X)] == y),
    "masks_nan": True,
    "threaded": {"shape": (9, 11), "max_iter": 3},
    "randomized": True,
    "resumable": ({"decay_passes": 7, "tol": 0},),
    "restart_losses": _map_losses,
    "slow": {"shape": (200, 200), "max_iter": 20},
}

_SUPERVISED_MAP = {
    "quick": {"shape": (3, 4)},
    "checks": {"shape": (7, 8)},
    "full_batch": {},
    **{name: _MAP[name] for name in ("masks_nan", "threaded", "randomized", "resumable", "slow")},
}

CASES = [
    Case(
        KMeans,
        quick={"n_clusters": 3},
        score=lambda model, X, y: adjusted_rand_score(y, model.predict(X)),
        threaded={"n_clusters": 60, "max_iter": 5},
        randomized=True,
        full_batch={"init": np.eye(3, 4)},
        resumable=({"n_clusters": 12, "tol": 0},),
        restart_losses=_inertias,
        slow={"n_clusters": 8000, "max_iter": 50, "tol": 0},
    ),
    Case(SOM, quick={"shape": (3, 4)}, variant="batch", full_batch={}, **_MAP),
    Case(
        SOM, quick={"shape": (3, 4), "algorithm": "online", "max_iter": 5}, variant="online", **_MAP
    ),
    Case(SOMClassifier, **_SUPERVISED_MAP),
    Case(SOMRegressor, **_SUPERVISED_MAP),
]
