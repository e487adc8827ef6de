"""Pictures of a self-organising map. Row 0 of the map is at the top."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ncfast._input.arrays import Array, Data
from ncfast._models.som import SOM
from ncfast.plot._common import (
    axes,
    class_colors,
    color_bar,
    input_name,
    input_numbers,
    legend,
    points_of,
    require_kind,
    two_features,
)

# The corners of a unit's cell, and their distance from its centre.
_OUTLINES = {"hexagonal": (6, 3**-0.5), "rectangular": (4, 2**-0.5), "graph": (24, 0.35)}
_EMPTY = "0.93"


def _cells(
    som: SOM, ax: Axes, size: Array | float = 1.0, edges: str = "face", **style: Any
) -> PolyCollection:
    """Draw one polygon for each unit, at `size` times its full width."""
    corners, radius = _OUTLINES[som.topology_]
    angles = (2 * np.arange(corners) + 1) * np.pi / corners
    outline = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    polygons = som.positions_[:, None] + np.reshape(size, (-1, 1, 1)) * outline
    cells = PolyCollection(list(polygons), edgecolors=edges, linewidths=0.3, **style)
    if som.topology_ == "graph":
        ax.add_collection(LineCollection(list(som.positions_[som.edges_]), colors="0.7", zorder=0))
    ax.add_collection(cells)
    ax.margins(0.01)
    ax.autoscale_view()
    ax.yaxis.set_inverted(True)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return cells


def u_matrix(som: SOM, *, cmap: str = "bone_r", ax: Axes | None = None) -> Axes:
    """Each unit's mean distance to its neighbours: dark ridges are borders between clusters."""
    require_kind(som, SOM)
    heights, ax = som.u_matrix().ravel(), axes(ax)
    cells = _cells(som, ax, edges="0.6", array=heights, cmap=cmap)
    color_bar(ax, cells, label="distance to neighbours")
    ax.set_title("U-matrix")
    return ax


def component_planes(
    som: SOM,
    features: Sequence[int | str] | None = None,
    *,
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
    require_kind(som, SOM)
    chosen = range(len(som.encoded_names_)) if features is None else features
    columns = input_numbers(som, chosen)
    panels = _panels(som, len(columns)) if ax is None else list(np.ravel(np.array(ax, object)))
    if not 0 < len(columns) <= len(panels):
        raise ValueError(f"{len(columns)} features cannot be drawn on {len(panels)} axes")
    for column, panel in zip(columns, panels, strict=False):
        color_bar(panel, _cells(som, panel, array=som.codebook_[:, column], cmap=cmap))
        panel.set_title(input_name(som, column))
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


def hit_map(som: SOM, X: Data, *, cmap: str = "viridis", ax: Axes | None = None) -> Axes:
    """How many rows of `X` each unit wins, as the area and the colour of its cell."""
    require_kind(som, SOM)
    hits, ax = som.hits(X).ravel(), axes(ax)
    most = max(hits.max(), 1)
    _cells(som, ax, 0.94, facecolors=_EMPTY)
    cells = _cells(
        som, ax, 0.94 * np.sqrt(hits / most), array=np.ma.masked_equal(hits, 0), cmap=cmap
    )
    cells.set_clim(0, most)
    color_bar(ax, cells, label="rows", ticks=MaxNLocator("auto", integer=True))
    ax.set_title("Hits")
    return ax


def label_map(som: SOM, X: Data, y: Data, *, ax: Axes | None = None) -> Axes:
    """The commonest label `y` of each unit's rows; pale where a unit wins no row of `X`."""
    require_kind(som, SOM)
    classes, codes = np.unique(som.label_units(X, y), return_inverse=True)
    palette = class_colors(len(classes))
    colors = palette[codes]
    unused = som.hits(X).ravel() == 0
    colors[unused] = 0.65 + 0.35 * colors[unused]
    ax = axes(ax)
    _cells(som, ax, 0.94, facecolors=colors)
    handles = [Patch(color=color) for color in palette]
    placement = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
    legend(ax, handles, classes, ncols=math.ceil(len(classes) / 15), **placement)
    ax.set_title("Labels")
    return ax


def lattice(
    som: SOM, X: Data = None, *, features: Sequence[int | str] = (0, 1), ax: Axes | None = None
) -> Axes:
    """The units and their links in the plane of two `features`, over the rows of `X` if given."""
    require_kind(som, SOM)
    columns = two_features(som, features)
    points, ax = som.codebook_[:, columns], axes(ax)
    if X is not None:
        x, y = points_of(som, X, columns).T
        ax.scatter(x, y, s=6, color="0.75", linewidths=0, rasterized=True)
    ax.add_collection(LineCollection(list(points[som.edges_]), colors="C0", linewidths=0.8))
    ax.scatter(points[:, 0], points[:, 1], s=10, color="C0", zorder=3)
    ax.set(xlabel=input_name(som, columns[0]), ylabel=input_name(som, columns[1]))
    return ax
