"""Pictures of a layer's weights."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ncfast._input.arrays import Array
from ncfast._models.fisher import FisherDiscriminant
from ncfast._models.network import Network
from ncfast._models.single_layer import HebbianNetwork, Perceptron, SingleLayerRegressor
from ncfast._models.threshold import ThresholdNetwork
from ncfast.plot._common import axes, color_bar, input_name


def weights(
    model: Any, layer: int = 0, shape: tuple[int, int] | None = None, ax: Axes | None = None
) -> Axes:
    """One layer of weights, as a Hinton diagram or as an image for each unit.

    First-layer weights are drawn as they act on the scaled inputs, so their sizes compare.

    Parameters
    ----------
    model : an MLP, or a single-layer model
    layer : int
    shape : (height, width), optional
        Draw each unit's weights as an image of this shape.
    """
    layers = _layers(model)
    if not -len(layers) <= layer < len(layers):
        raise ValueError(f"layer must be from 0 to {len(layers) - 1}; got {layer}")
    matrix, first = layers[layer], layer % len(layers) == 0
    if first:
        matrix = matrix * model.input_scale_[:, None]
    if shape is not None and math.prod(shape) != len(matrix):
        raise ValueError(f"shape {shape} does not hold the layer's {len(matrix)} inputs")
    ax = axes(ax)
    if shape is not None:
        _draw_tiles(ax, matrix.T.reshape(-1, *shape))
        return ax
    _draw_hinton(ax, matrix)
    if first and len(matrix) <= 40:
        ax.set_yticks(range(len(matrix)), [input_name(model, i) for i in range(len(matrix))])
    return ax


def _layers(model: Any) -> list[Array]:
    """Each layer's weights, (inputs, units)."""
    if isinstance(model, Network):
        return list(model.coefs_)
    if isinstance(model, ThresholdNetwork):
        return model.weights_
    if isinstance(model, HebbianNetwork):
        return [model.components_.T]
    if isinstance(model, Perceptron | SingleLayerRegressor | FisherDiscriminant):
        return [np.atleast_2d(model.coef_).T]
    raise ValueError(f"weights needs an MLP or a single-layer model; got {type(model).__name__}")


def _draw_tiles(ax: Axes, images: Array) -> None:
    count, height, width = images.shape
    box = ax.get_window_extent()

    def zoom(columns: int) -> float:
        rows = math.ceil(count / columns)
        return float(min(box.width / (columns * width), box.height / (rows * height)))

    columns = max(range(1, count + 1), key=zoom)
    sheet = np.full((math.ceil(count / columns) * (height + 1), columns * (width + 1)), np.nan)
    for unit, image in enumerate(images):
        top, left = unit // columns * (height + 1), unit % columns * (width + 1)
        sheet[top : top + height, left : left + width] = image
    limit = np.abs(images).max() or 1
    colours = colormaps["RdBu_r"].with_extremes(bad="0.75")
    picture = ax.imshow(sheet[:-1, :-1], cmap=colours, vmin=-limit, vmax=limit)
    color_bar(ax, picture, label="weight")
    ax.set_axis_off()


def _draw_hinton(ax: Axes, matrix: Array) -> None:
    """A square's area is its weight's size; white is positive and black negative."""
    inputs, units = matrix.shape
    half_sides = 0.45 * np.sqrt(np.abs(matrix) / (np.abs(matrix).max() or 1)).reshape(-1, 1, 1)
    centres = np.stack(np.meshgrid(range(units), range(inputs)), axis=-1).reshape(-1, 1, 2)
    squares = centres + half_sides * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    shades = np.where(matrix.ravel() > 0, "white", "black").tolist()
    ax.add_collection(PolyCollection(list(squares), facecolors=shades, edgecolors="none"))
    ax.set(xlim=(-0.6, units - 0.4), ylim=(inputs - 0.4, -0.6), xlabel="unit", ylabel="input")
    ax.set(facecolor="0.55", aspect="equal")
    ax.locator_params(integer=True)
