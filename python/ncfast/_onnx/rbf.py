"""Radial basis functions, in float64 as in the core: their output weights are large and cancel."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Answers, Record, exports, from_logits
from ncfast._onnx.distances import Rows, squared_distances
from ncfast._onnx.graph import Value, concatenate
from ncfast._onnx.layers import unscaled

# Functions of the squared distance in widths.
_KERNELS: dict[str, Callable[[Value], Value]] = {
    "gaussian": lambda r2: (r2 * -0.5).op("Exp"),
    "multiquadric": lambda r2: (1 + r2).op("Sqrt"),
    "inverse_multiquadric": lambda r2: 1 / (1 + r2).op("Sqrt"),
    "thin_plate": lambda r2: r2 * 0.5 * r2.at_least(1e-300).op("Log"),
}


def radial_units(x: Value, kernel: str, centers: Array, widths: Array | float) -> Value:
    """(rows, centres), for one width or a width for each centre."""
    squared = squared_distances(Rows(x), centers, detail=float(np.min(widths)))
    return _KERNELS[kernel](squared / np.square(widths))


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
    units = radial_units(inputs * stretch, record["kernel"], centers, record["center_widths"])
    net = units @ coef[: len(centers)]
    if tail := [_monomials(inputs, len(stretch), power) for power in range(record["degree"] + 1)]:
        net = net + concatenate(tail) @ coef[len(centers) :]
    if "classes" in record:
        return replace(from_logits(net, coef.shape[1]), transform=units)
    return Answers(values=unscaled(record, net), transform=units)
