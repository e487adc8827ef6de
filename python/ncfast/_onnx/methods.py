"""From a fitted estimator to the graph of its methods, where both back ends start."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils import get_tags

from ncfast._base.estimator import Estimator
from ncfast._base.tabular import PROBABILITIES, SCORES, TRANSFORM, VALUES
from ncfast._input.arrays import compute_dtype
from ncfast._onnx import ensemble, linear, mixture, mlp, narx, prototype, rbf, sequence
from ncfast._onnx.answers import Answers, Record, answer
from ncfast._onnx.encoder import Encoder
from ncfast._onnx.graph import Graph, Port, Shape, Value, concatenate
from ncfast._onnx.layers import checked
from ncfast._onnx.streaming import State, WindowedGraph, carry_state

# Importing a family registers its exporters.
_FAMILIES = (ensemble, linear, mixture, mlp, prototype, rbf, sequence)


@dataclass(frozen=True)
class Methods:
    graph: Graph
    record: Record
    ports: dict[str, Port]
    """An output for each method, with `predict` first. Classes are given by their place."""
    winners: Value | None
    valid: Port
    """Whether the model would take each row, each sequence, or NARX's one series."""
    next_state: Port | None


def has_steps(model: Estimator[Any]) -> bool:
    return model._fitted_core().kind == "NARX" or bool(get_tags(model).input_tags.three_d_array)


@contextmanager
def exporting(model: Estimator[Any], function: str) -> Iterator[None]:
    """Refuses all but fitted estimators, and names the model in the errors of the block."""
    if not isinstance(model, Estimator):
        raise TypeError(f"{function} takes a fitted ncfast estimator; got {_describe(model)}")
    kind = model._fitted_core().kind
    try:
        yield
    except ValueError as error:
        raise ValueError(f"This {kind} cannot be exported: {error}") from None


def methods_of(
    model: Estimator[Any], dtype: DTypeLike, stateful: bool = False, for_c: bool = False
) -> Methods:
    """For C, a stateful graph takes one step at a time, and needs no operators for whole layers."""
    record = model._fitted_core().record()
    real = compute_dtype(dtype, np.dtype(record["dtype"]))
    if stateful and not has_steps(model):
        raise ValueError("it has no state; stateful=True is for RNNs, TDNNs and NARX")
    if real == "float32" and record["dtype"] == "float64":
        _warn_if_coarse(record)
    if record["kind"] == "NARX":
        return _series_methods(record, real, stateful, for_c)

    graph, takes, width = Graph(), get_tags(model).input_tags, model._fitted_core().n_features
    graph.float64_is_sure = for_c or real == "float64"
    axes: Shape = ("sequences", "steps") if takes.three_d_array else ("rows",)
    x = checked(graph.input("X", real, (*axes, width)), "X", takes.allow_nan)
    if takes.three_d_array and not for_c:
        x = _not_empty(x, width)
    said = answer(record, x if takes.three_d_array else Encoder.of(record).encode(x))
    ports = _ports(model, record, said, axes, real)
    state = carry_state(graph, [it.value for it in ports.values()], for_c) if stateful else None
    (refused,) = graph.refused_cells
    valid = _none_of(refused, len(axes))
    next_state = state.next(valid) if state else None
    winners = said.winners if "predict" in ports and not record.get("multilabel") else None
    return Methods(graph, record, ports, winners, Port(valid, axes[:1]), next_state)


def _series_methods(record: Record, real: str, stateful: bool, one_step: bool) -> Methods:
    graph = WindowedGraph(narx.reach(record), real) if stateful else Graph()
    predict = narx.predict(record, graph, real)
    valid = _none_of(concatenate(graph.refused_cells).op("Unsqueeze", [0]), 2)
    state: State | None = None
    if isinstance(graph, WindowedGraph):
        predict, state = graph.new_steps(predict, one_step), graph.state
    next_state = state.next(valid) if state else None
    return Methods(graph, record, {"predict": predict}, None, Port(valid, (1,)), next_state)


def _none_of(flags: Value, axes: int) -> Value:
    """Whether no flag is set, over the last axes."""
    count = flags.to(np.int64)
    for _ in range(axes):
        count = count.reduce("Sum", keep=False)
    return count < 1


def _not_empty(x: Value, width: int) -> Value:
    """`x`, by way of a reshape that fails if it is empty. onnxruntime's LSTM would abort."""
    lengths = x.op("Shape", dtype=np.int64).part(0, 2).at_least(1)
    return x.op(
        "Reshape", concatenate([lengths, lengths.like([width])]), name="X must not be empty"
    )


def _ports(
    model: Estimator[Any], record: Record, said: Answers, axes: Shape, real: str
) -> dict[str, Port]:
    rows = axes[:1] if record.get("targets") == "sequence" else axes

    def port(value: Value | None, verb: int, flat: bool = False) -> Port | None:
        if value is None:
            return None
        width = record["n_outputs"] if len(axes) > 1 else model._fitted_core().output_size(verb)
        value = value.to(real) if value.dtype.kind == "f" else value
        if flat and width == 1:
            return Port(value.op("Squeeze", [-1]), rows)
        return Port(value, (*rows, width))

    if record.get("multilabel") and said.probabilities is not None:
        predict = port((said.probabilities > 0.5).to(np.int64), PROBABILITIES)
    elif said.winners is not None:
        predict = Port(said.winners, rows)
    else:
        predict = port(said.values, VALUES, flat=True)
    ports = {
        "predict": predict,
        "predict_proba": port(said.probabilities, PROBABILITIES),
        "decision_function": port(said.scores, SCORES, flat=True),
        "score_samples": port(said.values, VALUES, flat=True)
        if said.ordinariness is None
        else Port(said.ordinariness.to(real), rows),
        "transform": port(said.transform, TRANSFORM),
        "reconstruct": port(said.values, VALUES),
    }
    ports["score_samples"] = ports.pop("score_samples")  # Last, to leave the others their places.
    return {name: it for name, it in ports.items() if it is not None and hasattr(model, name)}


def _describe(thing: Any) -> str:
    if isinstance(thing, type):
        return f"the class {thing.__name__}"
    return f"{type(thing).__module__.partition('.')[0]}'s {type(thing).__name__}"


def _warn_if_coarse(record: Record) -> None:
    """Warns of a column whose standard deviation is less than a hundred of float32's steps."""
    for name in ("input", "target"):
        if f"{name}_mean" not in record:
            continue
        size, spread = np.abs(record[f"{name}_mean"]), record[f"{name}_scale"]
        if name == "input" and "seen_inputs" in record:
            spread = np.sqrt(record["seen_inputs"][0]["variance"])
        else:  # These scales stand for a column that is not standardised, and a constant target.
            spread = np.where((spread == 1) | (spread == 1e-7 * size), 0, spread)
        coarse = (spread > 0) & (spread < 100 * float(np.finfo(np.float32).eps) * size)
        if coarse.any():
            first = column = coarse.argmax()
            if name == "input" and "encoder" in record:
                column = Encoder.of(record).features[first]
            warnings.warn(
                f"float32 is too coarse for {name} column {column}, which varies by "
                f"{spread[first]:.3g} around {size[first]:.3g}; pass dtype='float64'",
                stacklevel=5,
            )
            return
