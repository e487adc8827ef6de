"""Learning vector quantisation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from sklearn.frozen import FrozenEstimator

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Estimator, Iterative
from ncfast._base.gradient import GradientEstimator, can_stream
from ncfast._base.per_class import PerClass
from ncfast._base.sklearn import available_if
from ncfast._base.supervised import ProbabilisticClassifier, ValidatingClassifier
from ncfast._base.tabular import SCORES, Transformer
from ncfast._input.arrays import Array, Data
from ncfast._input.labels import classes_of

Core: TypeAlias = "_core.LVQClassifier"


class LVQClassifier(
    PerClass[Core],
    ValidatingClassifier[Core],
    ProbabilisticClassifier[Core],
    Transformer[Core],
    Iterative[Core],
    kind="LVQClassifier",
):
    """Classifies a row by the nearest of a few labelled prototypes. NaN is a missing value.

    A fit skips a row that is all NaN.

    Parameters
    ----------
    rule : {"glvq", "gmlvq", "lvq1", "olvq1", "lvq2.1", "lvq3"}
        "glvq" descends a smooth count of errors, and "gmlvq" also learns which directions matter.
        The others are Kohonen's rules, which take one row at a time.
    prototypes_per_class : int, sequence of int, dict or "auto"
        One count for all classes, or one for each of `classes_`; no class gets more than it has
        rows. "auto" is half the square root of a class's size, from 1 to 32; fewer for wide data.
    init : "kmeans", "random", SOM or array of shape (prototypes, features)
        k-means or random rows within each class; the labelled units of a map, in that map's
        scaling; or prototypes in raw units, class by class. A map is used as it is if it is fitted
        or frozen, and otherwise a copy is fitted first.
    learning_rate_init : float or "auto"
    learning_rate : {"auto", "constant", "cosine", "invscaling", "adaptive"}
        For Kohonen's rules "auto" falls linearly to zero, but is constant under `warm_start` and
        `partial_fit`.
    window : float
        "lvq2.1" and "lvq3": the relative width of the border in which a row moves its two winners.
    same_class_rate : float
        "lvq3": the factor on the rate when both winners are right; Kohonen's epsilon.
    steepness : float
        "glvq" and "gmlvq": how closely the cost follows the count of errors.
    sparsity : float or "auto"
        For "gmlvq": the weight of a penalty that drives the relevances of useless features to zero.
        "auto" is 0.8 / sqrt(rows).
    n_components : int or "auto"
        "gmlvq": the rank of the learnt matrix. "auto" is the number of features, up to 128.
    solver : {"auto", "adam", "sgd", "lbfgs", "cg", "scg", "rprop", "steepest"}
        For "glvq" and "gmlvq", as are `batch_size` and `momentum`.
    early_stopping, validation_fraction, shuffle
        As for `MLPClassifier`.
    max_iter, tol, n_iter_no_change, max_time, n_init, warm_start, callback
        Limits, restarts and reporting, as for every iterative fit.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator. Distances are measured in units of `input_scale_`.

    Attributes
    ----------
    prototypes_ : ndarray of shape (prototypes, features)
        In the user's units, class by class.
    prototype_labels_ : ndarray of shape (prototypes,)
    relevance_matrix_ : ndarray of shape (features, features)
        The squared distance is proportional to ``v @ relevance_matrix_ @ v``, for a difference
        ``v`` in units of `input_scale_`. Only "gmlvq" learns it.
    relevances_ : ndarray of shape (features,)
        Its diagonal, which sums to 1.
    classes_, solver_, batch_size_, learning_rate_init_, n_iter_, converged_, stop_reason_
    loss_curve_, validation_loss_curve_ : list of float
        The mean cost or, for Kohonen's rules, the share of wrong winners.
    """

    rule: str = option(kw_only=False)
    prototypes_per_class: int | Sequence[int] | dict[Any, int] | str = option()
    init: str | Estimator[Any] | Data = option()
    window: float = option()
    same_class_rate: float = option()
    steepness: float = option()
    n_components: int | str = option()
    sparsity: float | str = option()
    solver: str = option()
    batch_size: int | str = option()
    learning_rate: str = option()
    learning_rate_init: float | str = option()
    momentum: float = option()
    shuffle: bool = option()
    early_stopping: bool | str = option()
    validation_fraction: float = option()

    prototypes_ = fitted[Core, Array](lambda core: core.prototypes())
    prototype_labels_ = fitted[Core, Array](lambda core: classes_of(core)[core.prototype_codes()])
    relevances_ = fitted[Core, Array](lambda core: core.relevances().ravel())
    relevance_matrix_ = fitted[Core, Array](lambda core: core.relevance_matrix())
    solver_ = GradientEstimator.solver_
    batch_size_ = GradientEstimator.batch_size_
    learning_rate_init_ = GradientEstimator.learning_rate_init_
    validation_loss_curve_ = GradientEstimator.validation_loss_curve_

    _per_class: ClassVar[str] = "prototypes_per_class"

    @available_if(can_stream)
    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Make one pass over these rows. The first call must list all the `classes` to come.

        A class gets its prototypes as its rows arrive.
        """
        return self._partial_fit(X, y, classes, sample_weight)

    def decision_function(self, X: Data) -> Array:
        """Log probabilities up to a constant, (rows, classes); for two classes, the log odds."""
        return self._respond(SCORES, X)

    def _starting_map(self) -> Estimator[Any] | None:
        start = self.init.estimator if isinstance(self.init, FrozenEstimator) else self.init
        return start if isinstance(start, Estimator) else None

    @contextmanager
    def _fitting(self, X: Data, data_dtype: np.dtype[Any], partial: bool = False) -> Iterator[Core]:
        som = self._starting_map()
        if som is not None and hasattr(som, "feature_names_in_") and hasattr(X, "columns"):
            som._core_for(X)  # Checks the names.
        with super()._fitting(X, data_dtype, partial) as core:
            yield core

    def _settings(self, dtype: str) -> dict[str, Any]:
        settings, som = super()._settings(dtype), self._starting_map()
        if som is not None:
            core = _core.make(som._kind, dtype) if som._model is None else som._model.clone()
            settings["init"] = som._annotated(core)
        return settings

    def _encode_own(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return parameters | {"frozen": isinstance(self.init, FrozenEstimator)}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        parameters = super()._parameters_from(settings, own)
        counts = parameters["prototypes_per_class"]
        if isinstance(counts, tuple) and len(counts) == 1:
            parameters["prototypes_per_class"] = counts[0]
        if isinstance(settings["init"], list):
            (record,) = settings["init"]
            som = Estimator._from_core(_core.from_record(record, record["feature_names"]))
            parameters["init"] = FrozenEstimator(som) if own.get("frozen") else som
        return parameters
