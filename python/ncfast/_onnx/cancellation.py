"""Large weights that cancel, on runtimes such as OpenVINO that compute float64 as float32.

Numbers are split into a coarse part, whose sums and products float32 holds exactly, and a rest so
small that its rounding hardly counts. Unlike compensated sums, this survives a runtime's fusions.
"""

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.graph import Value

# The most, in deviations of the target or in logits, that a graph may owe to float64.
MOST_FLOAT32_ERROR = 4e-3
# What `split_gaussians` leaves of the error: the rests are about this size.
SPLIT_GAIN = 1e-3

_GRID = 2.0**-11
_TABLE_END = 8  # exp(-8) is itself as small as a rest.
_SLICES = 4


def float32_error(features: Array, weights: Array) -> float:
    """About how far float32 would put `features @ weights` off, in the worst of these rows."""
    return float(np.finfo(np.float32).eps * np.sqrt(np.square(features) @ weights**2).max())


def split_gaussians(x: Value, centers: Array, weights: Array, biases: Array) -> Value:
    """`exp(-|x - c|^2) @ weights + biases`."""
    coarse, rest = _exp_of_minus(*_squared_distances(x, centers))
    left, sums = np.vstack([weights, biases]), []
    for _ in range(_SLICES):
        # On this grid, no partial sum with coarse units needs more than 24 bits.
        bound = np.abs(left).sum(axis=0) + np.finfo(np.float32).eps
        part = _rounded(left, 2.0 ** np.ceil(np.log2(bound / _GRID) - 23))
        sums.append(coarse.affine(part[:-1], part[-1]))
        left = left - part
    return sum([*sums[1:], coarse.affine(left[:-1], left[-1]), rest @ weights], start=sums[0])


def _rounded(numbers: Array, grid: Array | float) -> Array:
    rounded: Array = np.round(numbers / grid) * grid
    return rounded


def _squared_distances(x: Value, centers: Array) -> tuple[Value, Value]:
    # On this grid, 24 bits hold the squared distances of rows up to twice as far out as a centre.
    reach = 3 * np.linalg.norm(centers, axis=1).max()
    grid = 2.0 ** np.ceil(np.log2(max(reach, 1)) - 12)
    x_coarse, c_coarse = (x / grid).op("Round") * grid, _rounded(centers, grid)
    x_rest, c_rest = x - x_coarse, centers - c_coarse
    coarse = x_coarse.affine(-2 * c_coarse.T, np.square(c_coarse).sum(axis=1))
    rest = x.affine(-2 * c_rest.T, (c_rest * (centers + c_coarse)).sum(axis=1))
    rest = rest + x_rest @ (-2 * c_coarse.T) + (x_rest * (x + x_coarse)).reduce("Sum")
    return coarse + (x_coarse * x_coarse).reduce("Sum"), rest


def _exp_of_minus(coarse: Value, rest: Value) -> tuple[Value, Value]:
    """From the nearest entry of a table, and a series that is exact in float64."""
    table = np.exp(-np.arange(0, _TABLE_END + _GRID, _GRID))
    whole = coarse + rest
    near = whole.op("Abs") < _TABLE_END
    steps = (whole / _GRID).op("Round").where(near, 0)
    places, r = steps.to(np.int64), (steps * _GRID - coarse) - rest
    high, low = (
        places.lookup(it) for it in (_rounded(table, _GRID), table - _rounded(table, _GRID))
    )
    change = (high + low) * r * (1 + r * (1 / 2 + r * (1 / 6 + r / 24)))
    return high.where(near, 0), (low + change).where(near, (-whole).op("Exp"))
