"""Pictures of forecasts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ncfast._input.arrays import Array, Data, as_targets
from ncfast._input.frames import is_pandas
from ncfast._input.series import index_of
from ncfast._models.narx import NARX
from ncfast.plot._common import axes, legend, plain, require_kind


def _column(values: Data, name: str, series: int) -> Array:
    array = as_targets(values, name)
    return array.reshape(len(array), -1)[:, series]


def _times(index: Any) -> Any:
    """What matplotlib can place."""
    if hasattr(index, "to_timestamp"):
        return index.to_timestamp()
    return index.total_seconds() if hasattr(index, "total_seconds") else index


def forecast(
    model: NARX,
    steps: int,
    exog: Data = None,
    y_past: Data = None,
    exog_past: Data = None,
    *,
    actual: Data = None,
    series: int = 0,
    coverage: float | None = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw a closed-loop forecast, after the past that it continues.

    Parameters
    ----------
    model : NARX
        A fitted model.
    steps, exog, y_past, exog_past
        As for `NARX.forecast`. All of `y_past` is drawn.
    actual : array of shape (steps,) or (steps, series), optional
        What really followed; it may end sooner than the forecast.
    series : int
        Which of several series to draw.
    coverage : float or None
        That of the band from `NARX.forecast_interval`. There is none for None, or if the model has
        no record of its errors.
    ax : matplotlib Axes, optional
    """
    require_kind(model, NARX)
    future = model.forecast(steps, exog, y_past, exog_past)
    if not 0 <= series < model.n_series_:
        raise ValueError(f"series must be from 0 to {model.n_series_ - 1}; got {series}")
    known = 0 if y_past is None else len(y_past)
    before, after = np.arange(known), known + np.arange(steps)
    ax = axes(ax)
    ax.set_xlabel("step")
    if is_pandas(future):
        name = future.name if future.ndim == 1 else future.columns[series]
        ax.set_ylabel("" if name is None else plain(name))
        past = index_of(y_past)
        if past is None or past.dtype.kind == future.index.dtype.kind:
            before, after = _times(before if past is None else past), _times(future.index)
            ax.set_xlabel(plain(future.index.name or ""))

    lines: dict[str, Any] = {}
    if y_past is not None:
        (lines["past"],) = ax.plot(before, _column(y_past, "y_past", series), color="0.25")
    if actual is not None:
        truth = _column(actual, "actual", series)[:steps]
        (lines["actual"],) = ax.plot(after[: len(truth)], truth, color="0.75", linewidth=3.5)
    (lines["forecast"],) = ax.plot(
        after, _column(future, "forecast", series), color="C1", marker="." if steps < 50 else None
    )
    if coverage is not None and "spread" in model._fitted_core().record():
        ends = model.forecast_interval(steps, exog, y_past, exog_past, coverage=coverage)
        low, high = np.reshape(np.asarray(ends), (steps, -1, 2))[:, series].T
        band = ax.fill_between(after, low, high, color="C1", alpha=0.2, linewidth=0)
        lines[f"{100 * coverage:g}% interval"] = band
    legend(ax, lines.values(), lines)
    return ax
