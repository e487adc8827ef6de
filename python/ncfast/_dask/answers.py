"""Answers for each row, as a lazy array."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from ncfast._dask.arrays import Lazy, as_rows, header, is_frame
from ncfast._input.arrays import Array, Data

Answer = Callable[[Any, Data], Array]


def map_rows(answer: Answer, frozen: object, X: Data, row: Array) -> Lazy:
    """`answer(frozen, chunk)` for each chunk of `X`. `row` is one that the model takes."""
    # One row shows the answer's type and shape, and raises now what every chunk would raise later.
    table = X if is_frame(X) else as_rows(X)
    row = row if len(row) == table.shape[1] else np.zeros(table.shape[1])
    empty = answer(frozen, header(X, row[None]))[:0]
    model = dask.delayed(frozen, traverse=False)
    if is_frame(X):  # As an array, its columns would lose their types.
        run = dask.delayed(partial(_answer_chunk, answer=answer, empty=empty))
        shape = np.nan, *empty.shape[1:]
        parts = [da.from_delayed(run([it], model), shape, meta=empty) for it in X.to_delayed()]
        return da.concatenate(parts)
    axes = "rabc"[: empty.ndim]
    return da.blockwise(
        _answer_chunk,
        axes,
        *(table, "rf"),
        *(model, None),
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
