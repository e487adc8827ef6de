"""Peers of the radial basis function network."""

import numpy as np
from scipy.interpolate import RBFInterpolator
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from ncfast.bench.workload import Job
from peers import Row


def _kernel_ridge(work, data):
    def design():
        return rbf_kernel(data["X"], data["centers"], gamma=0.5 / work.width**2)

    model = Ridge(work.alpha, copy_X=False)
    return Job(lambda: model.fit(design(), data["y"]), lambda fitted: fitted.predict(design()))


def _scipy_interpolator(work, data):
    settings = {"kernel": "gaussian", "epsilon": np.sqrt(0.5) / work.width, "smoothing": work.alpha}
    return Job(lambda: RBFInterpolator(data["X"], data["y"], **settings)(data["X_new"]))


ROWS = [
    Row("rbf-fit", 3, {"scikit-learn": _kernel_ridge}),
    Row("rbf-exact", 5, {"SciPy": _scipy_interpolator}),
]
