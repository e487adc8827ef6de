"""Gaussian mixtures trained by EM."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ncfast.bench import problems
from ncfast.bench.workload import Array, Data, Job, Workload, estimator, passes


@dataclass(frozen=True, kw_only=True)
class MixtureFit(Workload):
    """EM from a given start. The output is the log-density of each whole row.

    The fit does not see a share `missing` of the cells.
    """

    rows: int
    features: int
    components: int
    covariance_type: str
    iterations: int
    missing: float = 0.0

    def parameters(self, data: Data) -> dict[str, Any]:
        """Return the parameters, which scikit-learn's estimator takes too."""
        unit = np.eye(self.features) if self.covariance_type == "full" else np.ones(self.features)
        return passes(self.iterations) | {
            "n_components": self.components,
            "covariance_type": self.covariance_type,
            "init_params": "random_from_data",  # No k-means run for a start that is overridden.
            "weights_init": np.full(self.components, 1 / self.components),
            "means_init": data["start"],
            "precisions_init": np.array([unit] * self.components, self.dtype),
        }

    def make_data(self) -> Data:
        return problems.blobs_with_start(self.rows, self.features, self.components, self.components)

    def flops(self) -> float:
        # Each of the two steps takes one multiply-add per first and second moment.
        full = self.covariance_type == "full"
        moments = self.features * ((self.features + 3) / 2 if full else 2)
        return 4 * self.iterations * self.rows * self.components * moments

    def loss(self, data: Data, output: Array) -> float:
        return -float(output.mean(dtype=float))

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = estimator("GaussianMixture", n_threads, **self.parameters(data))
        X = data["X"]
        if self.missing:
            X = np.where(np.random.default_rng(1).random(X.shape) < self.missing, np.nan, X)
        return Job(lambda: model.fit(X), lambda _: model.score_samples(data["X"]))


WORKLOADS = [
    MixtureFit(
        name="gmm-full",
        dtype="float64",
        rows=100_000,
        features=16,
        components=16,
        covariance_type="full",
        iterations=10,
        odd={"rows": 100_003, "features": 17, "components": 15},
    ),
    MixtureFit(
        name="gaps-gmm",
        dtype="float64",
        rows=100_000,
        features=16,
        components=8,
        covariance_type="full",
        iterations=10,
        missing=0.1,
        odd={"rows": 100_003, "features": 17, "components": 7},
    ),
    MixtureFit(
        name="gmm-diag",
        rows=100_000,
        features=32,
        components=64,
        covariance_type="diag",
        iterations=10,
        odd={"rows": 100_003, "features": 31, "components": 67},
    ),
]
