"""Splitting a model's test error into bias and variance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import resample

from ncfast._base.estimator import Seed, draw_seed
from ncfast._input.arguments import as_count
from ncfast._input.arrays import Array, Data, as_targets
from ncfast._input.labels import as_labels, require_comparable, require_whole


@dataclass(frozen=True)
class BiasVariance:
    """Means over the test rows of squared errors, summed over the outputs.

    Attributes
    ----------
    bias2 : float
        The error of the mean prediction. It includes any noise in `y_test`.
    variance : float
        The spread of the predictions about their mean.
    error : float
        The mean error of one fitted model: `bias2 + variance`.
    """

    bias2: float
    variance: float
    error: float


def bias_variance(
    estimator: Any,
    X: Data | Callable[[np.random.Generator], tuple[Data, Data]],
    y: Data = None,
    X_test: Data = None,
    y_test: Data = None,
    *,
    n_rounds: int = 30,
    random_state: Seed = None,
) -> BiasVariance:
    """Fit copies of `estimator` to many training sets, and split their squared test error.

    A classifier is judged by `predict_proba` against the true class, which is the Brier score.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn regressor or classifier. Each round gives it a new `random_state`.
    X, y : array
        The rows from which each round draws a bootstrap sample. Or `X` is a function that takes a
        NumPy generator and returns a fresh `(X, y)`, and `y` is left out.
    X_test, y_test : array
    n_rounds : int
    random_state : int, optional
    """
    n_rounds = as_count(n_rounds, "n_rounds", least=2)
    if X_test is None or y_test is None or callable(X) != (y is None):
        raise ValueError("pass X and y, or a function alone, and then X_test and y_test")
    rng = np.random.default_rng(draw_seed(random_state))
    classifies = is_classifier(estimator)
    if classifies:
        labels = require_whole(as_labels(y_test, "y_test"), "y_test")
        classes = np.unique(labels)
        truth = _by_class(np.equal.outer(labels, classes), classes, classes)
    else:
        truth = as_targets(y_test, "y_test").astype(np.float64).reshape(len(y_test), -1)
        if not np.isfinite(truth).all():
            raise ValueError("y_test contains NaN or infinity")

    mean_miss, error = np.zeros_like(truth), 0.0
    for _ in range(n_rounds):
        seed = int(rng.integers(2**31))
        model = clone(estimator)
        model.set_params(
            **{key: seed for key in model.get_params() if key.endswith("random_state")}
        )
        strata = y if classifies else None
        model.fit(*(X(rng) if callable(X) else resample(X, y, stratify=strata, random_state=seed)))
        if classifies:
            chances, known = _chances(model, X_test), as_labels(model.classes_)
            require_comparable(labels, known[chances.argmax(axis=1)], "y_test")
            answer = _by_class(chances, known, classes)
        else:
            answer = np.asarray(model.predict(X_test))
            answer = answer.reshape(len(answer), -1)
            if answer.shape != truth.shape:
                raise ValueError(f"y_test has shape {truth.shape}, but needs {answer.shape}")
        mean_miss += (answer - truth) / n_rounds
        error += float(np.square(answer - truth).sum()) / (n_rounds * len(truth))
    bias2 = float(np.square(mean_miss).sum()) / len(truth)
    return BiasVariance(bias2, max(error - bias2, 0.0), error)


def _chances(model: Any, X: Data) -> Array:
    """Without `predict_proba`, the predicted class is taken as certain."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    return np.asarray(np.equal.outer(model.predict(X), model.classes_))


def _by_class(chances: Array, known: Array, classes: Array) -> Array:
    """A column for each of `classes`, and a last one for all that the test set lacks."""
    match = np.equal.outer(known, classes)
    arranged: Array = chances @ np.column_stack([match, ~match.any(axis=1)]).astype(np.float64)
    return arranged
