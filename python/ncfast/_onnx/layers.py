"""Scaling, units and layers, which the families share."""

from collections.abc import Callable

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Record
from ncfast._onnx.graph import Value

ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda z: z,
    # onnxruntime's Sigmoid loses the small values, whose ratios a classifier needs.
    "logistic": lambda z: 1 / (1 + (-z).op("Exp")),
    "tanh": lambda z: z.op("Tanh"),
    "relu": lambda z: z.op("Relu"),
    "gaussian": lambda z: (-z * z).op("Exp"),
    "softmax": lambda z: z.op("Softmax"),
    "exp": lambda z: z.op("Exp"),
}


def checked(x: Value, name: str, allow_nan: bool = False) -> Value:
    """`x`, by way of a node that fails if `predict` would refuse it.

    ONNX has no assertion, but an index out of bounds is an error, which quotes the node's name.
    """
    known = x.like(0).where(x.is_nan(), x) if allow_nan else x
    spoilt = (known - known).op("ReduceSum", keepdims=0).is_nan()
    empty = x.op("Size", dtype=np.int64) < 1  # onnxruntime's LSTM would abort the process.
    rule = f"{name} must not be empty or hold {'infinity' if allow_nan else 'NaN or infinity'}"
    return x + x.like([0]).op("Gather", spoilt.op("Or", empty).to(np.int64), name=rule)


def scaled(record: Record, x: Value) -> Value:
    """From inputs to the model's units. Folded into weights, the mean would cancel digits."""
    scale: Array = record["input_scale"]
    return x.minus(record["input_mean"]) * (1 / scale)


def unscaled(record: Record, y: Value) -> Value:
    """From the model's units to raw targets."""
    return y * y.like(record["target_scale"]) + y.like(record["target_mean"])


def dense(record: Record, x: Value, name: str) -> Value:
    """The net inputs of the single layer that is stored under `name`."""
    return x.affine(record[f"{name}_weights"], record[f"{name}_bias"])


def network(record: Record, x: Value, layers: range, prefix: str = "") -> Value:
    """Runs `x` through these layers of a perceptron, up to the net inputs of the last."""
    for layer in layers:
        if layer > layers.start:
            names = record["activation"]
            x = ACTIVATIONS[names if isinstance(names, str) else names[layer - 1]](x)
        x = x.affine(record[f"{prefix}weights_{layer}"], record[f"{prefix}biases_{layer}"])
    return x
