"""The verbs of estimators that learn targets or labels from a table."""

from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from ncfast import _core
from ncfast._base.declare import fitted
from ncfast._base.scores import accuracy, determination
from ncfast._base.sklearn import (
    ClassifierMixin,
    RegressorMixin,
)
from ncfast._base.tabular import (
    PROBABILITIES,
    VALUES,
    WINNERS,
    Core,
    Tabular,
    lazy_for_dask,
    validation_table,
)
from ncfast._input.arguments import as_real, as_threads
from ncfast._input.arrays import (
    Array,
    Data,
    as_targets,
    is_lazy,
    regression_dtype,
)
from ncfast._input.columns import require_same_columns
from ncfast._input.labels import LabelCoder, as_labels, classes_of, whole_numbers
from ncfast._input.levels import Rows

if TYPE_CHECKING:
    from ncfast._dask import Chunks

RegressorCore = TypeVar("RegressorCore", bound="_core.Regressor")
ClassifierCore = TypeVar("ClassifierCore", bound="_core.Classifier")


def _assessed(core: "_core.RowModel", entry: str) -> Any:
    if not (assessment := core.assessment()):
        raise AttributeError("this needs held-out rows, but the last fit made no trials")
    return assessment[entry]


def _importances(core: "_core.RowModel") -> Array:
    shares: Array = _assessed(core, "importances")
    if shares.size == 0:
        raise AttributeError("the table was too wide to shuffle each of its columns")
    return shares


class Supervised(Tabular[Core]):
    """What trial fits showed on the rows that they held out."""

    validation_loss_ = fitted["_core.RowModel", float](lambda core: _assessed(core, "loss"))
    feature_importances_ = fitted["_core.RowModel", Array](_importances)


class Regressor(RegressorMixin, Supervised[RegressorCore]):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn `y` (rows,) or (rows, targets) from `X` (rows, features), both in raw units."""
        return self._fit(X, y, sample_weight)

    def predict(self, X: Data) -> Array:
        """The targets for `X` (rows, features): (rows,) for one target, else (rows, targets)."""
        return self._respond(VALUES, X)

    @lazy_for_dask
    def predict_interval(self, X: Data, coverage: float = 0.9) -> Array:
        """Ends between which the target of a new row lies with probability `coverage`.

        The result is (rows, 2), or (rows, targets, 2) for several targets. It comes from the errors
        on held-out rows; if the fit made no trials, call `calibrate` first.
        """
        ends = self._core_for(X).predict_interval(self._table(X), as_real(coverage, "coverage"))
        return ends if ends.shape[1] == 2 else ends.reshape(len(ends), -1, 2)

    def calibrate(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Take the errors for `predict_interval` from rows that the model has not trained on."""
        core = self._core_for(X).clone()
        table, weights = self._weighted_table(X, sample_weight)
        core.calibrate(table, as_targets(y), weights)
        self._model = core
        return self

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The coefficient of determination of `predict` for `y`, averaged over the targets."""
        return determination(y, self.predict(X), sample_weight)

    def _fit(
        self, X: Data, y: Data, sample_weight: Data, X_val: Data = None, y_val: Data = None
    ) -> Self:
        if is_lazy(X):
            return self._fit_in_parts(X, y, sample_weight, X_val is not None or y_val is not None)
        rows, targets = Rows.of(X, sample_weight), as_targets(y)
        with self._fitting_table(X, regression_dtype(rows.dtype, targets), rows) as (core, levels):
            if X_val is not None or y_val is not None:
                require_same_columns(y_val, y, "y_val")
                X_val, y_val = validation_table(X, X_val, levels), as_targets(y_val, "y_val")
            core.fit(levels.encode(rows.cells), targets, rows.weights, X_val, y_val, None)
        return self

    def _partial_fit(self, X: Data, y: Data, sample_weight: Data) -> Self:
        rows, targets = Rows.of(X, sample_weight), as_targets(y)
        dtype = regression_dtype(rows.dtype, targets)
        with self._fitting_table(X, dtype, rows, partial=True) as (core, levels):
            core.partial_fit(levels.encode(rows.cells), targets, rows.weights)
        return self


class Classifier(ClassifierMixin, Supervised[ClassifierCore]):
    _takes_multilabel: ClassVar[bool] = False

    classes_ = fitted["_core.Classifier", Array](classes_of)
    _multilabel = fitted["_core.Classifier", bool](lambda core: core.labels().multilabel)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._takes_multilabel
        return tags

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn the labels `y` (rows,), of any type, from `X` (rows, features) in raw units."""
        return self._fit(X, y, sample_weight)

    def predict(self, X: Data) -> Array:
        """The label of each row of `X` (rows, features)."""
        if self._takes_multilabel and self._multilabel:
            return (self._respond(PROBABILITIES, X) > 0.5).astype(int)
        codes, classes = self._respond(WINNERS, X), self.classes_
        if classes.dtype.kind in "iu" and classes[0] == 0 and classes[-1] == len(classes) - 1:
            return codes.astype(classes.dtype)
        if isinstance(codes, np.ndarray):
            return classes.take(codes)
        return codes.map_blocks(self.classes_.take, meta=self.classes_[:0])

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of the rows of `X` for which `predict` gives the label in `y`."""
        return accuracy(y, self.predict(X), sample_weight)

    def _weigh(self, labels: Array, weights: Array | None) -> Array | None:
        """The weights that the core is given."""
        return weights

    def _coder(self, labels: Array, weights: Array | None, partial: bool) -> LabelCoder:
        if self._resumes(partial):
            return LabelCoder.of_model(self._fitted_core())
        return LabelCoder.of(labels, weights)

    def _fit(
        self, X: Data, y: Data, sample_weight: Data, X_val: Data = None, y_val: Data = None
    ) -> Self:
        if is_lazy(X):
            return self._fit_in_parts(X, y, sample_weight, X_val is not None or y_val is not None)
        rows, labels = self._labelled_rows(X, y, sample_weight)
        coder = self._coder(labels, rows.weights, partial=False)
        with self._fitting_table(X, rows.dtype, rows) as (core, levels):
            weights_val = None
            if X_val is not None or y_val is not None:
                require_same_columns(y_val, y, "y_val")
                X_val = validation_table(X, X_val, levels)
                held_out = as_labels(y_val, "y_val", self._takes_multilabel)
                y_val, weights_val = coder.encode(held_out, "y_val"), self._weigh(held_out, None)
            codes = coder.encode(labels, "y", rows.weights)
            core.fit(levels.encode(rows.cells), codes, rows.weights, X_val, y_val, weights_val)
            coder.store(core)
        return self

    def _labelled_rows(self, X: Data, y: Data, sample_weight: Data) -> tuple[Rows, Array]:
        rows, labels = Rows.of(X, sample_weight), as_labels(y, "y", self._takes_multilabel)
        if len(labels) != rows.cells.shape[0]:
            return rows, labels  # The core names the mismatch.
        return Rows(rows.cells, self._weigh(labels, rows.weights)), labels

    def _fit_chunks(self, core: ClassifierCore, chunks: "Chunks") -> None:
        found = chunks.labels()
        coder = self._coder(found, None, partial=False)
        classes = self.classes_ if self._resumes(partial=False) else found
        chunks.fit(core, as_threads(self.n_threads) or 1, coder, classes)
        coder.store(core)

    def _partial_fit(self, X: Data, y: Data, classes: Data, sample_weight: Data) -> Self:
        rows, labels = self._labelled_rows(X, y, sample_weight)
        listed = labels[:0] if classes is None else as_labels(classes, "classes")
        if self._model is None and classes is None and labels.ndim == 1:
            raise ValueError("classes must be passed on the first call to partial_fit")
        coder = self._coder(listed, None, partial=True)
        known = whole_numbers(coder.encode(listed, "classes")) if labels.ndim == 1 else []
        with self._fitting_table(X, rows.dtype, rows, partial=True) as (core, levels):
            codes = coder.encode(labels, "y", rows.weights)
            core.partial_fit(levels.encode(rows.cells), codes, known, rows.weights)
            coder.store(core)
        return self


class ProbabilisticClassifier(Classifier[ClassifierCore]):
    def predict_proba(self, X: Data) -> Array:
        """The probability of each class, (rows, classes), in the order of `classes_`."""
        return self._respond(PROBABILITIES, X)

    @lazy_for_dask
    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            logs: Array = np.log(self.predict_proba(X))
        return logs


class ValidatingClassifier(Classifier[ClassifierCore]):
    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
    ) -> Self:
        """Learn the labels `y` (rows,), of any type, from `X` (rows, features) in raw units.

        `X_val` and `y_val` are your own validation set, for whatever is chosen on held-out rows.
        """
        return self._fit(X, y, sample_weight, X_val, y_val)


class ValidatingRegressor(Regressor[RegressorCore]):
    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
    ) -> Self:
        """Learn `y` (rows,) or (rows, targets) from `X` (rows, features), both in raw units.

        `X_val` and `y_val` are your own validation set, for whatever is chosen on held-out rows.
        """
        return self._fit(X, y, sample_weight, X_val, y_val)
