"""Peers of the Gaussian mixture."""

from dataclasses import replace

from sklearn.mixture import GaussianMixture

from ncfast.bench.workload import Job
from peers import Row


def _sklearn(work, data):
    return Job.fit(GaussianMixture(**work.parameters(data)), data, "score_samples")


def _on_whole_rows(work, data):
    return replace(work, missing=0).job(data, None)


ROWS = [
    Row("gaps-gmm", 0.33, {"whole rows": _on_whole_rows}),
    Row("gmm-full", 30, {"scikit-learn": _sklearn}),
    Row("gmm-diag", 14, {"scikit-learn": _sklearn}),
]
