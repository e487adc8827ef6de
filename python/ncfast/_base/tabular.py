"""The verbs of estimators that take a table and answer for each row."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar, Final, Self, TypeVar, cast

import numpy as np

from ncfast import _core
from ncfast._base.declare import fitted
from ncfast._base.estimator import Estimator
from ncfast._base.scores import accuracy, determination
from ncfast._base.sklearn import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from ncfast._input.arguments import as_threads
from ncfast._input.arrays import (
    Array,
    Data,
    Table,
    as_table,
    as_targets,
    as_weights,
    is_lazy,
    regression_dtype,
    require_targets,
)
from ncfast._input.columns import require_same_columns
from ncfast._input.labels import LabelCoder, as_labels, classes_of, whole_numbers

Core = TypeVar("Core", bound="_core.RowModel")
UnsupervisedCore = TypeVar("UnsupervisedCore", bound="_core.Unsupervised")
RegressorCore = TypeVar("RegressorCore", bound="_core.Regressor")
ClassifierCore = TypeVar("ClassifierCore", bound="_core.Classifier")

if TYPE_CHECKING:
    from ncfast._dask import Chunks

# The core's `Output` values, and its winners.
WINNERS: Final = -1
VALUES: Final = 0
PROBABILITIES: Final = 1
SCORES: Final = 2
TRANSFORM: Final = 3


Method = TypeVar("Method", bound=Callable[..., Array])


def lazy_for_dask(method: Method) -> Method:
    """Let a method that answers for each row of `X` give a lazy array for a Dask collection."""
    name = method.__name__

    @wraps(method)
    def answer(self: "Tabular[Any]", X: Data, *args: Any, **kwargs: Any) -> Array:
        if not is_lazy(X):
            return method(self, X, *args, **kwargs)
        return self._answer_lazily(
            lambda model, rows: getattr(model, name)(rows, *args, **kwargs), X
        )

    return cast(Method, answer)


class Tabular(Estimator[Core]):
    _takes_nan: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._takes_nan
        return tags

    def _table(self, X: Data) -> Table:
        """`X` as the fitted core reads it."""
        return as_table(X)

    def _weighted_table(self, X: Data, sample_weight: Data) -> tuple[Table, Array | None]:
        table = self._table(X)
        return table, as_weights(sample_weight, table.shape[0])

    def _respond(self, verb: int, X: Data) -> Array:
        """Values and scores of one column come as a vector."""
        core = self._model
        answer: Array | None = None if core is None else core.respond_quickly(verb, X)
        if answer is None:
            if is_lazy(X):
                return self._answer_lazily(lambda model, rows: model._respond(verb, rows), X)
            answer = self._core_for(X).respond(verb, self._table(X))
        return answer

    def _answer_lazily(self, answer: Callable[[Any, Data], Array], X: Data) -> Array:
        """`answer(model, chunk)` for each chunk of `X`, by the model as it stands now."""
        from ncfast._dask import header, map_rows

        frozen = copy.copy(self)
        frozen._model = self._core_for(header(X)).clone()
        frozen._model.feature_names = []  # They are checked, and the chunks have none.
        frozen.n_threads = as_threads(self.n_threads) or 1  # Dask runs a task on each core.
        vars(frozen).pop("callback", None)
        return cast(Array, map_rows(answer, frozen, X, frozen.input_mean_))

    def _fit_in_parts(self, X: Data, y: Data, sample_weight: Data, validates: bool = False) -> Self:
        from ncfast._dask import Chunks, header, require_suitable

        require_suitable(self._kind, validates, getattr(self, "class_weight", None))
        if isinstance(self, Classifier | Regressor):
            require_targets(y)
        chunks = Chunks(X, y, sample_weight, isinstance(self, Classifier))
        with self._fitting(header(X), chunks.dtype) as core:
            self._fit_chunks(core, chunks)
        return self

    def _fit_chunks(self, core: Core, chunks: "Chunks") -> None:
        chunks.fit(core, as_threads(self.n_threads) or 1)


class Unsupervised(Tabular[UnsupervisedCore]):
    def _fit_inputs(self, X: Data, sample_weight: Data, partial: bool = False) -> Self:
        """Fit a model that learns from inputs alone."""
        if is_lazy(X) and not partial:
            return self._fit_in_parts(X, None, sample_weight)
        table = as_table(X)
        with self._fitting(X, table.dtype, partial) as core:
            weights = as_weights(sample_weight, table.shape[0])
            (core.partial_fit if partial else core.fit)(table, weights)
        return self


def validation_table(X: Data, X_val: Data) -> Table:
    require_same_columns(X_val, X, "X_val")
    return as_table(X_val, "X_val")


def by_output(flat: Array, count: int) -> Array:
    """(rows, count * outputs) as (rows, count, outputs), or as (rows, count) for one output."""
    return flat if flat.shape[1] == count else flat.reshape(len(flat), count, -1)


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Tabular[Core]):
    _n_features_out = fitted["_core.RowModel", int](lambda core: core.output_size(TRANSFORM))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def transform(self, X: Data) -> Array:
        """Map `X` (rows, features) to the model's own coordinates, one row for each."""
        return self._respond(TRANSFORM, X)


class Regressor(RegressorMixin, Tabular[RegressorCore]):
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

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The coefficient of determination of `predict` for `y`, averaged over the targets."""
        return determination(y, self.predict(X), sample_weight)

    def _fit(
        self, X: Data, y: Data, sample_weight: Data, X_val: Data = None, y_val: Data = None
    ) -> Self:
        if is_lazy(X):
            return self._fit_in_parts(X, y, sample_weight, X_val is not None or y_val is not None)
        table, targets = as_table(X), as_targets(y)
        weights = as_weights(sample_weight, table.shape[0])
        if X_val is not None or y_val is not None:
            require_same_columns(y_val, y, "y_val")
            X_val, y_val = validation_table(X, X_val), as_targets(y_val, "y_val")
        with self._fitting(X, regression_dtype(table.dtype, targets)) as core:
            core.fit(table, targets, weights, X_val, y_val, None)
        return self

    def _partial_fit(self, X: Data, y: Data, sample_weight: Data) -> Self:
        table, targets = as_table(X), as_targets(y)
        with self._fitting(X, regression_dtype(table.dtype, targets), partial=True) as core:
            core.partial_fit(table, targets, as_weights(sample_weight, table.shape[0]))
        return self


class Classifier(ClassifierMixin, Tabular[ClassifierCore]):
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
        table, labels = as_table(X), as_labels(y, "y", self._takes_multilabel)
        weights = self._weigh(labels, as_weights(sample_weight, table.shape[0]))
        coder = self._coder(labels, weights, partial=False)
        weights_val = None
        if X_val is not None or y_val is not None:
            require_same_columns(y_val, y, "y_val")
            X_val = validation_table(X, X_val)
            labels_val = as_labels(y_val, "y_val", self._takes_multilabel)
            y_val, weights_val = coder.encode(labels_val, "y_val"), self._weigh(labels_val, None)
        with self._fitting(X, table.dtype) as core:
            core.fit(table, coder.encode(labels, "y", weights), weights, X_val, y_val, weights_val)
            coder.store(core)
        return self

    def _fit_chunks(self, core: ClassifierCore, chunks: "Chunks") -> None:
        found = chunks.labels()
        coder = self._coder(found, None, partial=False)
        classes = self.classes_ if self._resumes(partial=False) else found
        chunks.fit(core, as_threads(self.n_threads) or 1, coder, classes)
        coder.store(core)

    def _partial_fit(self, X: Data, y: Data, classes: Data, sample_weight: Data) -> Self:
        table, labels = as_table(X), as_labels(y, "y", self._takes_multilabel)
        weights = self._weigh(labels, as_weights(sample_weight, table.shape[0]))
        listed = labels[:0] if classes is None else as_labels(classes, "classes")
        if self._model is None and classes is None and labels.ndim == 1:
            raise ValueError("classes must be passed on the first call to partial_fit")
        coder = self._coder(listed, None, partial=True)
        known = whole_numbers(coder.encode(listed, "classes")) if labels.ndim == 1 else []
        with self._fitting(X, table.dtype, partial=True) as core:
            core.partial_fit(table, coder.encode(labels, "y", weights), known, weights)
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
