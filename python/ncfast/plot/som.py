"""Pictures of a self-organising map, supervised or not.

`boundaries` takes a group for each unit, such as `som.cluster_units(4)`, and outlines the groups.
"""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ncfast._input.arrays import Array, Data
from ncfast._models.som import SOM, SOMClassifier
from ncfast.plot._cells import (
    Map,
    cell_width,
    draw_boundaries,
    draw_cells,
    for_each_unit,
    plain_map,
)
from ncfast.plot._common import (
    axes,
    class_colors,
    class_marker,
    color_bar,
    input_name,
    input_numbers,
    plain,
    points_of,
    side_legend,
    two_features,
)

_EMPTY = "0.93"
_MOST_SECTORS = 14
_MOST_POINTS = 20_000
# Up to this many classes, colour alone tells them apart.
_FEW_CLASSES = 7


def u_matrix(
    som: Map, *, boundaries: Data = None, cmap: str = "bone_r", ax: Axes | None = None
) -> Axes:
    """Each unit's mean distance to its neighbours: dark ridges are borders between clusters."""
    som, ax = plain_map(som), axes(ax)
    cells = draw_cells(som, ax, edges="0.6", array=som.u_matrix().ravel(), cmap=cmap)
    color_bar(ax, cells, label="distance to neighbours")
    return _finish(som, ax, boundaries, "U-matrix")


def _finish(som: SOM, ax: Axes, boundaries: Data, title: str) -> Axes:
    draw_boundaries(som, ax, boundaries)
    ax.set_title(title)
    return ax


def _columns(som: SOM, features: Sequence[int | str] | None) -> list[int]:
    return input_numbers(som, range(len(som.encoded_names_)) if features is None else features)


def component_planes(
    som: Map,
    features: Sequence[int | str] | None = None,
    *,
    boundaries: Data = None,
    cmap: str = "viridis",
    ax: Axes | Sequence[Axes] | None = None,
) -> Figure:
    """One picture for each feature, of its value in every unit, in the user's units.

    Parameters
    ----------
    features : sequence of names or column numbers, optional
        By default all.
    ax : one Axes for each feature, optional
    """
    som = plain_map(som)
    columns = _columns(som, features)
    panels = _panels(som, len(columns)) if ax is None else list(np.ravel(np.array(ax, object)))
    if not 0 < len(columns) <= len(panels):
        raise ValueError(f"{len(columns)} features cannot be drawn on {len(panels)} axes")
    for column, panel in zip(columns, panels, strict=False):
        color_bar(panel, draw_cells(som, panel, array=som.codebook_[:, column], cmap=cmap))
        _finish(som, panel, boundaries, input_name(som, column))
    figure: Figure = panels[0].figure.figure
    return figure


def _panels(som: SOM, count: int) -> list[Axes]:
    if count > 100:
        raise ValueError(f"{count} planes do not fit one figure; choose up to 100 with features=")
    across = max(math.ceil(math.sqrt(count)), 1)
    down = max(math.ceil(count / across), 1)
    width, height = np.ptp(som.positions_, axis=0) + 1
    tall = 0.5 + 2.8 * min(height / width, 1.5)
    figure = plt.figure(figsize=(3.7 * across, tall * down), layout="constrained")
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]


def codes(
    som: Map,
    features: Sequence[int | str] | None = None,
    *,
    boundaries: Data = None,
    ax: Axes | None = None,
) -> Axes:
    """Each unit's prototype, inside its cell.

    Up to 14 `features` are sectors, clockwise from the top, whose radii span each feature's range
    over the units. More are drawn as a curve, on one scale for all the features and units.
    """
    som, ax = plain_map(som), axes(ax)
    columns = _columns(som, features)
    values, centres = som.codebook_[:, columns], som.positions_[:, None]
    draw_cells(som, ax, edges="0.75", facecolors="white")
    if len(columns) > _MOST_SECTORS:
        scaled = (values - som.input_mean_[columns]) / som.input_scale_[columns]
        heights = 0.3 - 0.6 * _shares(scaled, axis=None)
        curves = np.stack(np.broadcast_arrays(np.linspace(-0.4, 0.4, len(columns)), heights), 2)
        ax.add_collection(LineCollection(list(centres + curves), colors="#0072B2", linewidths=0.7))
        return _finish(som, ax, boundaries, "Codes")
    palette = class_colors(len(columns))
    for place, radii in enumerate(0.08 + 0.38 * _shares(values, axis=0).T):
        angles = 2 * np.pi * (place + np.linspace(0, 1, 2 + 40 // len(columns))) / len(columns)
        sector = np.vstack([[0, 0], np.column_stack([np.sin(angles), -np.cos(angles)])])
        shapes = centres + radii[:, None, None] * sector
        ax.add_collection(PolyCollection(list(shapes), facecolors=palette[place], linewidths=0))
    side_legend(ax, [Patch(color=color) for color in palette], som.encoded_names_[columns])
    return _finish(som, ax, boundaries, "Codes")


def _shares(values: Array, axis: int | None) -> Array:
    """From 0 at the least to 1 at the greatest."""
    span = np.ptp(values, axis=axis)
    shares: Array = (values - values.min(axis=axis)) / np.where(span > 0, span, 1)
    return shares


def hit_map(
    som: Map, X: Data, *, boundaries: Data = None, cmap: str = "viridis", ax: Axes | None = None
) -> Axes:
    """How many rows of `X` each unit wins, as the area and the colour of its cell."""
    som, ax = plain_map(som), axes(ax)
    hits = som.hits(X).ravel()
    most = max(hits.max(), 1)
    draw_cells(som, ax, 0.94, facecolors=_EMPTY)
    cells = draw_cells(
        som, ax, 0.94 * np.sqrt(hits / most), array=np.ma.masked_equal(hits, 0), cmap=cmap
    )
    cells.set_clim(0, most)
    color_bar(ax, cells, label="rows", ticks=MaxNLocator("auto", integer=True))
    return _finish(som, ax, boundaries, "Hits")


def mapping(
    som: Map, X: Data, y: Data = None, *, boundaries: Data = None, ax: Axes | None = None
) -> Axes:
    """Each row of `X` as a point at a random place in its unit's cell, marked by its label `y`."""
    som, ax = plain_map(som), axes(ax)
    places = np.asarray(som.transform(X))
    if y is not None and np.shape(y) != (len(places),):
        raise ValueError(f"y has shape {np.shape(y)}, but X has {len(places)} rows")
    classes, groups = np.unique(np.zeros(len(places)) if y is None else y, return_inverse=True)
    random = np.random.default_rng(0)
    offsets = 0.38 * np.sqrt(random.random(len(places))) * 1j ** (4 * random.random(len(places)))
    points = places + np.column_stack([offsets.real, offsets.imag])
    shown = random.random(len(points)) * len(points) < _MOST_POINTS
    draw_cells(som, ax, edges="0.75", facecolors="white")
    crowd = shown.sum() / len(som.positions_)
    area = np.clip(cell_width(som, ax) ** 2 / (20 + 3 * crowd), 1, 30)
    style = {"s": area, "linewidths": 0, "rasterized": shown.sum() > 2000}
    handles = [
        ax.scatter(*points[shown & (groups == k)].T, color=color, marker=class_marker(k), **style)
        for k, color in enumerate(class_colors(len(classes)))
    ]
    if y is not None:
        side_legend(ax, handles, classes, markerscale=math.sqrt(36 / area))
    return _finish(som, ax, boundaries, "Mapping")


def label_map(
    som: Map, X: Data, y: Data, *, boundaries: Data = None, ax: Axes | None = None
) -> Axes:
    """The commonest label `y` of each unit's rows; pale where a unit wins no row of `X`.

    With more than seven classes the labels, or for long ones their numbers, stand in the cells.
    """
    som, ax = plain_map(som), axes(ax)
    _draw_labels(som, ax, som.label_units(X, y), pale=som.hits(X).ravel() == 0)
    return _finish(som, ax, boundaries, "Labels")


def _draw_labels(som: SOM, ax: Axes, labels: Array, pale: Array | bool = False) -> None:
    classes, groups = np.unique(labels, return_inverse=True)
    palette, names = class_colors(len(classes)), [str(label) for label in classes]
    colors = np.where(np.reshape(pale, (-1, 1)), 0.65 + 0.35 * palette[groups], palette[groups])
    draw_cells(som, ax, 0.94, facecolors=colors)
    handles = [Patch(color=color) for color in palette]
    if len(classes) <= _FEW_CLASSES:
        side_legend(ax, handles, names)
        return
    marks = names
    if max(map(len, names)) > 3:
        marks = [str(number) for number in range(len(names))]
        side_legend(ax, handles, map(": ".join, zip(marks, names, strict=True)))
    size = min(12, cell_width(som, ax) / (0.9 + 0.45 * max(map(len, marks))))
    dark = colors[:, :3] @ [0.3, 0.6, 0.1] < 0.5
    for (x, y), group, is_dark in zip(som.positions_, groups, dark, strict=True):
        ink = "white" if is_dark else "black"
        text = plain(marks[group])
        ax.text(
            x, y, text, size=size, color=ink, ha="center", va="center_baseline", in_layout=False
        )


def unit_values(
    som: Map,
    values: Data = None,
    *,
    label: str | None = None,
    boundaries: Data = None,
    cmap: str = "viridis",
    ax: Axes | None = None,
) -> Axes:
    """Colour each unit by a value of your own.

    Parameters
    ----------
    values : array of shape (units,) or the map's shape
        Numbers get a colour bar, with NaN in grey, and other values are drawn as labels. By
        default, a supervised map's likeliest class or first target.
    label : str, optional
        What the values are.
    """
    model, som, ax = som, plain_map(som), axes(ax)
    if values is None and isinstance(model, SOMClassifier):
        _draw_labels(som, ax, model.classes_[model.unit_values_.argmax(axis=1)])
        return _finish(som, ax, boundaries, plain(label or "Classes"))
    if values is None:
        if isinstance(model, SOM):
            raise ValueError("values must be given for a map that is not supervised")
        values, label = model.unit_values_[:, 0], label or "target"
    values = for_each_unit(som, values, "values")
    if values.dtype.kind not in "iuf":
        _draw_labels(som, ax, values)
        return _finish(som, ax, boundaries, plain(label or ""))
    colors = plt.get_cmap(cmap).with_extremes(bad=_EMPTY)
    color_bar(ax, draw_cells(som, ax, array=values, cmap=colors), label=plain(label or "value"))
    return _finish(som, ax, boundaries, "")


def lattice(
    som: Map,
    X: Data = None,
    *,
    features: Sequence[int | str] = (0, 1),
    boundaries: Data = None,
    ax: Axes | None = None,
) -> Axes:
    """The units and their links in the plane of two `features`, over the rows of `X` if given.

    With `boundaries`, units are coloured by group, and the links between groups are left out.
    """
    som = plain_map(som)
    columns = two_features(som, features)
    points, ax = som.codebook_[:, columns], axes(ax)
    if X is not None:
        x, y = points_of(som, X, columns).T
        ax.scatter(x, y, s=6, color="0.75", linewidths=0, rasterized=True)
    given = np.zeros(len(points)) if boundaries is None else boundaries
    groups = np.unique(for_each_unit(som, given, "boundaries"), return_inverse=True)[1]
    colors = class_colors(groups.max() + 1)[groups]
    links = som.edges_[np.equal(*groups[som.edges_].T)]
    ax.add_collection(
        LineCollection(list(points[links]), colors=colors[links[:, 0]], linewidths=0.8)
    )
    ax.scatter(points[:, 0], points[:, 1], s=10, color=colors, zorder=3)
    ax.set(xlabel=input_name(som, columns[0]), ylabel=input_name(som, columns[1]))
    return ax
