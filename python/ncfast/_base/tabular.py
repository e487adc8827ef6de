"""The verbs of estimators that take a table and answer for each row."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, Final, Self, TypeAlias, TypeVar, cast

import numpy as np
from sklearn.base import is_classifier, is_regressor

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Estimator
from ncfast._base.sklearn import (
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from ncfast._input.arguments import as_threads
from ncfast._input.arrays import (
    Array,
    Data,
    Table,
    as_weights,
    is_lazy,
    read_table,
    require_targets,
)
from ncfast._input.columns import column_names, require_same_columns, title_of
from ncfast._input.levels import Countable, LevelCoder, Rows, categories_of

AnyCore: TypeAlias = "_core.RowModel"
Core = TypeVar("Core", bound=AnyCore)
UnsupervisedCore = TypeVar("UnsupervisedCore", bound="_core.Unsupervised")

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
    encoding: str = option()
    n_bins: int | str = option()
    categorical_features: str | Sequence[int | str | bool] | Array | None = option(
        default="from_dtype"
    )

    categories_ = fitted[AnyCore, list[Array | None]](categories_of)
    encoded_names_ = fitted[AnyCore, Array](lambda core: np.array(core.encoded_names(), object))
    _levels = fitted[AnyCore, LevelCoder](LevelCoder.of_model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._new_core("float64").takes_missing()
        return tags

    @lazy_for_dask
    def encode(self, X: Data) -> Array:
        """`X` in the columns to which weights, centres and prototypes refer: `encoded_names_`.

        Numbers are still in the user's units.
        """
        return self._core_for(X).encode(self._table(X))

    @property
    def settled_params_(self) -> dict[str, Any]:
        """The parameters as the fit settled them. With these, it is repeated without trials."""
        core = self._fitted_core()
        settled = core.settled_options()
        found = self._parameters_from(core.settings() | settled, {})
        names = {"random_state", *settled} & found.keys()
        return self.get_params(deep=False) | {name: found[name] for name in names}

    def summary(self) -> str:
        """A few lines on the columns, what was chosen and why, and why training stopped."""
        return self._fitted_core().summary()

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        if (places := settings["categorical_features"]) is not None:  # For a file from C++.
            own = {"categorical_features": np.ravel(places).tolist()} | own
        return super()._parameters_from(settings, own)

    def _table(self, X: Data) -> Table:
        """`X` as the fitted core reads it."""
        return self._levels.encode(read_table(X))

    def _categorical_choice(self) -> Any:
        return self.categorical_features

    @contextmanager
    def _fitting_table(
        self, X: Data, dtype: np.dtype[Any], rows: Countable, partial: bool = False
    ) -> Iterator[tuple[Core, LevelCoder]]:
        """As `_fitting`, with the coder for `X`, whose levels the core names afterwards."""
        with self._fitting(X, dtype, partial) as core:
            names = core.feature_names
            if self._resumes(partial):
                levels = self._levels.extended(rows)
            else:
                levels = LevelCoder.of(rows, self._categorical_choice(), names, partial)
                core.configure(levels.options())
            if levels.levels and not core.takes_categories():
                raise ValueError(
                    f"{self._kind} takes only numbers, but {title_of(min(levels.levels), names)} "
                    "of X holds text or categories; drop it, or encode it yourself"
                )
            yield core, levels
            levels.store(core)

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
        frozen._model.feature_names = column_names(header(X))  # So no chunk warns again.
        frozen.n_threads = as_threads(self.n_threads) or 1  # Dask runs a task on each core.
        vars(frozen).pop("callback", None)
        in_place = len(self.input_mean_) == self.n_features_in_ and not self._levels.levels
        row = self.input_mean_ if in_place else np.full(self.n_features_in_, np.nan)
        return cast(Array, map_rows(answer, frozen, X, row))

    def _fit_in_parts(self, X: Data, y: Data, sample_weight: Data, validates: bool = False) -> Self:
        from ncfast._dask import Chunks, header, require_suitable

        require_suitable(self._kind, validates, getattr(self, "class_weight", None))
        if is_classifier(self) or is_regressor(self):
            require_targets(y)
        chunks = Chunks(X, y, sample_weight, is_classifier(self))
        with self._fitting_table(header(X), chunks.dtype, chunks) as (core, levels):
            chunks.encode(levels)
            self._fit_chunks(core, chunks)
        return self

    def _fit_chunks(self, core: Core, chunks: "Chunks") -> None:
        chunks.fit(core, as_threads(self.n_threads) or 1)


class Unsupervised(Tabular[UnsupervisedCore]):
    def _fit_inputs(self, X: Data, sample_weight: Data, partial: bool = False) -> Self:
        """Fit a model that learns from inputs alone."""
        if is_lazy(X) and not partial:
            return self._fit_in_parts(X, None, sample_weight)
        rows = Rows.of(X, sample_weight)
        with self._fitting_table(X, rows.dtype, rows, partial) as (core, levels):
            (core.partial_fit if partial else core.fit)(levels.encode(rows.cells), rows.weights)
        return self


def validation_table(X: Data, X_val: Data, levels: LevelCoder) -> Table:
    require_same_columns(X_val, X, "X_val")
    return levels.encode(read_table(X_val, "X_val"), "X_val")


def by_output(flat: Array, count: int) -> Array:
    """(rows, count * outputs) as (rows, count, outputs), or as (rows, count) for one output."""
    return flat if flat.shape[1] == count else flat.reshape(len(flat), count, -1)


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Tabular[Core]):
    _n_features_out = fitted[AnyCore, int](lambda core: core.output_size(TRANSFORM))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def transform(self, X: Data) -> Array:
        """Map `X` (rows, features) to the model's own coordinates, one row for each."""
        return self._respond(TRANSFORM, X)
