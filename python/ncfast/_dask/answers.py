"""Answers for each row, as a lazy array."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from ncfast._dask.arrays import Lazy, as_rows
from ncfast._input.arrays import Array, Data

Answer = Callable[[Any, Data], Array]


def map_rows(answer: Answer, frozen: object, X: Data, mean: Array) -> Lazy:
    """`answer(frozen, chunk)` for each chunk of `X`. `mean` is a row that the model takes."""
    # One row shows the answer's type and shape, and raises now what every chunk would raise later.
    table = as_rows(X)
    row = mean if len(mean) == table.shape[1] else np.zeros(table.shape[1])
    empty = answer(frozen, row[None])[:0]
    axes = "rabc"[: empty.ndim]
    return da.blockwise(
        _answer_chunk,
        axes,
        *(table, "rf"),
        *(dask.delayed(frozen, traverse=False), None),
        answer=answer,
        empty=empty,
        new_axes=dict(zip(axes[1:], empty.shape[1:], strict=True)),
        concatenate=False,
        meta=empty,
        token=type(frozen).__name__,
    )


def _answer_chunk(chunks: list[Data], estimator: object, answer: Answer, empty: Array) -> Array:
    (chunk,) = chunks
    return answer(estimator, chunk) if chunk.shape[0] > 0 else empty
