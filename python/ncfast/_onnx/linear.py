"""Single layers, threshold networks and Fisher's discriminants."""

from dataclasses import replace

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Answers, Record, best_class, exports, from_logits
from ncfast._onnx.cancellation import float32_error
from ncfast._onnx.distances import Rows
from ncfast._onnx.graph import Value
from ncfast._onnx.layers import ACTIVATIONS, dense, scaled, unscaled
from ncfast._onnx.rbf import radial_units, typical_units


@exports("ThresholdNetwork")
def threshold_network(record: Record, x: Value) -> Answers:
    for layer in range(record["n_layers"]):
        x = dense(record, x.to(np.float64), f"layer{layer}") >= 0
    return Answers(values=x.to(np.int64))


@exports("SingleLayerRegressor")
def regressor(record: Record, x: Value) -> Answers:
    net = dense(record, scaled(record, x), "output")
    return Answers(values=unscaled(record, ACTIVATIONS[record["activation"]](net)))


@exports("HebbianNetwork")
def hebbian(record: Record, x: Value) -> Answers:
    net = dense(record, scaled(record, x), "output")
    return Answers(winners=net.argmax(), transform=net)


@exports("Perceptron")
def perceptron(record: Record, x: Value) -> Answers:
    scores, classes = dense(record, scaled(record, x), "output"), len(record["classes"])
    if record["multiclass"] == "ovo" and classes > 2:
        # A pair's unit fires for its higher class. Summed margins break ties between the votes.
        low, high = (np.eye(classes)[members] for members in np.triu_indices(classes, 1))
        wins = (scores > 0).to(x.dtype).affine(high - low, low.sum(axis=0))
        margin = scores @ (high - low)
        scores = wins + margin / (3 * (margin.op("Abs") + 1))
    return Answers(winners=best_class(scores, len(record["output_bias"])), scores=scores)


def _discriminant(record: Record, features: Value, typical: Array) -> Answers:
    features.graph.float32_errors.append(float32_error(typical, record["output_weights"]))
    answers = from_logits(dense(record, features, "output"), len(record["output_bias"]))
    return replace(answers, transform=dense(record, features, "projection"))


@exports("FisherDiscriminant")
def fisher(record: Record, x: Value) -> Answers:
    # Near-collinear columns get large weights that cancel, which float32 would not survive.
    return _discriminant(
        record, Rows.complete(record, x).values, np.ones(len(record["input_mean"]))
    )


@exports("KernelFisherDiscriminant")
def kernel_fisher(record: Record, x: Value) -> Answers:
    basis = record["kernel"], record["landmarks"], record["width"]
    units = radial_units(Rows.complete(record, x).values, *basis)
    return _discriminant(record, units, typical_units(*basis))
