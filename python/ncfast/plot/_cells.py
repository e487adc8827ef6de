"""The cells of a map's lattice, on which all its pictures are drawn. Row 0 is at the top."""

from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patheffects import withStroke

from ncfast._input.arrays import Array, Data
from ncfast._models.som import SOM, SOMClassifier, SOMRegressor
from ncfast.plot._common import require_kind

Map: TypeAlias = SOM | SOMClassifier | SOMRegressor

# The corners of a unit's cell, and their distance from its centre.
_OUTLINES = {"hexagonal": (6, 3**-0.5), "rectangular": (4, 2**-0.5), "graph": (24, 0.35)}


def plain_map(model: Map) -> SOM:
    require_kind(model, SOM, SOMClassifier, SOMRegressor)
    return model if isinstance(model, SOM) else model.som_


def for_each_unit(som: SOM, values: Data, name: str) -> Array:
    """`values` as (units,), from that shape or the map's."""
    flat: Array = np.asarray(values)
    if flat.shape not in (som.shape_, (len(som.positions_),), (len(som.positions_), 1)):
        raise ValueError(
            f"{name} has shape {flat.shape}, but the map has {len(som.positions_)} units"
        )
    return flat.ravel()


def draw_cells(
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


def draw_boundaries(som: SOM, ax: Axes, boundaries: Data) -> None:
    """Lines between the neighbours that belong to different groups."""
    if boundaries is None:
        return
    groups = for_each_unit(som, boundaries, "boundaries")
    first, second = som.positions_[som.edges_[np.not_equal(*groups[som.edges_].T)].T]
    steps, middles = second - first, (first + second) / 2
    lengths = np.hypot(*steps.T)
    half_side = {"hexagonal": 3**-0.5, "rectangular": 1, "graph": 0.4}[som.topology_] / 2
    across = half_side * steps[:, ::-1] * [1, -1] / np.maximum(lengths, 1e-9)[:, None]
    sides = np.stack([middles - across, middles + across], axis=1)
    if som.topology_ != "graph":
        sides = sides[lengths < 1.01]  # The others join the opposite edges of a torus.
    ax.add_collection(
        LineCollection(
            list(sides),
            colors="black",
            linewidths=1.6,
            capstyle="round",
            zorder=4,
            path_effects=[withStroke(linewidth=2.6, foreground="white", capstyle="butt")],
        )
    )


def cell_width(som: SOM, ax: Axes) -> float:
    """That of a cell in points, roughly."""
    box = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) * 72 / ax.figure.dpi
    return float(np.min(box / (np.ptp(som.positions_, axis=0) + 1.2)))
