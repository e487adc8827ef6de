"""Pictures of Gaussian mixtures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from matplotlib.ticker import MaxNLocator
from scipy.stats import norm

from ncfast._input.arrays import Array, Data
from ncfast._models.mixture import GaussianMixture, GaussianMixtureClassifier
from ncfast.plot._common import (
    axes,
    class_colors,
    class_marker,
    input_name,
    input_numbers,
    points_of,
    require_kind,
    side_legend,
)

_MOST_POINTS = 20_000


def mixture(
    model: GaussianMixture | GaussianMixtureClassifier,
    X: Data = None,
    *,
    features: Sequence[int | str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a mixture's components over one or two features, with the others integrated out.

    Two features give ellipses at one and two standard deviations; one gives density curves.

    Parameters
    ----------
    model : GaussianMixture or GaussianMixtureClassifier
        Colours tell the components apart or, for a classifier, the classes.
    X : array of shape (rows, features), optional
        Rows to draw as points coloured by `model.predict`, or as a histogram.
    features : sequence of one or two int or str, optional
        By default the first two.
    """
    require_kind(model, GaussianMixture, GaussianMixtureClassifier)
    chosen = range(min(2, len(model.encoded_names_))) if features is None else features
    columns = input_numbers(model, chosen)
    if not 0 < len(set(columns)) == len(columns) < 3:
        raise ValueError(f"features must be one or two different features; got {features!r}")
    names, components = _marginals(model, columns)
    points = None if X is None else points_of(model, X, columns)
    ax = axes(ax)
    palette = class_colors(len(names))
    ax.set_xlabel(input_name(model, columns[0]))
    if len(columns) == 1:
        _draw_curves(ax, components, palette, None if points is None else points[:, 0])
    else:
        if points is not None:
            _draw_points(ax, points, np.searchsorted(names, model.predict(X)), palette)
        _draw_ellipses(ax, components, palette)
        ax.set_ylabel(input_name(model, columns[1]))
    if len(names) <= 32:  # Beyond that the colours repeat.
        title = "component" if isinstance(model, GaussianMixture) else "class"
        handles = [
            Line2D([], [], color=color, marker=class_marker(group))
            for group, color in enumerate(palette)
        ]
        side_legend(ax, handles, names, title=title)
    return ax


def bic(model: GaussianMixture | Sequence[GaussianMixture], *, ax: Axes | None = None) -> Axes:
    """The BIC of each size that a fit tried, with a ring on the one that it kept.

    Give several models, such as one for each `covariance_type`, to compare their curves.
    """
    models, ax = model if isinstance(model, Sequence) else [model], axes(ax)
    lines = []
    for number, (each, color) in enumerate(zip(models, class_colors(len(models)), strict=True)):
        require_kind(each, GaussianMixture)
        path, kept = each.bic_path_, each.n_components_
        if kept not in path:
            raise ValueError("this mixture has no BIC to draw, as it was not fitted to rows")
        lines += ax.plot(list(path), list(path.values()), color=color, marker=class_marker(number))
        ax.scatter(kept, path[kept], s=200, facecolors="none", edgecolors=[color])
    ax.set(xlabel="components", ylabel="BIC (lower is better)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    side_legend(
        ax, lines, [f"{it.covariance_type_}, {it.n_components_}" for it in models], title="kept"
    )
    return ax


Component = tuple[int, float, Array, Array]
"""Its colour group, weight, mean and covariance matrix."""


def _marginals(model: Any, columns: list[int]) -> tuple[Array, list[Component]]:
    core = model._fitted_core()
    single = isinstance(model, GaussianMixture)
    records, priors = ([core.parameters()], [1.0]) if single else (core.mixtures(), model.priors_)
    components = [
        (
            k if single else code,
            prior * weight,
            record["means"][k, columns],
            _block(record, k, columns),
        )
        for code, (record, prior) in enumerate(zip(records, priors, strict=True))
        for k, weight in enumerate(record["weights"])
    ]
    return np.arange(len(components)) if single else model.classes_, components


def _block(record: dict[str, Any], k: int, columns: list[int]) -> Array:
    """The covariance matrix of component `k` over some columns."""
    kind, values, size = record["covariance_type"], record["covariances"], record["means"].shape[1]
    if kind in ("diag", "spherical"):
        return np.diag(np.broadcast_to(values[k], size)[columns])
    matrix: Array = values if kind == "tied" else values[k].reshape(size, size)
    return matrix[np.ix_(columns, columns)]


def _draw_points(ax: Axes, points: Array, groups: Array, palette: Array) -> None:
    step = -(-len(points) // _MOST_POINTS)
    points, groups = points[::step], groups[::step]
    for group in np.unique(groups):
        x, y = points[groups == group].T
        ax.scatter(
            x, y, s=10, color=palette[group], marker=class_marker(group), alpha=0.5, linewidths=0
        )


def _draw_ellipses(ax: Axes, components: list[Component], palette: Array) -> None:
    heaviest = max(weight for _, weight, _, _ in components)
    for group, weight, mean, covariance in components:
        variances, directions = np.linalg.eigh(covariance)
        minor, major = 2 * np.sqrt(np.maximum(variances, 0))
        angle = np.degrees(np.arctan2(directions[1, 1], directions[0, 1]))
        for deviations in (1, 2):
            ellipse = Ellipse(
                (mean[0], mean[1]), deviations * major, deviations * minor, angle=angle
            )
            ellipse.set(
                edgecolor=palette[group],
                facecolor=palette[group] * [1, 1, 1, 0.15 * weight / heaviest],
            )
            ax.add_patch(ellipse)
        ax.plot(*mean, marker="+", color="black")
    ax.autoscale_view()


def _draw_curves(
    ax: Axes, components: list[Component], palette: Array, values: Array | None
) -> None:
    if values is not None:
        ax.hist(values[~np.isnan(values)], bins="doane", density=True, color="0.85")
    normals = [norm(mean[0], np.sqrt(variance[0, 0])) for _, _, mean, variance in components]
    # Each component brings its own points, so a narrow one is drawn as finely as a wide one.
    grid = np.unique([each.mean() + each.std() * np.linspace(-4, 4, 101) for each in normals])
    total = np.zeros_like(grid)
    for (group, weight, _, _), each in zip(components, normals, strict=True):
        density = weight * each.pdf(grid)
        ax.plot(grid, density, color=palette[group])
        total += density
    ax.plot(grid, total, color="black", linestyle="--", linewidth=1)
    ax.set_ylabel("density")
