"""Pictures of how any model trains, decides and errs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from ncfast._bias_variance import BiasVariance
from ncfast._input.arrays import Data, as_numbers
from ncfast._input.columns import column_names
from ncfast.plot._common import axes, class_colors, feature_name, legend, plain


def training_curve(model: Any, ax: Axes | None = None) -> Axes:
    """The loss after each pass, and the validation loss with its lowest point if there is one.

    `model` is a fitted estimator, or a dict of them by name to compare.
    """
    named = model if isinstance(model, Mapping) else {"training": model}
    for one in named.values():
        check_is_fitted(one)
        if not len(getattr(one, "loss_curve_", ())):
            raise ValueError(f"this {type(one).__name__} has no loss curve")
    ax = axes(ax)
    lines, labels, lowest = [], [], math.inf
    for name, one in named.items():
        passes = np.arange(1, len(one.loss_curve_) + 1)
        lines += ax.plot(passes, one.loss_curve_)
        labels.append(name)
        lowest = min(lowest, *one.loss_curve_)
        if held_out := getattr(one, "validation_loss_curve_", None):
            style: dict[str, Any] = {
                "color": lines[-1].get_color(),
                "markevery": [int(np.argmin(held_out))],
            }
            lines += ax.plot(passes[-len(held_out) :], held_out, "o--", **style)
            labels.append(f"{name}, validation" if named is model else "validation")
    ax.set(xlabel="pass", ylabel="loss", yscale="log" if lowest > 0 else "linear")
    legend(ax, lines, labels)
    return ax


def decision_regions(
    model: Any, X: Data, y: Data = None, ax: Axes | None = None, *, resolution: int = 300
) -> Axes:
    """The class that a model of two features gives each point of the plane, with the rows `X`.

    The rows are coloured by `y`, or by their predicted class.
    """
    points = as_numbers(X, "X")
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"decision_regions needs two features; X has shape {points.shape}")
    if y is not None and np.size(y) != len(points):
        raise ValueError(f"y has shape {np.shape(y)}, but X has {len(points)} rows")
    low, high = np.nanmin(points, axis=0).astype(float), np.nanmax(points, axis=0).astype(float)
    margin = np.where(high > low, 0.08 * (high - low), 1)
    across, up = np.linspace(low - margin, high + margin, resolution).T
    grid: Any = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    if column_names(X):
        columns = dict(zip(getattr(X, "column_names", X.columns), grid.T, strict=True))
        grid = getattr(type(X), "from_pydict", type(X))(columns)  # Arrow has no constructor.
    regions = model.predict(grid)
    labels = np.asarray(model.predict(X) if y is None else y).ravel()
    classes = np.union1d(regions, labels)
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError("decision_regions needs classes, but got continuous predictions or y")
    ax = axes(ax)
    colours = class_colors(len(classes))
    # An image, as a legend would search every cell of a mesh for a free place.
    image = 0.7 + 0.3 * colours[np.searchsorted(classes, regions).reshape(resolution, resolution)]
    ax.imshow(image, extent=(across[0], across[-1], up[0], up[-1]), origin="lower", aspect="auto")
    size = np.clip(1600 / len(points), 16, 80)
    groups = [points[labels == label] for label in classes]
    dots = [
        ax.scatter(rows[:, 0], rows[:, 1], s=size, color=colour, edgecolor="white", linewidth=0.4)
        for rows, colour in zip(groups, colours, strict=True)
    ]
    ax.set(xlabel=feature_name(model, 0), ylabel=feature_name(model, 1))
    legend(ax, dots, classes, ncols=math.ceil(len(classes) / 10))
    return ax


def bias_variance(
    results: BiasVariance | Mapping[Any, BiasVariance], ax: Axes | None = None
) -> Axes:
    """Squared bias and variance stacked, for one result of `ncfast.bias_variance` or a dict."""
    ax = axes(ax)
    named = results if isinstance(results, Mapping) else {"": results}
    places = range(len(named))
    biases = [result.bias2 for result in named.values()]
    variances = [result.variance for result in named.values()]
    bars = [ax.bar(places, biases), ax.bar(places, variances, bottom=biases)]
    ax.set_xticks(places, [plain(name) for name in named])
    ax.set_ylabel("squared error")
    ax.legend(bars, ["bias²", "variance"])
    return ax
