"""From a fitted estimator to a whole ONNX model: inputs, labels, outputs and metadata."""

import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper
from sklearn.utils import get_tags

from ncfast._base.estimator import Estimator
from ncfast._base.tabular import PROBABILITIES, SCORES, TRANSFORM, VALUES
from ncfast._config import __version__
from ncfast._input.arrays import Array, compute_dtype
from ncfast._input.labels import classes_of
from ncfast._onnx import ensemble, linear, mixture, mlp, narx, prototype, rbf, sequence
from ncfast._onnx.answers import Record, answer
from ncfast._onnx.encoder import Encoder
from ncfast._onnx.graph import OPSET, Graph, Port, Shape, Value
from ncfast._onnx.layers import checked

# Importing a family registers its exporters.
_FAMILIES = (ensemble, linear, mixture, mlp, prototype, rbf, sequence)


def export(
    model: Estimator[Any], dtype: DTypeLike, outputs: Sequence[str] | None
) -> onnx.ModelProto:
    if not isinstance(model, Estimator):
        raise TypeError(f"to_onnx takes a fitted ncfast estimator; got {_describe(model)}")
    record = model._fitted_core().record()
    real = compute_dtype(dtype, np.dtype(record["dtype"]))
    kind, graph = record["kind"], Graph()
    try:
        if kind == "NARX":
            ports = {"predict": narx.predict(record, graph, real)}
        else:
            ports = _methods(model, record, graph, real)
        finished = graph.finish(kind, _chosen(ports, outputs))
    except ValueError as error:
        raise ValueError(f"This {kind} cannot be exported: {error}") from None
    if real == "float32" and record["dtype"] == "float64":
        _warn_if_coarse(record)

    opsets = [helper.make_opsetid("", OPSET)]
    exported = helper.make_model(
        finished,
        opset_imports=opsets,
        ir_version=helper.find_min_ir_version_for(opsets),
        producer_name="ncfast",
        producer_version=__version__,
    )
    notes = {"feature_names": record["feature_names"]}
    if "classes" in record:
        notes["classes"] = _labels(model).tolist()
    if "encoder" in record:
        encoder = Encoder.of(record)
        notes["levels"] = [encoder.levels.get(j) for j in range(len(encoder.slots))]
    helper.set_model_props(exported, {key: json.dumps(value) for key, value in notes.items()})
    return exported


def _describe(thing: Any) -> str:
    if isinstance(thing, type):
        return f"the class {thing.__name__}"
    return f"{type(thing).__module__.partition('.')[0]}'s {type(thing).__name__}"


def _methods(model: Estimator[Any], record: Record, graph: Graph, real: str) -> dict[str, Port]:
    """An output for each of the model's methods, with `predict` first."""
    core, takes = model._fitted_core(), get_tags(model).input_tags
    axes: Shape = ("sequences", "steps") if takes.three_d_array else ("rows",)
    rows = axes[:1] if record.get("targets") == "sequence" else axes
    x = graph.input("X", real, (*axes, core.n_features))
    x = checked(x, "X", takes.allow_nan)
    said = answer(record, x if takes.three_d_array else Encoder.of(record).encode(x))

    def port(value: Value | None, verb: int, flat: bool = False) -> Port | None:
        if value is None:
            return None
        width = record["n_outputs"] if takes.three_d_array else core.output_size(verb)
        value = value.to(real) if value.dtype.kind == "f" else value
        if flat and width == 1:
            return Port(value.op("Squeeze", [-1]), rows)
        return Port(value, (*rows, width))

    if record.get("multilabel") and said.probabilities is not None:
        predict = port((said.probabilities > 0.5).to(np.int64), PROBABILITIES)
    elif said.winners is not None:
        labels = said.winners.lookup(_labels(model)) if "classes" in record else said.winners
        predict = Port(labels, rows)
    else:
        predict = port(said.values, VALUES, flat=True)
    ports = {
        "predict": predict,
        "predict_proba": port(said.probabilities, PROBABILITIES),
        "decision_function": port(said.scores, SCORES, flat=True),
        "score_samples": port(said.values, VALUES, flat=True),
        "transform": port(said.transform, TRANSFORM),
        "reconstruct": port(said.values, VALUES),
    }
    return {name: it for name, it in ports.items() if it is not None and hasattr(model, name)}


def _labels(model: Estimator[Any]) -> Array:
    """The classes in a type that ONNX has."""
    classes = classes_of(model._fitted_core())
    kind = classes.dtype.kind
    if kind in "fiub" and classes.itemsize <= 8:
        return classes.astype(classes.dtype.newbyteorder("="))
    if kind in "OU":
        return classes.astype(object)
    if kind == "S" and all(label.isascii() for label in classes):
        return classes.astype(str).astype(object)
    raise ValueError(f"ONNX has no type for labels of {classes.dtype}; fit on integers or text")


def _chosen(ports: dict[str, Port], names: Sequence[str] | None) -> dict[str, Port]:
    if names is None:
        return ports
    wanted = [names] if isinstance(names, str) else list(names)
    if not wanted or not ports.keys() >= set(wanted):
        raise ValueError(f"outputs must be some of {list(ports)}; got {names!r}")
    return {name: ports[name] for name in wanted}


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
                stacklevel=4,
            )
            return
