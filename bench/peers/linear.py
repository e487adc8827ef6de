"""Peers of the single-layer classifiers."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Perceptron

from ncfast.bench.workload import Job
from peers import Row


def _perceptron(work, data):
    return Job.fit(Perceptron(max_iter=work.epochs, tol=None, n_jobs=-1), data)


def _discriminant(_, data):
    return Job.fit(LinearDiscriminantAnalysis(solver="lsqr"), data)


ROWS = [
    Row("perceptron", 8, {"scikit-learn": _perceptron}),
    Row("sparse-perceptron", 3, {"scikit-learn": _perceptron}),
    Row("fisher", 14, {"scikit-learn": _discriminant}),
]
