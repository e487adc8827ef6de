"""Committees and boosting of MLPs, and EM for linear experts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ncfast.bench import problems
from ncfast.bench.workload import Array, Data, Job, Workload, estimator, passes
from ncfast.bench.workloads.mlp import MlpMinibatch


@dataclass(frozen=True, kw_only=True)
class EnsembleFit(MlpMinibatch):
    """Trains an ensemble of that many MLPs, each on every row. The output is its labels."""

    kind: str
    members: int

    def flops(self) -> float:
        return self.members * super().flops()

    def loss(self, data: Data, output: Array) -> float:
        return problems.error_rate(data["y"], output)

    def job(self, data: Data, n_threads: int | None) -> Job:
        member = estimator("MLPClassifier", None, **self.parameters())
        settings = {"estimator": member, "n_estimators": self.members, "random_state": 0}
        return Job.fit(estimator(self.kind, n_threads, **settings), data)


@dataclass(frozen=True, kw_only=True)
class ExpertsFit(Workload):
    """EM for linear experts and a linear gate. The output is the log-density of each row."""

    rows: int
    features: int
    experts: int
    iterations: int

    def model(self, n_threads: int | None, iterations: int) -> Any:
        """Return the estimator that makes this many passes from the seeded start."""
        settings = passes(iterations) | {"solver": "em", "alpha": 0.0, "n_init": 1}
        settings["noise_prior"] = 0.1
        return estimator("MixtureOfExpertsRegressor", n_threads, n_experts=self.experts, **settings)

    def make_data(self) -> Data:
        rng = np.random.default_rng(0)
        X = problems.standardized(rng.normal(size=(self.rows, self.features)))
        gate, slopes = rng.normal(size=(2, self.experts, self.features))
        regime = (X @ gate.T + rng.gumbel(size=(self.rows, self.experts))).argmax(axis=1)
        y = (X * slopes[regime]).sum(axis=1) + rng.normal(size=self.rows)
        return {"X": X, "y": problems.standardized(y)}

    def flops(self) -> float:
        # A Gram matrix for each expert and each pair of them; forward and gradient for both parts.
        inputs, grams = self.features + 1, self.experts * (self.experts + 1) / 2
        per_row = grams * inputs * (inputs + 1) + 8 * self.experts * inputs
        return self.iterations * self.rows * per_row

    def loss(self, data: Data, output: Array) -> float:
        return -float(output.mean(dtype=float))

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = self.model(n_threads, self.iterations)
        return Job(
            lambda: model.fit(data["X"], data["y"]),
            lambda fitted: fitted.log_density(data["X"], data["y"]),
        )


WORKLOADS = [
    *(
        EnsembleFit(
            name=kind.lower(),
            kind=f"{kind}Classifier",
            members=10,
            layers=(16, 64, 10),
            activation="relu",
            rows=10_000,
            batch_size=32,
            epochs=3,
            odd={"layers": (17, 61, 11), "rows": 10_007, "batch_size": 33},
        )
        for kind in ("Committee", "Boosting")
    ),
    ExpertsFit(
        name="experts-em",
        dtype="float64",
        rows=100_000,
        features=8,
        experts=4,
        iterations=20,
        odd={"rows": 100_003, "features": 7, "experts": 5},
    ),
]
