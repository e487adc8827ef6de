"""Pictures of the cells that prototypes win."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from scipy.spatial import Voronoi

from ncfast._input.arrays import Array, Data
from ncfast.plot._common import (
    axes,
    class_colors,
    input_name,
    legend,
    points_of,
    two_features,
)


def _prototypes(model: Any) -> Array:
    model._fitted_core()
    if getattr(model, "metric", "euclidean") != "euclidean":
        raise ValueError(f"voronoi needs the Euclidean metric; the map has {model.metric!r}")
    for name in ("prototypes_", "cluster_centers_", "codebook_"):
        if hasattr(model, name):
            return np.asarray(getattr(model, name))
    raise ValueError(f"voronoi needs an LVQClassifier, KMeans or SOM; got {type(model).__name__}")


def _stretch(model: Any, columns: list[int]) -> Array:
    """The map from two raw features to coordinates in which the model's distance is Euclidean."""
    scaling: Array = np.diag(1 / model.input_scale_[columns])
    if getattr(model, "rule", None) != "gmlvq":
        return scaling
    relevance = model.relevance_matrix_[np.ix_(columns, columns)]
    ridge = 1e-6 * np.trace(relevance) + 1e-30  # The matrix may have rank one.
    return np.asarray(scaling @ np.linalg.cholesky(relevance + ridge * np.eye(2)))


def _cells(sites: Array, corners: Array, stretch: Array) -> tuple[list[Array], Array]:
    """The polygons of the distinct sites, which cover the box of `corners`, and those sites."""
    centre = corners.mean(axis=0)
    stretch = stretch / np.abs((corners - centre)[:, :, None] * stretch).max()
    distinct, owners = np.unique((sites - centre) @ stretch, axis=0, return_index=True)
    # Four far sites close every cell, and win nothing inside the box.
    diagram = Voronoi(np.vstack([distinct, [[-20, 0], [20, 0], [0, -20], [0, 20]]]))
    vertices = diagram.vertices @ np.linalg.inv(stretch) + centre
    return [vertices[diagram.regions[region]] for region in diagram.point_region[:-4]], owners


def voronoi(
    model: Any,
    X: Data = None,
    y: Data = None,
    *,
    features: tuple[int | str, int | str] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw the prototypes, and the cell that each wins under the model's own distance.

    With more than two features, the cells are those of rows that lack all the others.

    Parameters
    ----------
    model : LVQClassifier, KMeans or SOM
        A fitted model. A classifier's cells are coloured by class.
    X : array of shape (rows, features), optional
        Rows to draw on top.
    y : array of shape (rows,), optional
        Their labels, which colour them.
    features : pair of int or str
        The two features to draw, by number or name.
    ax : matplotlib Axes, optional
    """
    prototypes = _prototypes(model)
    columns = two_features(model, features)
    sites = prototypes[:, columns]
    points = np.empty((0, 2)) if X is None else points_of(model, X, columns)
    if y is not None and np.shape(y) != (len(points),):
        raise ValueError(f"y has shape {np.shape(y)}, but X has {len(points)} rows")
    shown = np.vstack([sites, points])
    low, high = np.nanmin(shown, axis=0), np.nanmax(shown, axis=0)
    margin = np.where(high > low, 0.08 * (high - low), model.input_scale_[columns])
    corners = np.array([low - margin, high + margin])

    site_labels = getattr(model, "prototype_labels_", np.array([])).tolist()
    row_labels = [] if y is None else np.asarray(y).tolist()
    classes = list(dict.fromkeys(site_labels + row_labels))
    color = dict(zip(classes, class_colors(len(classes)), strict=True))
    site_colors = np.array([color[it] for it in site_labels] or [(0.8, 0.8, 0.8, 1)] * len(sites))

    ax = axes(ax)
    cells, owners = _cells(sites, corners, _stretch(model, columns))
    faces = site_colors[owners] * [1, 1, 1, 0.2]
    ax.add_collection(PolyCollection(cells, facecolors=faces, edgecolors="0.45", linewidths=0.6))
    row_colors = [color[it] for it in row_labels] or "0.35"
    ax.scatter(points[:, 0], points[:, 1], s=8, color=row_colors, linewidths=0)
    ax.scatter(sites[:, 0], sites[:, 1], s=45, c=site_colors, marker="D", edgecolors="black")
    ax.set(xlim=corners[:, 0], xlabel=input_name(model, columns[0]))
    ax.set(ylim=corners[:, 1], ylabel=input_name(model, columns[1]))
    if 0 < len(classes) <= 20:
        legend(ax, [Patch(color=color[label]) for label in classes], classes)
    return ax
