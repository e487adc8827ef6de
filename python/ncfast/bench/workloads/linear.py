"""Single-layer classifiers. The output is their predicted labels."""

from dataclasses import dataclass

from ncfast.bench import problems
from ncfast.bench.workload import Array, Data, Job, Workload, estimator, passes


@dataclass(frozen=True, kw_only=True)
class _LinearFit(Workload):
    rows: int
    features: int
    classes: int

    def make_data(self) -> Data:
        return problems.blobs(self.rows, self.features, self.classes)

    def loss(self, data: Data, output: Array) -> float:
        return problems.error_rate(data["y"], output)


@dataclass(frozen=True, kw_only=True)
class PerceptronFit(_LinearFit):
    """One perceptron per class against the rest, keeping the last weights."""

    epochs: int

    def flops(self) -> float:
        return 2 * self.epochs * self.rows * self.features * self.classes

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = estimator(
            "Perceptron", n_threads, multiclass="ovr", keep="last", **passes(self.epochs)
        )
        return Job.fit(model, data)


@dataclass(frozen=True, kw_only=True)
class PerceptronOnWords(PerceptronFit):
    """The same on sparse counts of words."""

    length: int = 80

    def make_data(self) -> Data:
        return problems.documents(self.rows, self.features, self.length, self.classes)

    def flops(self) -> float:
        return super().flops() * self.length / self.features


@dataclass(frozen=True, kw_only=True)
class FisherFit(_LinearFit):
    """Fisher's discriminant without shrinkage."""

    def flops(self) -> float:
        return self.rows * self.features * (self.features + 1)

    def job(self, data: Data, n_threads: int | None) -> Job:
        return Job.fit(estimator("FisherDiscriminant", n_threads, shrinkage=0.0), data)


WORKLOADS = [
    PerceptronFit(
        name="perceptron",
        dtype="float64",
        rows=100_000,
        features=64,
        classes=10,
        epochs=10,
        odd={"rows": 100_003, "features": 61, "classes": 11},
    ),
    PerceptronOnWords(
        name="sparse-perceptron",
        rows=20_000,
        features=50_000,
        classes=20,
        epochs=10,
        odd={"rows": 20_011, "features": 47_001, "classes": 23},
    ),
    FisherFit(
        name="fisher",
        dtype="float64",
        rows=200_000,
        features=64,
        classes=10,
        odd={"rows": 200_003, "features": 67, "classes": 9},
    ),
]
