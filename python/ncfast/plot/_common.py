"""What all plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from scipy import sparse

from ncfast._base.estimator import Estimator
from ncfast._input.arrays import Array, Data, as_numbers, dense
from ncfast._input.columns import column_numbers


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


def two_features(model: Estimator[Any], features: Sequence[int | str]) -> list[int]:
    """The column numbers of the plane to draw."""
    columns = column_numbers(model._fitted_core(), features)
    if len(columns) != 2 or columns[0] == columns[1]:
        raise ValueError(f"features must be two different features; got {features!r}")
    return columns


def points_of(model: Estimator[Any], X: Data, columns: list[int]) -> Array:
    """Some columns of `X`, which must have the model's features."""
    features = model._core_for(X).n_features
    table = X.tocsr() if sparse.issparse(X) else as_numbers(X, "X")
    if table.shape[1:] != (features,):
        raise ValueError(f"X has shape {table.shape}, but needs {features} columns")
    return dense(table[:, columns]).astype(float)


def class_colors(count: int) -> Array:
    """(count, 4): colours that tell classes apart."""
    if count <= 10:
        return np.asarray(plt.get_cmap("tab10")(np.arange(count)))
    return np.asarray(plt.get_cmap("turbo")(np.linspace(0, 1, count)))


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
