"""From a fitted estimator to a whole ONNX model: labels, refused rows, outputs and metadata."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper

from ncfast._base.estimator import Estimator
from ncfast._config import __version__
from ncfast._input.arrays import Array
from ncfast._input.labels import classes_of
from ncfast._onnx.cancellation import MOST_FLOAT32_ERROR
from ncfast._onnx.encoder import Encoder
from ncfast._onnx.graph import Port, Value
from ncfast._onnx.methods import exporting, methods_of
from ncfast._onnx.onnx_writer import OPSET, write_graph


def export(
    model: Estimator[Any], dtype: DTypeLike, outputs: Sequence[str] | None, stateful: bool
) -> onnx.ModelProto:
    with exporting(model, "to_onnx"):
        methods = methods_of(model, dtype, stateful)
        graph, record = methods.graph, methods.record
        error = max(graph.float32_errors, default=0)
        if error > MOST_FLOAT32_ERROR and not graph.float64_is_sure:
            raise ValueError(
                "its weights are large and cancel, so a runtime that computes in float32 would be "
                f"off by about {error:.1g}; pass dtype='float64' and use a runtime "
                "that has float64, or fit with a larger alpha"
            )
        ports = {name: _marked(it, methods.valid.value) for name, it in methods.ports.items()}
        if "classes" in record and not record.get("multilabel"):
            places, shape = ports["predict"]
            ports["predict"] = Port(_labelled(places, _labels(model)), shape)
        state = {"next_state": methods.next_state} if methods.next_state else {}
        ports = _chosen(ports | {"valid": methods.valid} | state, outputs) | state
        written = write_graph(graph, record["kind"], ports)

    opsets = [helper.make_opsetid("", OPSET)]
    exported = helper.make_model(
        written,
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


def _marked(port: Port, valid: Value) -> Port:
    """With NaN, or -1 for integers, where the model would refuse the input."""
    mask = valid.reshape(-1, *[1] * (len(port.shape) - 1))
    return Port(port.value.where(mask, np.nan if port.value.dtype.kind == "f" else -1), port.shape)


def _labelled(places: Value, labels: Array) -> Value:
    """A place of -1 gets the nearest thing to no label that the type has."""
    none = {"f": np.nan, "O": "", "b": False}.get(labels.dtype.kind, -1)
    return (places + 1).lookup(np.concatenate([np.array([none]).astype(labels.dtype), labels]))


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
