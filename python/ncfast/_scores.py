"""Accuracy and R², as scikit-learn defines them.

Its checks of their arguments take several times longer than a prediction, and refuse some labels
that `fit` takes, so it is left only the rare cases.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.metrics import accuracy_score, r2_score

from ncfast import _core
from ncfast._input import (
    Array,
    Data,
    as_table,
    as_targets,
    as_weights,
    counting_from,
    dense,
    is_lazy,
)
from ncfast._labels import as_labels, require_comparable, require_whole

# A block of this many numbers stays in the cache.
_BLOCK_CELLS = 2**16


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


def determination_of_copy(X: Data, copy: Callable[[Array], Array], sample_weight: Data) -> float:
    """`determination` of `copy(X)` for `X`, a block at a time: neither need fit in memory."""
    table: Data = as_table(X)
    rows, features = table.shape
    if sparse.issparse(X):
        table = X.tocsr()
    weights = _checked_weights(sample_weight, rows)
    if rows < 2:
        return determination(dense(table), copy(dense(table)), weights)
    heaviest = 0 if weights is None else int(weights.argmax())
    origin = dense(table[[heaviest]]).astype(np.float64)  # Sums about it lose no digits.
    gaps, squared_gaps, squared_errors = np.zeros((3, features))
    step = max(_BLOCK_CELLS // features, 64)
    for first in range(0, rows, step):
        span = slice(first, first + step)
        block = dense(table[span])
        with counting_from(first):
            error = np.subtract(copy(block), block, dtype=np.float64)
        gap = block - origin
        weighted_gap, weighted_error = (
            it if weights is None else it * weights[span, None] for it in (gap, error)
        )
        gaps += np.einsum("ij->j", weighted_gap)
        squared_gaps += np.einsum("ij,ij->j", weighted_gap, gap)
        squared_errors += np.einsum("ij,ij->j", weighted_error, error)
    spread = squared_gaps - gaps * (gaps / (rows if weights is None else weights.sum()))
    lost = np.divide(squared_errors, spread, out=np.sign(squared_errors), where=spread > 0)
    return 1 - float(lost.mean())
