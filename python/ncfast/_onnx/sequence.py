"""Recurrent and time-delay networks. onnxruntime has their layers in float32 only."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Answers, Record, exports
from ncfast._onnx.graph import Value, concatenate
from ncfast._onnx.layers import ACTIVATIONS, scaled, unscaled

# The operator, the place of each of its gates among PyTorch's, and its attributes.
_CELLS: dict[str, tuple[str, list[int], dict[str, Any]]] = {
    "elman": ("RNN", [0], {}),
    "gru": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "lstm": ("LSTM", [0, 3, 1, 2], {}),
}

# From (sequences, steps, units) to (sequences, units).
_POOLINGS: dict[str, Callable[[Value], Value]] = {
    "mean": lambda h: h.reduce("Mean", axis=1, keep=False),
    "last": lambda h: h.take(-1, axis=1),
    "max": lambda h: h.reduce("Max", axis=1, keep=False),
    "positive": lambda h: (h > 0).to(h.dtype).reduce("Mean", axis=1, keep=False),
}


def _recurrent_layer(record: Record, level: int, x: Value) -> Value:
    """Takes and gives (steps, sequences, units)."""
    kind, order, attributes = _CELLS[record["cell"]]
    units = int(record["hidden_sizes"][level])

    def gates(name: str) -> Array:
        matrix: Array = record[f"{name}_l{level}"].T
        return matrix.reshape(len(order), units, -1)[order].reshape(1, len(order) * units, -1)

    biases = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)[..., 0]
    weights = gates("weight_ih"), gates("weight_hh")
    return x.op(kind, *weights, biases, hidden_size=units, **attributes).op("Squeeze", [1])


def _delay_layer(record: Record, level: int, x: Value) -> Value:
    """Takes and gives (sequences, units, steps)."""
    delay, units = int(record["delays"][level]), record["hidden_sizes"][level]
    taps = record[f"weight_l{level}"].reshape(delay + 1, -1, units).T
    biases, dilation = record[f"bias_l{level}"].ravel(), int(record["dilations"][level])
    net = x.op("Conv", taps, biases, pads=[delay * dilation, 0], dilations=[dilation])
    return ACTIVATIONS[record["activation"]](net)


@exports("RNNClassifier", "RNNRegressor", "TDNNClassifier", "TDNNRegressor")
def sequence_network(record: Record, x: Value) -> Answers:
    layer, axes = (_recurrent_layer, [1, 0, 2]) if "cell" in record else (_delay_layer, [0, 2, 1])
    inputs = scaled(record, x).to(np.float32).op("Transpose", perm=axes)
    levels = range(len(record["hidden_sizes"]))
    features = []
    for chain in [[level] for level in levels] if record["side_by_side"] else [list(levels)]:
        hidden = inputs
        for level in chain:
            hidden = layer(record, level, hidden)
        hidden = hidden.op("Transpose", perm=axes)
        if record["targets"] == "sequence":
            features += [_POOLINGS[kind](hidden) for kind in np.atleast_1d(record["pooling"])]
        else:
            features.append(hidden)
    hidden = concatenate(features) if len(features) > 1 else features[0]
    net = hidden.op("MatMul", record["weight_out"]) + record["bias_out"].ravel()
    if "classes" in record:
        return Answers(winners=net.argmax(), probabilities=net.op("Softmax"))
    return Answers(values=unscaled(record, net.to(x.dtype)))
