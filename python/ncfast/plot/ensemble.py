"""Pictures of committee machines."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from ncfast._input.arrays import Array, Data, as_numbers
from ncfast._models.experts import MixtureOfExpertsClassifier, MixtureOfExpertsRegressor
from ncfast.plot._common import axes, feature_name, legend, require_kind

_STEPS = 300
_MARKERS = "o^sDvP*X<>"


def experts(
    model: MixtureOfExpertsClassifier | MixtureOfExpertsRegressor,
    X: Data,
    y: Data = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Show how a mixture of experts shares out its inputs.

    A regressor of one feature and one target is drawn as each expert's curve with a band of two
    standard deviations, fading where the gate turns away from it. A model of two features is drawn
    as the plane, coloured by the gate.

    Parameters
    ----------
    model : MixtureOfExpertsClassifier or MixtureOfExpertsRegressor
        A fitted model.
    X : array of shape (rows, 1) or (rows, 2)
        Rows that set the range, and are drawn as points.
    y : array of shape (rows,), optional
        Their targets, or their labels, which set the markers.
    ax : Axes, optional
    """
    require_kind(model, MixtureOfExpertsClassifier, MixtureOfExpertsRegressor)
    count = model.gate(X).shape[1]  # Also checks the model and the columns.
    rows = as_numbers(X, "X").astype(float)
    # A copy without names takes the plain grid with no warning.
    core = model._fitted_core().clone()
    core.feature_names = []
    unnamed = model._from_core(core)
    colors = to_rgba_array([f"C{k}" for k in range(count)])
    curves = rows.shape[1] == 1 and np.ndim(getattr(model, "noise_", 0)) == 1
    if not curves and rows.shape[1] != 2:
        raise ValueError(
            "plot.experts needs two features, or a regressor of one feature and one target; "
            f"got a {type(model).__name__} of {rows.shape[1]}"
        )
    ax = axes(ax)
    entries: list[tuple[Any, object]] = [
        (Line2D([], [], color=color, linewidth=3), f"expert {k}") for k, color in enumerate(colors)
    ]
    if curves:
        entries += _draw_curves(ax, unnamed, rows[:, 0], y, colors)
    else:
        entries += _draw_plane(ax, unnamed, rows, y, colors)
    ax.set(xlabel=feature_name(model, 0), ylabel="y" if curves else feature_name(model, 1))
    legend(ax, [handle for handle, _ in entries], [label for _, label in entries], fontsize="small")
    return ax


def _span(values: Array) -> Array:
    margin = 0.03 * np.ptp(values) or 0.5
    return np.linspace(values.min() - margin, values.max() + margin, _STEPS)


def _draw_curves(
    ax: Axes, model: Any, x: Array, y: Data, colors: Array
) -> list[tuple[Any, object]]:
    grid = _span(x)
    gate, means = model.gate(grid[:, None]), model.expert_predictions(grid[:, None])
    for share, mean, noise, color in zip(gate.T, means.T, model.noise_, colors, strict=True):
        points = np.column_stack([grid, mean])
        pieces = list(np.stack([points[:-1], points[1:]], axis=1))
        fading = np.tile(color, (len(pieces), 1))
        fading[:, 3] = np.sqrt(share[1:].clip(0, 1))
        ax.add_collection(LineCollection(pieces, colors=fading, linewidths=2), autolim=False)
        band = mean - 2 * noise, mean + 2 * noise
        ax.fill_between(grid, *band, where=share > 0.1, color=color, alpha=0.15, linewidth=0)
    if y is not None:
        ax.scatter(x, as_numbers(y, "y"), s=6, color="0.6", linewidths=0, zorder=1)
    (line,) = ax.plot(grid, model.predict(grid[:, None]), "k--", linewidth=1)
    return [(line, "mean")]


def _draw_plane(ax: Axes, model: Any, X: Array, y: Data, colors: Array) -> list[tuple[Any, object]]:
    across, up = _span(X[:, 0]), _span(X[:, 1])
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    image = (model.gate(grid) @ colors).clip(0, 1).reshape(_STEPS, _STEPS, 4)
    extent = across[0], across[-1], up[0], up[-1]
    ax.imshow(image, extent=extent, origin="lower", aspect="auto", alpha=0.4)
    style: dict[str, Any] = {"s": 14, "facecolors": "none", "edgecolors": "0.15", "linewidths": 0.6}
    if y is None or not hasattr(model, "classes_"):
        ax.scatter(X[:, 0], X[:, 1], **style)
        return []
    labels = np.asarray(y).ravel()
    return [
        (ax.scatter(*X[labels == label].T, marker=_MARKERS[code % len(_MARKERS)], **style), label)
        for code, label in enumerate(model.classes_)
    ]
