"""The client's end of a fit: the core runs here, and has each pass mapped over the chunks."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client

from ncfast import _core
from ncfast._dask.arrays import Lazy, as_array, as_rows, header
from ncfast._dask.parts import Part, Terms, combine, take_census
from ncfast._input import (
    Array,
    Data,
    as_numbers,
    as_targets,
    as_weights,
    is_lazy,
    regression_dtype,
    require_targets,
)
from ncfast._labels import as_labels, require_whole
from ncfast._tabular import Classifier, Regressor, Tabular

# Each pass of these models is a `RemotePass` in the core, which refuses unsuitable settings.
KINDS = (
    "KMeans",
    "SOM",
    "GaussianMixture",
    "FisherDiscriminant",
    "RBFRegressor",
    "RBFClassifier",
    "MLPRegressor",
    "MLPClassifier",
    "Autoencoder",
)
# The most results that one task, or the client, combines.
FAN_IN = 16


def fit_in_parts(
    estimator: Tabular, X: Data, y: Data, sample_weight: Data, validates: bool = False
) -> None:
    """Fit `estimator` to the Dask collection `X`. `y` and the weights may be lazy or in memory."""
    _require_suitable(estimator, validates)
    classifies = isinstance(estimator, Classifier)
    table = _settled(as_rows(X))
    rows = table.shape[0]
    if isinstance(estimator, Classifier | Regressor):
        require_targets(y)
        y = _beside(table, y, "y", as_labels if classifies else as_targets)
        if y.ndim > 2 or (classifies and y.size != rows):
            wanted = "one label a row" if classifies else "one or two dimensions"
            raise ValueError(f"with a Dask array, y must have {wanted}; got shape {y.shape}")
    if sample_weight is not None:
        read = partial(as_weights, rows=rows)
        sample_weight = _beside(table, sample_weight, "sample_weight", read)

    spans = [range(*ends) for ends in pairwise(accumulate(table.chunks[0], initial=0))]
    inputs, targets, weights = (_chunks(array, len(spans)) for array in (table, y, sample_weight))
    labels = targets if classifies else [None] * len(spans)
    census = dask.compute(*map(dask.delayed(take_census), spans, labels, weights))
    firsts = list(accumulate((count.size for count in census), initial=0))
    if firsts[-1] == 0:
        raise ValueError(f"X has {rows} rows, but needs at least one whose weight is not zero")

    # The core sees tables with no rows, which have the data's columns and types.
    no_inputs, no_targets = _no_rows(table, "X"), None
    dtype, terms = no_inputs.dtype, Terms(estimator.n_threads or 1)
    if isinstance(estimator, Classifier):
        found = np.unique(np.concatenate([count.labels for count in census if count.size > 0]))
        terms = _classifying(estimator, found, terms.n_threads)
        no_targets = np.empty(0, np.int32)
    elif y is not None:
        no_targets = _no_rows(y, "y")
        dtype = regression_dtype(dtype, y.astype(no_targets.dtype))

    used = [i for i, count in enumerate(census) if count.size > 0]
    make, shared = dask.delayed(Part), dask.delayed(terms, traverse=False)
    parts = _kept(
        *(make(inputs[i], targets[i], weights[i], spans[i], firsts[i], shared) for i in used)
    )
    ask = partial(_ask, list(zip(parts, (inputs[i] for i in used), strict=True)))
    amount = rows, firsts[-1], sum(count.total_weight for count in census)
    with estimator._fitting(header(X), dtype) as core:
        _core.fit_remotely(
            core, ask, no_inputs, no_targets, terms.classes, *amount, sample_weight is not None
        )
        if terms.coder is not None:
            terms.coder.store(core)


def _ask(parts: list[tuple[Lazy, Lazy]], request: bytes, add: bool) -> Array:
    """Run one pass. The order of the additions follows from the chunks alone."""
    run, join = dask.delayed(Part.run, name="ncfast-pass"), dask.delayed(combine)
    results = [run(part, chunk, request) for part, chunk in parts]
    while len(results) > FAN_IN:
        results = [join(results[i : i + FAN_IN], add) for i in range(0, len(results), FAN_IN)]
    return combine(list(dask.compute(*results, optimize_graph=False)), add)


def _require_suitable(estimator: Tabular, validates: bool) -> None:
    if estimator._kind not in KINDS:
        raise TypeError(
            f"{estimator._kind} cannot fit a Dask collection; pass X.compute() if it fits in "
            f"memory, and else a np.memmap or a sample of its rows. These can: {', '.join(KINDS)}"
        )
    if validates:
        raise ValueError("a fit on a Dask collection takes no X_val; score the model afterwards")
    if getattr(estimator, "class_weight", None) is not None:
        raise ValueError("a fit on a Dask collection takes no class_weight; pass sample_weight")


def _classifying(estimator: Classifier, found: Array, n_threads: int) -> Terms:
    """The terms for the labels that were `found` in the data."""
    coder = estimator._coder(found, None, partial=False)
    if estimator._resumes(partial=False):
        found = estimator.classes_
    require_whole(found, "y")
    if len(found) < 2:
        raise ValueError("a classifier needs at least 2 classes, but y has only one class")
    return Terms(n_threads, coder, coder.encode(found))


def _kept(*values: Lazy) -> tuple[Lazy, ...]:
    """Held by a cluster's workers. With no cluster, that would gather them in this process."""
    scheduler = getattr(dask.base.get_scheduler(), "__self__", None)
    return tuple(dask.persist(*values)) if isinstance(scheduler, Client) else values


def _settled(array: Lazy) -> Lazy:
    """Kept, and with the lengths of its chunks known."""
    (array,) = _kept(array)
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _beside(table: Lazy, values: Data, name: str, read: Callable[[Data], Any]) -> Lazy:
    """`values` in the chunks of `table`. `read` checks and converts ones that are in memory."""
    array = as_array(values) if is_lazy(values) else da.from_array(read(values), -1, name=False)
    if array.ndim == 0 or (array := _settled(array)).shape[0] != table.shape[0]:
        raise ValueError(
            f"found inconsistent numbers of samples: {name} has shape {array.shape}, "
            f"but X has {table.shape[0]} rows"
        )
    return _settled(array.rechunk({0: table.chunks[0]}))


def _chunks(array: Lazy | None, count: int) -> list[Lazy | None]:
    return [None] * count if array is None else list(array.to_delayed().ravel())


def _no_rows(array: Lazy, name: str) -> Array:
    return as_numbers(np.empty((0, *array.shape[1:]), array.dtype), name)
