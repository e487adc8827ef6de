"""From data as people hold it to arrays that the core can view. Values are checked in C++."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from ncfast._input.cells import Array as Array
from ncfast._input.cells import is_viewable
from ncfast._input.frames import Columns, read
from ncfast._input.frames import Data as Data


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
Cells: TypeAlias = Table | Columns
"""A table as it was read, before its levels are numbered."""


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
    cells = _read_dense(values, name)
    return cells.numbers() if isinstance(cells, Columns) else cells


def _read_dense(values: Data, name: str) -> Array | Columns:
    if type(values) is np.ndarray and is_viewable(values):
        return values
    require_in_memory(values, name)
    if sparse.issparse(values):
        raise TypeError(f"{name} must be dense, not sparse; convert it with toarray()")
    return read(values, name)


def as_table(X: Data, name: str = "X") -> Table:
    """As `read_table`, for a table that may hold only numbers."""
    cells = read_table(X, name)
    return cells.numbers() if isinstance(cells, Columns) else cells


def read_table(X: Data, name: str = "X") -> Cells:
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
    cells = _read_dense(X, name)
    if len(cells.shape) != 2 or 0 in cells.shape:
        shown = np.zeros(cells.shape) if isinstance(cells, Columns) else cells
        check_array(shown, ensure_all_finite=False, input_name=name)  # Raises, in familiar words.
    return cells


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
