"""What runs on the workers during a fit, for one chunk of rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ncfast import _core
from ncfast._input.arrays import (
    Array,
    Data,
    Table,
    as_numbers,
    as_table,
    as_targets,
    as_weights,
    read_table,
)
from ncfast._input.labels import LabelCoder, as_labels
from ncfast._input.levels import LevelCoder, Rows, Tally


@contextmanager
def counting_from(first_row: int) -> Iterator[None]:
    """Make an error name its row in the whole table, and not in a part of it."""
    try:
        yield
    except ValueError as error:
        place = re.compile(r"(?<= at row )\d+")
        message = place.sub(lambda row: str(first_row + int(row[0])), str(error))
        raise ValueError(message) from None


@dataclass(frozen=True)
class Census:
    """Of the rows of a chunk that carry weight."""

    size: int
    total_weight: float
    labels: Array | None = None


def take_census(span: range, labels: Data, sample_weight: Data) -> Census:
    with counting_from(span.start):
        weights = as_weights(sample_weight, len(span))
        if not span or (weights is not None and not weights.any()):
            return Census(0, 0.0)
        keeper = _core.Keeper(len(span), weights)
        if labels is not None:
            labels = as_labels(labels)
            labels = labels if weights is None else labels[weights != 0]
            # With counts NumPy sorts, which is several times faster here than its hashing.
            labels, _ = np.unique(labels, return_counts=True)
        return Census(keeper.size(), keeper.total_weight(), labels)


def tally_chunk(X: Data, sample_weight: Data, span: range, listed: set[int]) -> dict[int, Tally]:
    with counting_from(span.start):
        return Rows.of(X, sample_weight).tally(listed)


def encode_chunk(X: Data, levels: LevelCoder, span: range) -> Table:
    with counting_from(span.start):
        return levels.encode(read_table(X))


@dataclass(frozen=True)
class Terms:
    """What all the parts of one fit share. Only a classifier has a coder and classes."""

    n_threads: int
    coder: LabelCoder | None = None
    classes: Array | None = None


class Part:
    """A chunk's targets and weights, and what the core remembers of it between passes.

    It does not keep `X`: taking it only makes Dask put the part on the worker that has the chunk.
    """

    def __init__(
        self, X: Data, y: Data, sample_weight: Data, span: range, first_sample: int, terms: Terms
    ) -> None:
        self.span, self.first_sample, self.terms = span, first_sample, terms
        self.weights = as_weights(sample_weight, len(span))
        with counting_from(span.start):
            if terms.coder is not None:
                y = terms.coder.encode(as_labels(y), "y", self.weights)
            self.y = None if y is None else as_targets(y)

    def run(self, X: Data, request: bytes) -> Array:
        """The result of one of the core's passes over these rows."""
        # An array that has come over the network may be misaligned, so each is looked at again.
        y, classes = (a if a is None else as_numbers(a, "y") for a in (self.y, self.terms.classes))
        with counting_from(self.span.start):
            tables = as_table(X), y, classes
            return self._keeper.run(request, *tables, self.first_sample, self.terms.n_threads)

    @cached_property
    def _keeper(self) -> _core.Keeper:
        return _core.Keeper(len(self.span), as_weights(self.weights, len(self.span)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_keeper"}

    def __sizeof__(self) -> int:
        """Roughly, for Dask's account of a worker's memory."""
        held = [array.nbytes for array in (self.y, self.weights) if array is not None]
        return 8 * len(self.span) + sum(held)


def combine(results: list[Array], add: bool) -> Array:
    """The results of consecutive parts as one, taken in order."""
    with np.errstate(over="ignore", invalid="ignore"):  # The core deals with a sum that overflows.
        return sum(results[1:], results[0]) if add else np.concatenate(results)
