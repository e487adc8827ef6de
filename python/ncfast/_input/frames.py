"""Reading a frame, an array or a list, each column by its own type."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Number
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pyarrow, is_polars_dataframe

from ncfast._input.cells import NO_TIMES, Array, Coded, Column, as_levels, from_array, is_viewable
from ncfast._input.columns import column_names, title_of

Data: TypeAlias = Any
"""An array of any order and type, a list, a pandas, polars or Arrow table, or a sparse matrix."""

# From this many rows, a frame's own library finds the distinct values faster than a dict does.
_LONG = 1000


@dataclass(frozen=True)
class Columns:
    """Data that is not one block of numbers. Unless it is a table, it is held as one column."""

    columns: list[Column]
    shape: tuple[int, ...]
    name: str
    """That of the argument."""
    names: list[str]

    @property
    def dtype(self) -> np.dtype[Any]:
        """One that holds the columns of numbers."""
        types = {column.dtype for column in self.columns if not isinstance(column, Coded)}
        return np.result_type(np.float32, *(types or [np.float64]))

    def title(self, place: int) -> str:
        return title_of(place, self.names)

    @contextmanager
    def naming(self, place: int, problem: str) -> Iterator[None]:
        """Let an error inside the block say which column it is about."""
        try:
            yield
        except (TypeError, ValueError, OverflowError) as error:
            where = f", in {self.title(place)}" if len(self.shape) == 2 else ""
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{self.name} {problem}: {error}{where}") from None

    def numbers_in(self, place: int) -> Array:
        column = self.columns[place]
        if not isinstance(column, Coded):
            return column
        with self.naming(place, "needs numbers"):
            return column.numbers()

    def numbers(self) -> Array:
        columns = [self.numbers_in(place) for place in range(len(self.columns))]
        return side_by_side(columns) if len(self.shape) == 2 else columns[0].reshape(self.shape)


def side_by_side(columns: list[Array]) -> Array:
    """A table that lies column by column, as a frame does."""
    return np.array(columns, np.result_type(np.float32, *{it.dtype for it in columns})).T


def is_pandas(values: Data) -> bool:
    return hasattr(values, "iloc")


def read(values: Data, name: str) -> Array | Columns:
    """Numbers, with missing values as NaN and copied only if they must be; or else `Columns`."""
    if is_pandas(values) and values.ndim == 2 and not _holds_numbers(values):
        return _by_column(values, (it for _, it in values.items()), _from_pandas, name)
    is_frame = is_polars_dataframe(values) or _is_arrow_table(values)
    if is_frame and not _has_number_types(values):
        frame = nw.from_native(_whole(values), eager_only=True)
        return _by_column(values, frame.iter_columns(), _from_narwhals, name)
    try:
        array = np.asarray(values) if is_frame else as_array(values)
    except ValueError as error:
        raise ValueError(f"{name} cannot be read: {error}") from None
    if is_viewable(array):
        return array
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        array = np.array(values, dtype=object)  # NumPy has made text of the numbers and of NaN.
    if array.ndim == 0 and not isinstance(array[()], Number):
        raise TypeError(
            f"{name} must be an array, a list or a data frame, not a {type(values).__name__}"
        )
    if array.size == 0 or array.dtype.kind in "fiub":
        return np.array(array if array.size else np.empty(array.shape), _nearest_float(array))
    parts = array.T if array.ndim == 2 else [array.ravel()]
    return _by_column(values, parts, from_array, name, array.shape)


def _nearest_float(array: Array) -> type:
    return np.float32 if array.dtype.str[1:] == "f4" else np.float64


def as_array(values: Data) -> Array:
    """As `np.asarray`, but what is missing stays so, as NaN or None."""
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind not in "mMc":
        numeric = values.dtype.kind in "fiub"
        return np.asarray(np.ma.filled(values.astype(np.float64 if numeric else object), np.nan))
    if not is_pandas(values):
        return np.asarray(_decoded(values))
    if values.ndim == 2 and values.size > 10_000 and _boxes_numbers(values):
        return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
    array = values.to_numpy()  # Twenty times faster than `np.asarray`.
    boxed = array.dtype.kind == "O"
    return np.asarray(values.to_numpy(dtype=object, na_value=np.nan) if boxed else array)


def _by_column(
    values: Data,
    parts: Iterable[Any],
    read_one: Callable[[Any], Column],
    name: str,
    shape: tuple[int, ...] | None = None,
) -> Columns:
    table = Columns([], values.shape if shape is None else shape, name, column_names(values))
    try:
        table.columns.extend(map(read_one, parts))
    except (TypeError, ValueError, OverflowError):
        with table.naming(len(table.columns), "cannot be read"):
            raise
    return table


# pandas is asked directly. Wrapping each column in narwhals would take most of the time of a
# single row, and narwhals refuses repeated names.


def _holds_numbers(frame: Data) -> bool:
    return all(dtype.kind in "fiub" for dtype in set(frame.dtypes.to_numpy()))


def _boxes_numbers(frame: Data) -> bool:
    """Whether pandas would make an object of each number, as it does if some are booleans."""
    return _holds_numbers(frame) and frame.iloc[:0].to_numpy().dtype.kind == "O"


def _from_pandas(series: Data) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(as_array(series) if dtype.kind == "O" else series.to_numpy())
    if hasattr(dtype, "pyarrow_dtype"):
        column = get_pyarrow().chunked_array(series.array.__arrow_array__())
        return _from_narwhals(nw.from_native(column, series_only=True))
    is_category = dtype.name == "category"
    if not is_category and dtype.type is not str:
        return from_array(as_array(series))
    if len(series) < _LONG:
        coded = Coded.of(series.array.tolist(), is_category)
    else:
        codes, values = series.array.factorize()  # The code of a missing cell is -1.
        coded = Coded([*as_levels(values.tolist(), is_category), None], codes, is_category)
    return replace(coded, declared=dtype.categories.tolist) if is_category else coded


def _is_arrow_table(values: Data) -> bool:
    arrow = get_pyarrow()
    return arrow is not None and isinstance(values, (arrow.Table, arrow.RecordBatch))


def _whole(frame: Data) -> Data:
    """narwhals takes an Arrow table, but no batch."""
    return get_pyarrow().table(frame) if _is_arrow_table(frame) else frame


def _has_number_types(frame: Data) -> bool:
    """For polars and Arrow. A narwhals schema would treble the time of a row of numbers."""
    if is_polars_dataframe(frame):
        kinds: set[Any] = set(map(type, frame.dtypes))
        return all(it.is_float() or it.is_integer() or it.__name__ == "Boolean" for it in kinds)
    types, distinct = get_pyarrow().types, {it.id: it for it in frame.schema.types}.values()
    return all(
        types.is_floating(it) or types.is_integer(it) or types.is_boolean(it) for it in distinct
    )


def _decoded(values: Data) -> Data:
    """An Arrow dictionary as its values. NumPy would read a null in one as the last level."""
    arrow = get_pyarrow()
    if _is_arrow_table(values):
        if any(map(arrow.types.is_dictionary, values.schema.types)):
            return arrow.table(list(map(_decoded, values.columns)), values.column_names)
    elif arrow and isinstance(getattr(values, "type", None), arrow.DictionaryType):
        return values.cast(values.type.value_type)
    return values


def _dictionary_of(column: Data) -> list[Any]:
    return [level for chunk in column.chunks for level in chunk.dictionary.to_pylist()]


def _from_narwhals(series: nw.Series[Any]) -> Column:
    declared: Callable[[], Iterable[Any]] | None = None
    dtype = series.dtype
    is_category = dtype in (nw.Categorical, nw.Enum)
    if is_category and series.implementation.is_pyarrow():
        declared = partial(_dictionary_of, series.to_native())
        series = nw.from_native(_decoded(series.to_native()), series_only=True)
    elif is_category:
        declared = dtype.categories.__iter__ if isinstance(dtype, nw.Enum) else None
        series = series.cast(nw.String)
    elif dtype.is_temporal():
        raise ValueError(NO_TIMES)
    elif dtype.is_nested():
        raise TypeError(f"a cell must be a number or text, not a {dtype}")
    elif dtype != nw.String:
        return from_array(series.to_numpy())
    if len(series) < _LONG or series.dtype != nw.String or series.null_count() == len(series):
        coded = Coded.of(series.to_list(), is_category)
    else:
        values = series.drop_nulls().unique().to_list()
        places = series.replace_strict(values, list(range(len(values))), return_dtype=nw.Int32)
        coded = Coded([*values, None], places.fill_null(-1).to_numpy(), is_category)
    return replace(coded, declared=declared) if declared else coded
