"""Accuracy and R², as scikit-learn defines them.

Its checks of their arguments take several times longer than a prediction, and refuse some labels
that `fit` takes, so it is left only the rare cases.
"""

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from ncfast import _core
from ncfast._input.arrays import Array, Data, as_targets, as_weights, is_lazy
from ncfast._input.labels import as_labels, require_comparable, require_whole


def _gathered(values: Data) -> Data:
    return values.compute() if is_lazy(values) else values


def _checked_weights(sample_weight: Data, rows: int) -> Array | None:
    weights = as_weights(_gathered(sample_weight), rows)
    if weights is None:
        return None
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight must be finite and not negative, and not all zero")
    return weights.astype(np.float64)


def accuracy(y: Data, predicted: Array, sample_weight: Data) -> float:
    """The weighted share of rows whose labels are `predicted` rightly."""
    y, predicted = _gathered(y), _gathered(predicted)
    weights = _checked_weights(sample_weight, len(predicted))
    if predicted.ndim > 1:
        return float(accuracy_score(y, predicted, sample_weight=weights))
    labels = require_whole(as_labels(y), "y")
    require_comparable(labels, predicted, "y")
    right = labels == predicted
    if weights is None:
        return int(np.count_nonzero(right)) / len(right)
    return float(np.average(right, weights=weights))


def determination(y: Data, predicted: Array, sample_weight: Data) -> float:
    """The weighted coefficient of determination, averaged over the targets."""
    y, predicted, sample_weight = map(_gathered, (y, predicted, sample_weight))
    if len(predicted) < 2:
        return float(r2_score(y, predicted, sample_weight=sample_weight))
    return _core.determination(as_targets(y), predicted, as_weights(sample_weight, len(predicted)))
