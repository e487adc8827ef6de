"""Recurrent and time-delay networks, trained by Adam. The output is their predictions."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ncfast.bench import problems
from ncfast.bench.workload import Array, Data, Job, Workload, estimator, minibatch

GATES = {"elman": 1, "gru": 3, "lstm": 4}


@dataclass(frozen=True, kw_only=True)
class _SequenceFit(Workload):
    features: int
    batch_size: int
    epochs: int
    sequences: int = 4096
    steps: int = 50

    def loss(self, data: Data, output: Array) -> float:
        return problems.half_squared_error(data["y"], output)


@dataclass(frozen=True, kw_only=True)
class RnnFit(_SequenceFit):
    """One recurrent layer, fully unfolded, with one target per sequence."""

    cell: str
    units: int

    def make_data(self) -> Data:
        data = problems.moving_sums(self.sequences, self.steps, self.features)
        return data | {"y": data["y"][:, -1, 0]}

    def flops(self) -> float:
        per_step = GATES[self.cell] * self.units * (4 * self.features + 6 * self.units)
        return self.epochs * self.sequences * self.steps * per_step

    def model(self, n_threads: int | None = None) -> Any:
        """Return the regressor, not yet fitted."""
        return estimator(
            "RNNRegressor",
            n_threads,
            cell=self.cell,
            hidden_size=self.units,
            n_layers=1,
            truncation=None,
            clip_norm=None,
            **minibatch("adam", self.batch_size, self.epochs),
        )

    def job(self, data: Data, n_threads: int | None) -> Job:
        return Job.fit(self.model(n_threads), data)


@dataclass(frozen=True, kw_only=True)
class RnnPredict(RnnFit):
    """Predicts the sequences of an untimed fit."""

    def flops(self) -> float:
        per_step = 2 * GATES[self.cell] * self.units * (self.features + self.units)
        return self.sequences * self.steps * per_step

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = self.model(n_threads).fit(data["X"], data["y"])
        return Job(lambda: model.predict(data["X"]))


@dataclass(frozen=True, kw_only=True)
class TdnnFit(_SequenceFit):
    """Causal convolutions of ``delays + 1`` taps with tanh units, and one target per step."""

    hidden: tuple[int, ...]
    delays: int

    def make_data(self) -> Data:
        return problems.moving_sums(self.sequences, self.steps, self.features)

    def flops(self) -> float:
        sizes = pairwise((self.features, *self.hidden))
        weights = [(self.delays + 1) * inputs * units for inputs, units in sizes]
        per_step = 6 * (sum(weights) + self.hidden[-1]) - 2 * weights[0]
        return self.epochs * self.sequences * self.steps * per_step

    def job(self, data: Data, n_threads: int | None) -> Job:
        model = estimator(
            "TDNNRegressor",
            n_threads,
            hidden_layer_sizes=self.hidden,
            delays=(self.delays,) * len(self.hidden),
            activation="tanh",
            clip_norm=None,
            **minibatch("adam", self.batch_size, self.epochs),
        )
        return Job.fit(model, data)


_ODD = {"sequences": 4099, "steps": 47, "features": 9, "batch_size": 33}

WORKLOADS = [
    RnnFit(
        name="rnn-elman-small",
        cell="elman",
        features=8,
        units=32,
        batch_size=32,
        epochs=3,
        odd=_ODD | {"units": 35},
    ),
    RnnFit(
        name="rnn-elman-wide",
        cell="elman",
        features=16,
        units=128,
        batch_size=64,
        epochs=2,
        odd=_ODD | {"features": 17, "units": 123, "batch_size": 61},
    ),
    RnnFit(
        name="rnn-lstm",
        cell="lstm",
        features=8,
        units=64,
        batch_size=32,
        epochs=2,
        odd=_ODD | {"units": 61},
    ),
    RnnFit(
        name="rnn-gru",
        cell="gru",
        features=8,
        units=64,
        batch_size=32,
        epochs=2,
        odd=_ODD | {"units": 67},
    ),
    RnnFit(
        name="large-lstm",
        cell="lstm",
        sequences=512,
        features=32,
        units=256,
        batch_size=64,
        epochs=1,
        odd={"sequences": 531, "steps": 47, "features": 35, "units": 247, "batch_size": 59},
    ),
    RnnPredict(
        name="answer-lstm",
        cell="lstm",
        features=8,
        units=64,
        batch_size=32,
        epochs=2,
        odd=_ODD | {"units": 61},
    ),
    TdnnFit(
        name="tdnn",
        features=8,
        hidden=(32, 32),
        delays=4,
        batch_size=32,
        epochs=3,
        odd={**_ODD, "hidden": (35, 29)},
    ),
]
