"""What each kind of model answers, as values in a graph, and the table of those kinds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.graph import Value, concatenate

Record: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Answers:
    """The outputs of the C++ model: `winners` is (rows,), and the others are (rows, columns)."""

    winners: Value | None = None
    values: Value | None = None
    probabilities: Value | None = None
    scores: Value | None = None
    transform: Value | None = None
    ordinariness: Value | None = None
    """`score_samples`, (rows,), for a model whose `values` are something else."""


Exporter: TypeAlias = Callable[[Record, Value], Answers]

EXPORTERS: dict[str, Exporter] = {}


def exports(*kinds: str) -> Callable[[Exporter], Exporter]:
    """Registers a function from a model's record and its encoded input to its answers."""

    def register(exporter: Exporter) -> Exporter:
        EXPORTERS.update(dict.fromkeys(kinds, exporter))
        return exporter

    return register


def answer(record: Record, x: Value) -> Answers:
    if record["kind"] not in EXPORTERS:
        raise ValueError(f"{record['kind']} has no formulas to export")
    return EXPORTERS[record["kind"]](record, x)


def best_class(scores: Value, columns: int) -> Value:
    """A single score stands for the second of two classes."""
    return (concatenate([-scores, scores]) if columns == 1 else scores).argmax()


def contrast(scores: Value, classes: int) -> Value:
    """From a score for each class to `decision_function`, which has one column for two classes."""
    return scores.take([1], axis=1) - scores.take([0], axis=1) if classes == 2 else scores


def lowest_score(x: Value) -> float:
    """That of an impossible class: finite in the type of `x`, also after a subtraction."""
    return float(np.finfo(x.dtype).min) / 4


def log_shares(shares: Array, x: Value) -> Array:
    logs: Array = np.log(shares, out=np.full(len(shares), lowest_score(x)), where=shares > 0)
    return logs


def from_logits(logits: Value, columns: int) -> Answers:
    """The answers of a classifier with softmax outputs, or with one logistic output."""
    full = concatenate([logits * 0, logits]) if columns == 1 else logits
    return Answers(winners=full.argmax(), probabilities=full.op("Softmax"), scores=logits)
