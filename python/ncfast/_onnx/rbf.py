"""Radial basis functions, in float64 as in the core: their output weights are large and cancel."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Answers, Record, exports, from_logits
from ncfast._onnx.cancellation import (
    MOST_FLOAT32_ERROR,
    SPLIT_GAIN,
    float32_error,
    split_gaussians,
)
from ncfast._onnx.distances import Rows, squared_distances
from ncfast._onnx.graph import Graph, Value, concatenate
from ncfast._onnx.layers import unscaled
from ncfast._onnx.trace import Trace

_TYPICAL_ROWS = 32

# Functions of the squared distance in widths.
_KERNELS: dict[str, Callable[[Value], Value]] = {
    "gaussian": lambda r2: (r2 * -0.5).op("Exp"),
    "multiquadric": lambda r2: (1 + r2).op("Sqrt"),
    "inverse_multiquadric": lambda r2: 1 / (1 + r2).op("Sqrt"),
    "thin_plate": lambda r2: r2 * 0.5 * r2.at_least(1e-37).op("Log"),
}


def radial_units(x: Value, kernel: str, centers: Array, widths: Array | float) -> Value:
    """(rows, centres), for one width or a width for each centre."""
    squared = squared_distances(Rows(x), centers, detail=float(np.min(widths)))
    return _KERNELS[kernel](squared / np.square(widths))


def typical_units(kernel: str, centers: Array, widths: Array | float) -> Array:
    """The activations at some of the centres, which stand for the training rows."""
    graph = Graph()
    rows = graph.constant(centers[:: 1 + len(centers) // _TYPICAL_ROWS], np.float64)
    units = radial_units(rows, kernel, centers, widths)
    return Trace(graph, graph.sequence)[units]


def _monomials(x: Value, features: int, degree: int) -> Value:
    """Those of exactly this degree, in the core's order."""
    product = x.take([0], axis=1) * 0 + 1
    for factors in zip(*combinations_with_replacement(range(features), degree), strict=True):
        product = product * x.take(factors, axis=1)
    return product


@exports("RBFRegressor", "RBFClassifier")
def rbf(record: Record, x: Value) -> Answers:
    inputs, stretch = Rows.complete(record, x).values, 1 / record["input_widths"]
    centers, coef = record["centers"] * stretch, record["coef"]
    kernel, widths = record["kernel"], record["center_widths"]
    units = radial_units(inputs * stretch, kernel, centers, widths)
    weights, tail_weights = np.split(coef, [len(centers)])
    net = units @ weights
    if not x.graph.float64_is_sure:
        error = float32_error(typical_units(kernel, centers, widths), weights)
        unit = np.sqrt(0.5) / widths[0]
        alike = kernel == "gaussian" and np.ptp(widths) == 0
        if error > MOST_FLOAT32_ERROR / 4 and alike:
            # The constant of the tail cancels with the weights, so it joins their sum.
            constant = tail_weights[:1].sum(axis=0)
            net = split_gaussians(inputs * (stretch * unit), centers * unit, weights, constant)
            tail_weights = tail_weights * (np.arange(len(tail_weights)) > 0)[:, None]
            error *= SPLIT_GAIN
        x.graph.float32_errors.append(error)
    if tail := [_monomials(inputs, len(stretch), power) for power in range(record["degree"] + 1)]:
        net = net + concatenate(tail) @ tail_weights
    if "classes" in record:
        return replace(from_logits(net, coef.shape[1]), transform=units)
    return Answers(values=unscaled(record, net), transform=units)
