"""Scaling, units and layers, which the families share."""

from collections.abc import Callable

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
    """The input `x`, after noting which of its cells `predict` would refuse."""
    infinite = x.op("IsInf", dtype=bool)
    x.graph.refused_cells.append(infinite if allow_nan else infinite.op("Or", x.is_nan()))
    return x


def weighted_median(values: Value, weights: Array) -> Value:
    """The least value along the last axis that has half the weight at or below it."""

    def count(j: Value, below: Value) -> list[Value]:
        counts = values >= values.take(j.reshape(1), axis=-1)
        return [below + counts.to(values.dtype) * j.lookup(weights, values.dtype)]

    (below,) = values.graph.loop(len(weights), [values * 0], count)
    candidates = values.where(below >= weights.sum() / 2, values.reduce("Max"))
    return candidates.reduce("Min", keep=False)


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
