"""The client's end of a fit: the core runs here, and has each pass mapped over the chunks."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client

from ncfast import _core
from ncfast._dask.arrays import Lazy, as_array, as_rows, is_frame
from ncfast._dask.parts import Part, Terms, combine, encode_chunk, take_census, tally_chunk
from ncfast._input.arrays import (
    Array,
    Data,
    as_numbers,
    as_targets,
    as_weights,
    is_lazy,
    regression_dtype,
)
from ncfast._input.frames import read
from ncfast._input.labels import LabelCoder, as_labels, require_whole
from ncfast._input.levels import LevelCoder, Tally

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


class Chunks:
    """The data of one fit, cut as `X` is. `y` and the weights may be lazy or in memory."""

    def __init__(self, X: Data, y: Data, sample_weight: Data, classifies: bool) -> None:
        self._is_frame = is_frame(X)
        if self._is_frame:
            (table,) = _kept(X)
            self._inputs = table.to_delayed()
            lengths = tuple(dask.compute(*map(dask.delayed(len), self._inputs)))
            self.dtype = read(table._meta, "X").dtype
        else:
            table = _settled(as_rows(X))
            lengths, self.dtype = table.chunks[0], _no_rows(table, "X").dtype
            self._inputs = _chunks(table, len(lengths))
        self.width = len(table.columns) if self._is_frame else table.shape[1]
        self._rows, self._weighted = sum(lengths), sample_weight is not None
        if y is not None:
            y = _beside(lengths, y, "y", as_labels if classifies else as_targets)
            if y.ndim > 2 or (classifies and y.size != self._rows):
                wanted = "one label a row" if classifies else "one or two dimensions"
                raise ValueError(f"with a Dask array, y must have {wanted}; got shape {y.shape}")
        if sample_weight is not None:
            weigh = partial(as_weights, rows=self._rows)
            sample_weight = _beside(lengths, sample_weight, "sample_weight", weigh)

        # A cluster keeps the chunks of these only while they live.
        self._raw, self._beside = table, (y, sample_weight)
        self._spans = [range(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
        self._targets, self._weights = (_chunks(array, len(lengths)) for array in self._beside)
        labels = self._targets if classifies else [None] * len(self._spans)
        census = dask.compute(*map(dask.delayed(take_census), self._spans, labels, self._weights))
        self._census = {i: count for i, count in enumerate(census) if count.size > 0}
        if not self._census:
            raise ValueError(
                f"X has {self._rows} rows, but needs at least one whose weight is not zero"
            )

        # The core sees tables with no rows, which have the data's columns and types.
        self._no_inputs, self._no_targets = np.empty((0, self.width), self.dtype), None
        if classifies:
            self._no_targets = np.empty(0, np.int32)
        elif y is not None:
            self._no_targets = _no_rows(y, "y")
            self.dtype = regression_dtype(self.dtype, y.astype(self._no_targets.dtype))

    def tally(self, listed: Collection[int]) -> dict[int, Tally]:
        """The chunks' tallies added up, so that all number the levels alike."""
        total: dict[int, Tally] = defaultdict(Tally)
        if listed or self._is_frame or self._raw.dtype.kind not in "fiub":
            count = dask.delayed(partial(tally_chunk, listed=set(listed)))
            tasks = (count(self._inputs[i], self._weights[i], self._spans[i]) for i in self._census)
            for tallies in dask.compute(*tasks):
                for place, found in tallies.items():
                    total[place].add(found)
        return total

    def encode(self, levels: LevelCoder) -> None:
        """Make numbers of the chunks, once for all the passes."""
        if self._is_frame or levels.levels:
            encode, coder = dask.delayed(encode_chunk), dask.delayed(levels, traverse=False)
            tables = _kept(*(encode(self._inputs[i], coder, self._spans[i]) for i in self._census))
            self._inputs, self._raw = dict(zip(self._census, tables, strict=True)), None

    def labels(self) -> Array:
        """The distinct labels of the rows that carry weight."""
        return np.unique(np.concatenate([count.labels for count in self._census.values()]))

    def fit(
        self,
        core: "_core.RowModel",
        n_threads: int,
        coder: LabelCoder | None = None,
        classes: Array | None = None,
    ) -> None:
        """Only a classifier has a `coder` and `classes`."""
        codes = None if coder is None or classes is None else _class_codes(coder, classes)
        make = dask.delayed(Part)
        terms = dask.delayed(Terms(n_threads, coder, codes), traverse=False)
        *firsts, size = accumulate((count.size for count in self._census.values()), initial=0)
        parts = _kept(
            *(
                make(self._inputs[i], self._targets[i], self._weights[i], self._spans[i], at, terms)
                for i, at in zip(self._census, firsts, strict=True)
            )
        )
        ask = partial(_ask, list(zip(parts, (self._inputs[i] for i in self._census), strict=True)))
        weight = sum(count.total_weight for count in self._census.values())
        tables = self._no_inputs, self._no_targets, codes
        _core.fit_remotely(core, ask, *tables, self._rows, size, weight, self._weighted)


def _ask(parts: list[tuple[Lazy, Lazy]], request: bytes, add: bool) -> Array:
    """Run one pass. The order of the additions follows from the chunks alone."""
    run, join = dask.delayed(Part.run, name="ncfast-pass"), dask.delayed(combine)
    results = [run(part, chunk, request) for part, chunk in parts]
    while len(results) > FAN_IN:
        results = [join(results[i : i + FAN_IN], add) for i in range(0, len(results), FAN_IN)]
    return combine(list(dask.compute(*results, optimize_graph=False)), add)


def require_suitable(kind: str, validates: bool, class_weight: object) -> None:
    if kind not in KINDS:
        raise TypeError(
            f"{kind} cannot fit a Dask collection; pass X.compute() if it fits in "
            f"memory, and else a np.memmap or a sample of its rows. These can: {', '.join(KINDS)}"
        )
    if validates:
        raise ValueError("a fit on a Dask collection takes no X_val; score the model afterwards")
    if class_weight is not None:
        raise ValueError("a fit on a Dask collection takes no class_weight; pass sample_weight")


def _class_codes(coder: LabelCoder, classes: Array) -> Array:
    if len(require_whole(classes, "y")) < 2:
        raise ValueError("a classifier needs at least 2 classes, but y has only one class")
    return coder.encode(classes)


def _kept(*values: Lazy) -> tuple[Lazy, ...]:
    """Held by a cluster's workers. With no cluster, that would gather them in this process."""
    scheduler = getattr(dask.base.get_scheduler(), "__self__", None)
    return tuple(dask.persist(*values)) if isinstance(scheduler, Client) else values


def _settled(array: Lazy) -> Lazy:
    """Kept, and with the lengths of its chunks known."""
    (array,) = _kept(array)
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _beside(
    lengths: tuple[int, ...], values: Data, name: str, check: Callable[[Data], Any]
) -> Lazy:
    """`values` in chunks of these `lengths`. `check` converts ones that are in memory."""
    array = as_array(values) if is_lazy(values) else da.from_array(check(values), -1, name=False)
    if array.ndim == 0 or (array := _settled(array)).shape[0] != sum(lengths):
        raise ValueError(
            f"found inconsistent numbers of samples: {name} has shape {array.shape}, "
            f"but X has {sum(lengths)} rows"
        )
    return _settled(array.rechunk({0: lengths}))


def _chunks(array: Lazy | None, count: int) -> list[Lazy | None]:
    return [None] * count if array is None else list(array.to_delayed().ravel())


def _no_rows(array: Lazy, name: str) -> Array:
    return as_numbers(np.empty((0, *array.shape[1:]), array.dtype), name)
