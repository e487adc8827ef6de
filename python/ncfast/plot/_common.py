"""What all plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba_array
from scipy import sparse

from ncfast._base.tabular import Tabular
from ncfast._input.arrays import Array, Data
from ncfast._input.columns import places_of


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def plain(text: object) -> str:
    """The user's text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def feature_name(model: Any, column: int) -> str:
    names = getattr(model, "feature_names_in_", None)
    return f"x{column}" if names is None else plain(names[column])


def require_kind(model: Any, *kinds: type) -> None:
    if not isinstance(model, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise TypeError(f"this plot needs ncfast's {wanted}; got {type(model).__name__}")


def input_name(model: Tabular[Any], column: int) -> str:
    """That of an encoded column, to which weights, centres and prototypes refer."""
    return plain(model.encoded_names_[column])


def input_numbers(model: Tabular[Any], features: Any) -> list[int]:
    """The places of encoded columns, each given by name or by number."""
    return places_of(features, model.encoded_names_.tolist(), len(model.encoded_names_))


def two_features(model: Tabular[Any], features: Sequence[int | str]) -> list[int]:
    """The encoded columns of the plane to draw."""
    columns = input_numbers(model, features)
    if len(columns) != 2 or columns[0] == columns[1]:
        raise ValueError(f"features must be two different features; got {features!r}")
    return columns


def points_of(model: Tabular[Any], X: Data, columns: list[int]) -> Array:
    """Some encoded columns of `X`."""
    if not sparse.issparse(X):
        return np.asarray(model.encode(X)[:, columns])
    rows, step = X.tocsr(), 2**22 // X.shape[1] + 1  # It may be far too wide to be dense at once.
    blocks = (rows[first : first + step] for first in range(0, X.shape[0], step))
    return np.vstack([model.encode(block)[:, columns] for block in blocks])


# Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for their black.
_SAFE_COLORS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "0.4"]


def class_colors(count: int) -> Array:
    """(count, 4): colours that tell classes apart. After eight they return darker, then lighter."""
    base = to_rgba_array(_SAFE_COLORS)
    shades = [base, base * [0.55, 0.55, 0.55, 1], 0.55 + 0.45 * base, 0.3 + 0.45 * base]
    shades[-1][:, 3] = 1
    return np.resize(np.vstack(shades), (count, 4))


def class_marker(number: int) -> str:
    """A shape that goes with a class's colour. No two of the first 160 classes share both."""
    return "os^Dv"[number % 5]


def color_bar(ax: Axes, drawn: ScalarMappable, **options: Any) -> None:
    """A scale beside the picture, or below one that is too flat for that."""
    flatness = ax.dataLim.width / ax.dataLim.height
    place: tuple[float, float, float, float]
    if flatness > 4:
        place, side = (0, -0.06 * flatness, 1, 0.03 * flatness), "horizontal"
    else:
        place, side = (1.03, 0, 0.04 / min(flatness, 1), 1), "vertical"
    ax.figure.colorbar(drawn, cax=ax.inset_axes(place), orientation=side, **options)


def legend(ax: Axes, handles: Iterable[Artist], labels: Iterable[object], **options: Any) -> None:
    """A legend that also shows labels that start with an underscore, which matplotlib drops."""
    texts = [plain(label) for label in labels]
    box = ax.legend(list(handles), ["label"] * len(texts), **options)
    for entry, text in zip(box.get_texts(), texts, strict=True):
        entry.set_text(text)


def side_legend(
    ax: Axes, handles: Sequence[Artist], labels: Iterable[object], **options: Any
) -> None:
    """One to the right of the picture, in as many columns as it needs."""
    size = "medium" if len(handles) <= 10 else "small"
    placement = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
    legend(ax, handles, labels, ncols=-(-len(handles) // 18), fontsize=size, **placement, **options)
