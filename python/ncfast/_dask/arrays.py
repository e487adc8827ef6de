"""From Dask's collections to arrays whose chunks are whole rows."""

from typing import Any, TypeAlias

import dask.array as da

from ncfast._input.arrays import Data

Lazy: TypeAlias = Any
"""A Dask array, or a delayed value."""


def as_array(values: Data) -> Lazy:
    """A Dask array for one, or for a frame or series, cut along its first axis only."""
    array = values.to_dask_array() if hasattr(values, "to_dask_array") else da.asarray(values)
    return array.rechunk(dict.fromkeys(range(1, array.ndim), -1)) if array.ndim > 1 else array


def is_frame(X: Data) -> bool:
    return hasattr(X, "columns")


def as_rows(X: Data) -> Lazy:
    table = as_array(X)
    if table.ndim != 2 or not table.shape[1] > 0:
        raise ValueError(f"X must have shape (rows, features); got shape {table.shape}")
    return table


def header(X: Data, rows: Data = None) -> Data:
    """`rows`, or none, under the column names of `X`, in a form that scikit-learn can check."""
    if not is_frame(X):
        return X if rows is None else rows
    import pandas

    return pandas.DataFrame(rows, columns=X.columns)
