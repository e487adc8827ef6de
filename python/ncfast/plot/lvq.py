"""Pictures of the cells that prototypes win, and of a learnt distance."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from scipy.spatial import Voronoi

from ncfast._input.arrays import Array, Data
from ncfast._models.lvq import LVQClassifier
from ncfast.plot._common import (
    axes,
    class_colors,
    input_name,
    points_of,
    require_kind,
    side_legend,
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


def _in_own_plane(model: LVQClassifier, prototypes: Array, X: Data) -> tuple[Array, Array]:
    """Prototypes and rows in the first two columns of `transform`; at rank one, the second is 0."""
    record = model._fitted_core().record()
    scaled = (prototypes - model.input_mean_) / (model.input_scale_ * record["unit"])
    sites = scaled @ record["axes"]
    points = sites[:0] if X is None else np.asarray(model.transform(X))
    return np.pad(sites, [(0, 0), (0, 1)])[:, :2], np.pad(points, [(0, 0), (0, 1)])[:, :2]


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
    features: tuple[int | str, int | str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the prototypes, and the cell that each wins under the model's own distance.

    Where the model has more than two dimensions, the cells leave out all the others.

    Parameters
    ----------
    model : LVQClassifier, KMeans or SOM
        A fitted model. A classifier's cells are coloured by class.
    X : array of shape (rows, features), optional
        Rows to draw on top.
    y : array of shape (rows,), optional
        Their labels, which colour them.
    features : pair of int or str, optional
        The two features to draw, by number or name. By default the first two or, for "gmlvq", the
        plane of its two most relevant axes.
    ax : matplotlib Axes, optional
    """
    model = getattr(model, "som_", model)
    prototypes = _prototypes(model)
    if features is None and getattr(model, "rule", None) == "gmlvq" and prototypes.shape[1] > 2:
        sites, points = _in_own_plane(model, prototypes, X)
        stretch, scales = np.eye(2), np.ones(2)
        names = [f"learnt axis {number}" for number in (1, 2)]
    else:
        columns = two_features(model, (0, 1) if features is None else features)
        sites = prototypes[:, columns]
        points = np.empty((0, 2)) if X is None else points_of(model, X, columns)
        stretch, scales = _stretch(model, columns), model.input_scale_[columns]
        names = [input_name(model, column) for column in columns]
    if y is not None and np.shape(y) != (len(points),):
        raise ValueError(f"y has shape {np.shape(y)}, but X has {len(points)} rows")
    shown = np.vstack([sites, points])
    low, high = np.nanmin(shown, axis=0), np.nanmax(shown, axis=0)
    margin = np.where(high > low, 0.08 * (high - low), scales)
    corners = np.array([low - margin, high + margin])

    site_labels = getattr(model, "prototype_labels_", np.array([])).tolist()
    row_labels = [] if y is None else np.asarray(y).tolist()
    classes = list(dict.fromkeys(site_labels + row_labels))
    color = dict(zip(classes, class_colors(len(classes)), strict=True))
    site_colors = np.array([color[it] for it in site_labels] or [(0.8, 0.8, 0.8, 1)] * len(sites))

    ax = axes(ax)
    cells, owners = _cells(sites, corners, stretch)
    faces = site_colors[owners] * [1, 1, 1, 0.2]
    ax.add_collection(PolyCollection(cells, facecolors=faces, edgecolors="0.45", linewidths=0.6))
    row_colors = [color[it] for it in row_labels] or "0.35"
    ax.scatter(points[:, 0], points[:, 1], s=8, color=row_colors, linewidths=0)
    ax.scatter(sites[:, 0], sites[:, 1], s=45, c=site_colors, marker="D", edgecolors="black")
    ax.set(xlim=corners[:, 0], xlabel=names[0])
    ax.set(ylim=corners[:, 1], ylabel=names[1])
    if 0 < len(classes) <= 32:
        side_legend(ax, [Patch(color=color[label]) for label in classes], classes)
    return ax


def relevances(model: LVQClassifier, *, most: int = 30, ax: Axes | None = None) -> Axes:
    """Each feature's share of the distance that "gmlvq" learnt, for the `most` relevant ones."""
    require_kind(model, LVQClassifier)
    model._fitted_core()
    if model.rule != "gmlvq":
        raise ValueError(f"relevances are learnt by the rule 'gmlvq'; got {model.rule!r}")
    order, ax = np.argsort(-model.relevances_, kind="stable")[:most], axes(ax)
    ax.barh(np.arange(len(order)), model.relevances_[order], color=class_colors(1))
    ax.set_yticks(np.arange(len(order)), [input_name(model, column) for column in order])
    ax.tick_params(axis="y", labelsize="medium" if len(order) <= 20 else "x-small")
    ax.set(xlabel="relevance", ylim=(len(order) - 0.4, -0.6))
    return ax
