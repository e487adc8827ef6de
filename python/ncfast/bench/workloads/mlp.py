"""Multilayer perceptrons: minibatch training, full-batch solvers and prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np

from ncfast.bench import problems
from ncfast.bench.workload import Array, Data, Job, Workload, estimator, minibatch, passes


@dataclass(frozen=True, kw_only=True)
class _Mlp(Workload):
    layers: tuple[int, ...]
    rows: int
    activation: str = "tanh"

    def architecture(self) -> dict[str, Any]:
        """Return the network's shape as estimator parameters."""
        return {"hidden_layer_sizes": self.layers[1:-1], "activation": self.activation}

    def _weights(self) -> int:
        return sum(inputs * units for inputs, units in pairwise(self.layers))

    def _gradient_flops(self) -> int:
        # Forward, weight gradient and deltas; no delta goes back through the first layer.
        return self.rows * (6 * self._weights() - 2 * self.layers[0] * self.layers[1])


@dataclass(frozen=True, kw_only=True)
class MlpMinibatch(_Mlp):
    """Trains a classifier by Adam or by SGD with momentum. The output is its probabilities."""

    batch_size: int
    epochs: int
    solver: str = "adam"

    def parameters(self) -> dict[str, Any]:
        """Return the parameters, which scikit-learn's estimator takes too."""
        training = minibatch(self.solver, self.batch_size, self.epochs)
        return self.architecture() | training | {"momentum": 0.9, "nesterovs_momentum": False}

    def make_data(self) -> Data:
        return problems.blobs(self.rows, self.layers[0], self.layers[-1])

    def flops(self) -> float:
        return self.epochs * self._gradient_flops()

    def loss(self, data: Data, output: Array) -> float:
        return problems.cross_entropy(data["y"], output)

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = estimator("MLPClassifier", n_threads, **self.parameters())
        return Job.fit(model, data, "predict_proba")


@dataclass(frozen=True, kw_only=True)
class MlpOnFrame(MlpMinibatch):
    """The same on a pandas frame, which holds its cells by columns."""

    def job(self, data: Data, n_threads: int | None) -> Job:
        import pandas as pd

        frame = pd.DataFrame(np.asfortranarray(data["X"]), copy=False)
        return super().job({"X": frame, "y": data["y"]}, n_threads)


@dataclass(frozen=True, kw_only=True)
class MlpOnWords(MlpMinibatch):
    """Trains on sparse counts of words. The output is the labels of a quarter as many new rows."""

    length: int = 80

    def make_data(self) -> Data:
        total, rows = self.rows + self.rows // 4, self.rows
        data = problems.documents(total, self.layers[0], self.length, self.layers[-1])
        X, y = data["X"], data["y"]
        return {"X": X[:rows], "y": y[:rows], "X_new": X[rows:], "y_new": y[rows:]}

    def flops(self) -> float:
        zeros = (self.layers[0] - self.length) * self.layers[1]
        return super().flops() - 4 * self.epochs * self.rows * zeros

    def loss(self, data: Data, output: Array) -> float:
        return problems.error_rate(data["y_new"], output)

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = estimator("MLPClassifier", n_threads, **self.parameters())
        return Job(lambda: model.fit(data["X"], data["y"]), lambda _: model.predict(data["X_new"]))


@dataclass(frozen=True, kw_only=True)
class MlpFullBatch(_Mlp):
    """Trains a regressor by a full-batch solver. The output is its predictions."""

    solver: str
    iterations: int

    def parameters(self) -> dict[str, Any]:
        """Return the parameters, which scikit-learn's estimator takes too."""
        training = {"solver": self.solver, "alpha": 0.0, "early_stopping": False}
        return self.architecture() | passes(self.iterations) | training

    def make_data(self) -> Data:
        return problems.sines(self.rows, self.layers[0])

    def flops(self) -> float:
        size = self._weights() + sum(self.layers[1:])
        normal_equations = self.rows * size**2 + size**3 / 3 if self.solver == "lm" else 0
        return self.iterations * (self._gradient_flops() + normal_equations)

    def loss(self, data: Data, output: Array) -> float:
        return problems.half_squared_error(data["y"], output)

    def job(self, data: Data, n_threads: int | None) -> Job:
        return Job.fit(estimator("MLPRegressor", n_threads, **self.parameters()), data)


@dataclass(frozen=True, kw_only=True)
class MlpPredict(_Mlp):
    """Calls a trained regressor `calls` times on `rows` rows. The output is its predictions."""

    calls: int
    batch_size: int = 32
    epochs: int = 10

    def parameters(self) -> dict[str, Any]:
        """Return the parameters of the untimed fit, which scikit-learn's estimator takes too."""
        return self.architecture() | minibatch("adam", self.batch_size, self.epochs)

    def fitted(self, data: Data, n_threads: int | None = None) -> Any:
        """Return the trained regressor."""
        return estimator("MLPRegressor", n_threads, **self.parameters()).fit(data["X"], data["y"])

    def time_calls(self, predict: Callable[[Array], Any], data: Data) -> Job:
        """Return the job of calling `predict`, which maps rows to predictions."""
        X, calls = data["X_new"], range(self.calls)

        def run() -> None:
            for _ in calls:
                predict(X)

        return Job(run, lambda _: predict(data["X"]))

    def make_data(self) -> Data:
        X_new = np.random.default_rng(1).normal(size=(self.rows, self.layers[0]))
        return problems.sines(4000, self.layers[0]) | {"X_new": X_new}

    def flops(self) -> float:
        return 2 * self.calls * self.rows * self._weights()

    def loss(self, data: Data, output: Array) -> float:
        return problems.half_squared_error(data["y"], output)

    def job(self, data: Data, n_threads: int | None) -> Job:
        return self.time_calls(self.fitted(data, n_threads).predict, data)


WORKLOADS: list[Workload] = [
    MlpMinibatch(
        name="mlp-online",
        layers=(16, 64, 26),
        solver="sgd",
        batch_size=1,
        rows=16_000,
        epochs=1,
        odd={"layers": (17, 61, 23), "rows": 16_001},
    ),
    MlpMinibatch(
        name="mlp-small",
        layers=(16, 100, 26),
        activation="relu",
        batch_size=32,
        rows=16_000,
        epochs=10,
        odd={"layers": (19, 93, 23), "batch_size": 35, "rows": 15_995},
    ),
    MlpMinibatch(
        name="mlp-mid",
        layers=(54, 128, 128, 7),
        activation="relu",
        batch_size=128,
        rows=50_000,
        epochs=3,
        odd={"layers": (51, 131, 119, 9), "batch_size": 125, "rows": 50_021},
    ),
    MlpMinibatch(
        name="mlp-wide",
        layers=(784, 256, 10),
        activation="relu",
        batch_size=128,
        rows=20_000,
        epochs=3,
        odd={"layers": (771, 263, 11), "batch_size": 123, "rows": 20_011},
    ),
    MlpMinibatch(
        name="large-mlp",
        layers=(1024, 1024, 1024, 10),
        activation="relu",
        batch_size=512,
        rows=8192,
        epochs=1,
        odd={"layers": (1001, 1103, 937, 11), "batch_size": 500, "rows": 8011},
    ),
    MlpMinibatch(
        name="classes-many",
        layers=(64, 128, 2000),
        activation="relu",
        batch_size=128,
        rows=20_000,
        epochs=1,
        odd={"layers": (61, 139, 1789), "batch_size": 117, "rows": 20_011},
    ),
    MlpOnWords(
        name="sparse-mlp",
        layers=(50_000, 128, 20),
        activation="relu",
        batch_size=128,
        rows=10_000,
        epochs=1,
        odd={"layers": (47_001, 119, 23), "batch_size": 117, "rows": 10_007},
    ),
    MlpMinibatch(
        name="held-float64",
        dtype="float64",
        layers=(30, 64, 64, 7),
        activation="relu",
        batch_size=128,
        rows=200_000,
        epochs=3,
        odd={"layers": (33, 61, 67, 9), "batch_size": 125, "rows": 200_003},
    ),
    MlpPredict(
        name="large-predict",
        layers=(512, 1024, 1024, 1),
        activation="relu",
        rows=10_000,
        calls=1,
        batch_size=256,
        epochs=1,
        odd={"layers": (499, 1103, 937, 1), "rows": 10_007},
    ),
    MlpPredict(
        name="predict-row",
        layers=(16, 64, 64, 1),
        rows=1,
        calls=5000,
        odd={"layers": (17, 67, 59, 1)},
    ),
    MlpPredict(
        name="predict-bulk",
        layers=(16, 64, 64, 1),
        rows=200_000,
        calls=3,
        odd={"layers": (17, 67, 59, 1), "rows": 200_003},
    ),
    MlpFullBatch(
        name="mlp-lbfgs",
        dtype="float64",
        layers=(8, 50, 1),
        solver="lbfgs",
        rows=20_000,
        iterations=100,
        odd={"layers": (9, 47, 1), "rows": 20_011},
    ),
    MlpFullBatch(
        name="mlp-lm",
        dtype="float64",
        layers=(8, 30, 1),
        solver="lm",
        rows=5000,
        iterations=50,
        odd={"layers": (7, 33, 1), "rows": 5003},
    ),
]

if find_spec("pandas"):
    WORKLOADS.append(
        MlpOnFrame(
            name="held-frame",
            dtype="float64",
            layers=(60, 64, 64, 7),
            activation="relu",
            batch_size=128,
            rows=1_000_000,
            epochs=1,
            odd={"layers": (57, 61, 67, 9), "batch_size": 125, "rows": 1_000_003},
        )
    )
