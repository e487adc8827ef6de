"""NARX, one step ahead."""

from collections.abc import Iterable

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Record
from ncfast._onnx.graph import Graph, Port, Value, concatenate
from ncfast._onnx.layers import checked, network, scaled


def _mean_over_lags(cells: Value, lags: int, series: int) -> Value:
    return cells.reshape(-1, lags, series).reduce("Sum", 1, keep=False) / lags


def _series_reach(record: Record) -> int:
    back = int(max(record["lags"], default=0) + record["differences"])
    return max(back, 2) if record["series_scaling"] == "each" else back


def reach(record: Record) -> int:
    """The steps that a prediction reads back."""
    return int(max((_series_reach(record), *record["exog_lags"])))


def predict(record: Record, graph: Graph, dtype: str) -> Port:
    """Declares the inputs `y` and `exog`, and predicts each step from those before it."""
    series, channels = record["n_series"], len(record["input_mean"])
    sources = [("y", series), ("exog", channels - series)]
    tables = [
        checked(graph.input(name, dtype, ("steps", width)), name, allow_nan=True)
        for name, width in sources
        if width > 0
    ]
    tape = scaled(record, concatenate(tables))

    steps = graph.constant(0, np.int64).op("Range", tape.length(), 1).reshape(-1, 1)
    cells = tape.reshape(-1)

    def delayed(lags: Iterable[int], first: int, width: int) -> Value:
        """(steps, lags * width): cells of the flattened tape, at fixed offsets from each step."""
        offsets = [first + channel - lag * channels for lag in lags for channel in range(width)]
        return cells.take((steps * channels + offsets).at_least(0))

    def carried(lags: Array) -> Value:
        """The values of the series whose differences would be zero."""
        last = delayed(lags + 1, 0, series)
        return last if differences == 1 else last * 2 - delayed(lags + 2, 0, series)

    lags, exog_lags, differences = record["lags"], record["exog_lags"], record["differences"]
    centre, size = tape.like(np.zeros(series)), tape.like(record["change_scale"])
    if record["series_scaling"] == "each":
        back = _series_reach(record)
        window = np.arange(1, back + 1)
        changes = delayed(window[:-1], 0, series) - delayed(window[1:], 0, series)
        size = _mean_over_lags(changes.op("Abs"), back - 1, series)
        if differences == 0:
            centre = _mean_over_lags(delayed(window, 0, series), back, series)

    parts = []
    if len(lags):
        own = delayed(lags, 0, series) - carried(lags) if differences else delayed(lags, 0, series)
        each_lag = np.tile(np.arange(series), len(lags))
        divisor = size.where(size > 0, np.inf)  # A window that never moves stays where it is.
        parts.append((own - centre.take(each_lag, -1)) / divisor.take(each_lag, -1))
    if len(exog_lags):
        parts.append(delayed(exog_lags, series, channels - series))
    inputs = concatenate(parts)

    depth = len(record["hidden_layer_sizes"]) + 1
    ahead = network(record, inputs, range(depth))
    if depth > 1:
        ahead = ahead + inputs @ record["linear_weights"]
    ahead = ahead * size + centre
    if differences:
        ahead = ahead + carried(np.zeros(1, np.int64))
    raw = ahead * record["input_scale"][:series] + record["input_mean"][:series]
    predicted = raw.where(steps >= reach(record), np.nan)
    return (
        Port(predicted.reshape(-1), ("steps",))
        if series == 1
        else Port(predicted, ("steps", series))
    )
