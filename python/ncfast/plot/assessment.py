"""Pictures of what a model relies on, and of how well it knows its own certainty."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import is_regressor

from ncfast._input.arguments import as_count
from ncfast._input.arrays import Array, Data, as_targets, as_weights
from ncfast.plot._common import axes, feature_name

_COVERAGES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])


def importances(model: Any, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """The `top` columns by `feature_importances_`, as bars."""
    shares = model.feature_importances_
    order = np.argsort(-shares, kind="stable")[: as_count(top, "top")][::-1]
    ax = axes(ax)
    ax.barh(np.arange(len(order)), shares[order])
    ax.set_yticks(np.arange(len(order)), [feature_name(model, column) for column in order])
    ax.set(xlabel="share of the rise in held-out loss when shuffled")
    return ax


def calibration(
    model: Any,
    X: Data,
    y: Data,
    sample_weight: Data = None,
    ax: Axes | None = None,
    *,
    bins: int = 10,
) -> Axes:
    """What the model claims against what happens, on rows that it has not trained on.

    For a classifier, that is the predicted probability of the second class, or with more classes of
    the likeliest, in `bins` groups of equal size. For a regressor it is the coverage of
    `predict_interval`.
    """
    if is_regressor(model):
        claimed, observed = _coverages(model, X, y, sample_weight)
        labels = {"xlabel": "coverage asked for", "ylabel": "share of targets in their intervals"}
    else:
        claimed, observed = _frequencies(model, X, y, sample_weight, as_count(bins, "bins"))
        labels = {"xlabel": "predicted probability", "ylabel": "observed frequency"}
    ax = axes(ax)
    ax.plot(claimed, observed, "o-", label="model")
    ax.plot([0, 1], [0, 1], ":", color="grey", label="perfect calibration")
    ax.set(aspect="equal", **labels)
    ax.legend()
    return ax


def _coverages(model: Any, X: Data, y: Data, sample_weight: Data) -> tuple[Array, Array]:
    targets = as_targets(y)
    weights, observed = as_weights(sample_weight, len(targets)), []
    for coverage in _COVERAGES:
        ends = model.predict_interval(X, coverage)
        truth = targets.reshape(ends.shape[:-1])
        inside = (ends[..., 0] <= truth) & (truth <= ends[..., 1])
        observed.append(np.average(inside, axis=0, weights=weights).mean())
    return _COVERAGES, np.array(observed)


def _frequencies(
    model: Any, X: Data, y: Data, sample_weight: Data, bins: int
) -> tuple[Array, Array]:
    chances, labels = model.predict_proba(X), np.ravel(y)
    if len(labels) != len(chances):
        raise ValueError(f"y needs one label for each of the {len(chances)} rows of X")
    codes = np.ones(len(chances), int) if chances.shape[1] == 2 else chances.argmax(axis=1)
    claimed, happened = chances[np.arange(len(codes)), codes], model.classes_[codes] == labels
    given = as_weights(sample_weight, len(codes))
    weights = np.ones(len(codes)) if given is None else given
    order = np.argsort(claimed)
    groups = np.array_split(order[weights[order] > 0], min(bins, int(np.count_nonzero(weights))))
    means = [np.average([claimed[it], happened[it]], axis=1, weights=weights[it]) for it in groups]
    return np.array(means)[:, 0], np.array(means)[:, 1]
