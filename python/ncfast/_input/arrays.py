"""From data as people hold it to arrays that the core can view. Values are checked in C++."""

from collections.abc import Iterable
from datetime import date, time, timedelta
from numbers import Integral, Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from ncfast._input.columns import column_names

Array: TypeAlias = NDArray[Any]
Data: TypeAlias = Any
"""An array of any order and numeric type, a list, a pandas or polars frame, or a sparse matrix."""

_TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)
_NO_TIMES = "convert the dates or durations yourself"


class SparseRows(NamedTuple):
    """A sparse matrix, as the core reads one."""

    data: Array
    columns: Array
    row_starts: Array
    n_columns: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_starts) - 1, self.n_columns


Table: TypeAlias = Array | SparseRows


def is_viewable(array: Array) -> bool:
    """Whether the core can read this array where it lies."""
    dtype = array.dtype
    return dtype.kind in "fiub" and dtype.itemsize <= 8 and dtype.isnative and array.flags.aligned


def is_pandas(values: Data) -> bool:
    return hasattr(values, "iloc")


def _is_polars_frame(values: Data) -> bool:
    return hasattr(type(values), "iter_columns")


def is_lazy(values: Data) -> bool:
    """Whether this is a Dask collection."""
    return hasattr(type(values), "__dask_graph__") and values.__dask_graph__() is not None


def require_in_memory(values: Data, name: str) -> None:
    """NumPy would gather a Dask array without a word, however large it is."""
    if is_lazy(values):
        raise TypeError(
            f"{name} is a Dask collection, but this call needs it in one process; pass "
            f"{name}.compute() if it fits in memory, and else a np.memmap or a sample of its rows"
        )


def as_numbers(values: Data, name: str) -> Array:
    """A dense numeric array of any rank, with missing values as NaN; copied only if it must be."""
    if type(values) is np.ndarray and is_viewable(values):
        return values
    require_in_memory(values, name)
    if sparse.issparse(values):
        raise TypeError(f"{name} must be dense, not sparse; convert it with toarray()")
    try:
        return _numbers(values)
    except (TypeError, ValueError) as whole_error:
        error, place = _first_bad_column(values) or (whole_error, "")
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must hold only numbers: {error}{place}") from None


def _numbers(values: Data) -> Array:
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind not in "mMc":
        return np.asarray(np.ma.filled(values.astype(np.float64), np.nan))
    if _is_polars_frame(values) and any(dtype.is_temporal() for dtype in values.dtypes):
        raise ValueError(_NO_TIMES)  # polars would count them, in a unit that varies by column.
    array = _from_pandas(values) if is_pandas(values) else np.asarray(values)
    if is_viewable(array):
        return array
    kinds = set(map(type, array.ravel("K"))) if array.dtype.kind == "O" else {array.dtype.type}
    if any(issubclass(kind, _TIMES) for kind in kinds):
        raise ValueError(_NO_TIMES)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.ndim == 0 and not issubclass(kinds.pop(), Number):
        raise TypeError(f"pass an array, a list or a data frame, not a {type(values).__name__}")
    return array.astype(np.float32 if array.dtype.str[1:] == "f4" else np.float64)


def _from_pandas(values: Data) -> Array:
    """`to_numpy` is twenty times faster than `np.asarray`, and knows pandas' own missing value."""
    if values.ndim == 2 and values.size > 10_000 and _boxes_numbers(values):
        return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
    array = values.to_numpy()
    boxed = array.dtype.kind == "O"
    return np.asarray(values.to_numpy(dtype=object, na_value=np.nan) if boxed else array)


def _boxes_numbers(frame: Data) -> bool:
    """Whether pandas would make an object of each number, as it does if some are booleans."""
    numeric = all(dtype.kind in "fiub" for dtype in set(frame.dtypes))
    return numeric and frame.iloc[:0].to_numpy().dtype.kind == "O"


def _first_bad_column(values: Data) -> tuple[Exception, str] | None:
    """Why a column of a table does not convert, and the end of a message that names it."""
    names = column_names(values) if hasattr(values, "shape") else []
    for number, column in enumerate(_columns(values)):
        try:
            _numbers(column)
        except (TypeError, ValueError) as error:
            return error, f", in column {names[number] if names else number!r}"
    return None


def _columns(values: Data) -> Iterable[Data]:
    if is_pandas(values):
        return (column for _, column in values.items()) if values.ndim == 2 else ()
    if _is_polars_frame(values) or hasattr(type(values), "column_names"):
        return (values[name] for name in column_names(values))
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    return array.T if array.ndim == 2 else ()


def as_count(value: Any, name: str, least: int = 1) -> int:
    """The argument of a method that counts steps, draws or the like."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) > 2**60:
        raise ValueError(f"{name} must be an integer up to 2**60; got {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}; got {value}")
    return int(value)


def as_table(X: Data, name: str = "X") -> Table:
    """A table of at least one row and one column."""
    if sparse.issparse(X):
        rows = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name=name)
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        return SparseRows(
            np.ascontiguousarray(as_numbers(rows.data, name)),
            np.ascontiguousarray(rows.indices, dtype=np.int32),
            np.ascontiguousarray(rows.indptr, dtype=np.int64),
            rows.shape[1],
        )
    array = as_numbers(X, name)
    if array.ndim != 2 or array.size == 0:
        check_array(array, ensure_all_finite=False, input_name=name)  # Raises, in familiar words.
    return array


def dense(values: Data) -> Array:
    """For a small part of a table that may be sparse."""
    return np.asarray(values.toarray() if sparse.issparse(values) else values)


def as_targets(y: Data, name: str = "y") -> Array:
    """Real targets, of shape (rows,) or (rows, targets)."""
    require_targets(y, name)
    array = as_numbers(y, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions; got shape {array.shape}")
    return array


def require_targets(y: Data, name: str = "y") -> None:
    if y is None:
        raise ValueError(f"this call requires {name} to be passed, but the target {name} is None")


def as_weights(sample_weight: Data, rows: int) -> Array | None:
    """One weight for each of `rows` samples, or None."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but needs shape ({rows},)")
    return np.broadcast_to(weights, (rows,))


def weighted_table(X: Data, sample_weight: Data) -> tuple[Table, Array | None]:
    """A table and the weights of its rows."""
    table = as_table(X)
    return table, as_weights(sample_weight, table.shape[0])


def compute_dtype(requested: Any, data: np.dtype[Any]) -> str:
    """The type to compute in: float32 for data that it holds exactly, unless one is requested."""
    if isinstance(requested, str) and requested == "auto":
        return "float32" if np.can_cast(data, np.float32) else "float64"
    for name in ("float32", "float64"):
        if requested is not None and requested in (name, np.dtype(name), np.dtype(name).type):
            return name
    raise ValueError(f"dtype must be 'auto', 'float32' or 'float64'; got {requested!r}")


def regression_dtype(inputs: np.dtype[Any], targets: Array) -> np.dtype[Any]:
    """Targets such as timestamps, whose spread float32 would round away, call for float64."""
    if not np.can_cast(inputs, np.float32) or np.can_cast(targets.dtype, np.float32):
        return inputs
    some = np.asarray(targets[:: len(targets) // 1000 + 1], np.float64)
    if some.size == 0 or not np.isfinite(some).all():
        return inputs
    size = np.abs(some).max(axis=0)
    coarse = (np.ptp(some, axis=0) < 1e-3 * size) | (size > 1e30) | ((size > 0) & (size < 1e-30))
    return np.dtype(np.float64) if coarse.any() else inputs
