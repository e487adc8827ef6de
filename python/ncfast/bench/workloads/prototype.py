"""Prototype models: k-means, self-organising maps and LVQ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ncfast.bench import problems
from ncfast.bench.workload import Array, Data, Job, Workload, estimator, passes

_CLUSTERS = 20


@dataclass(frozen=True, kw_only=True)
class KMeansFit(Workload):
    """Lloyd's iterations from given centres. The output is the centres."""

    rows: int
    features: int
    centers: int
    iterations: int

    def parameters(self, data: Data) -> dict[str, Any]:
        """Return the parameters, which scikit-learn's estimator takes too."""
        start = {"n_clusters": self.centers, "init": data["start"], "n_init": 1}
        return start | passes(self.iterations)

    def make_data(self) -> Data:
        return problems.blobs_with_start(self.rows, self.features, _CLUSTERS, self.centers)

    def flops(self) -> float:
        return 2 * self.iterations * self.rows * self.features * self.centers

    def loss(self, data: Data, output: Array) -> float:
        return problems.quantization_error(data["X"], output)

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = estimator("KMeans", n_threads, **self.parameters(data))
        return Job(lambda: model.fit(data["X"]).cluster_centers_)


@dataclass(frozen=True, kw_only=True)
class KMeansOnImages(KMeansFit):
    """The same on rows with hundreds of correlated features."""

    def make_data(self) -> Data:
        X = problems.images(self.rows, self.features, classes=10)
        return {"X": X, "start": X[: self.centers]}


@dataclass(frozen=True, kw_only=True)
class KMeansOnWords(KMeansFit):
    """The same on sparse counts of words, from the means of a few rows each."""

    length: int = 80

    def make_data(self) -> Data:
        X = problems.documents(self.rows, self.features, self.length, _CLUSTERS)["X"]
        start = [X[50 * k : 50 * (k + 1)].mean(axis=0) for k in range(self.centers)]
        return {"X": X, "start": np.array(start)}

    def flops(self) -> float:
        return super().flops() * self.length / self.features


@dataclass(frozen=True, kw_only=True)
class SomFit(Workload):
    """A map with a Gaussian neighbourhood, from a given start. The output is the codebook."""

    rows: int
    features: int
    shape: tuple[int, int]
    algorithm: str
    epochs: int
    topology: str = "rectangular"
    sigma: tuple[float, float] = (5.0, 1.0)
    learning_rate: tuple[float, float] = (0.05, 0.01)

    def make_data(self) -> Data:
        units = self.shape[0] * self.shape[1]
        return problems.blobs_with_start(self.rows, self.features, _CLUSTERS, units)

    def flops(self) -> float:
        search = 2 * self.epochs * self.rows * self.features * self.shape[0] * self.shape[1]
        return 2 * search if self.algorithm == "online" else search

    def loss(self, data: Data, output: Array) -> float:
        return problems.quantization_error(data["X"], output)

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = estimator(
            "SOM",
            n_threads,
            shape=self.shape,
            topology=self.topology,
            algorithm=self.algorithm,
            neighborhood="gaussian",
            init=data["start"],
            sigma=self.sigma,
            learning_rate=self.learning_rate,
            decay="linear",
            **passes(self.epochs),
        )
        return Job(lambda: model.fit(data["X"]).codebook_)


@dataclass(frozen=True, kw_only=True)
class LvqFit(Workload):
    """LVQ1 from random rows of each class. The output is the predicted labels."""

    rows: int
    features: int
    classes: int
    prototypes_per_class: int
    epochs: int

    def make_data(self) -> Data:
        return problems.blobs(self.rows, self.features, self.classes)

    def flops(self) -> float:
        return (
            2 * self.epochs * self.rows * self.features * self.classes * self.prototypes_per_class
        )

    def loss(self, data: Data, output: Array) -> float:
        return problems.error_rate(data["y"], output)

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = estimator(
            "LVQClassifier",
            n_threads,
            rule="lvq1",
            prototypes_per_class=self.prototypes_per_class,
            init="random",
            **passes(self.epochs),
        )
        return Job.fit(model, data)


WORKLOADS = [
    KMeansFit(
        name="kmeans",
        rows=200_000,
        features=32,
        centers=256,
        iterations=20,
        odd={"rows": 200_003, "features": 31, "centers": 261},
    ),
    KMeansOnImages(
        name="images-kmeans",
        rows=60_000,
        features=784,
        centers=1000,
        iterations=10,
        odd={"rows": 60_013, "features": 841, "centers": 907},
    ),
    KMeansOnWords(
        name="sparse-kmeans",
        rows=20_000,
        features=50_000,
        centers=20,
        iterations=10,
        odd={"rows": 20_011, "features": 47_001, "centers": 23},
    ),
    SomFit(
        name="som-batch",
        rows=50_000,
        features=32,
        shape=(30, 30),
        algorithm="batch",
        epochs=10,
        odd={"rows": 50_021, "features": 33, "shape": (29, 31)},
    ),
    SomFit(
        name="som-online",
        rows=20_000,
        features=32,
        shape=(20, 20),
        algorithm="online",
        epochs=3,
        odd={"rows": 20_011, "features": 31, "shape": (19, 21)},
    ),
    LvqFit(
        name="lvq",
        dtype="float64",
        rows=20_000,
        features=16,
        classes=26,
        prototypes_per_class=10,
        epochs=10,
        odd={"rows": 20_011, "features": 17, "classes": 23, "prototypes_per_class": 11},
    ),
]
