"""Distances from rows to centres, in float64. A NaN in a row is a gap, which adds nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Record
from ncfast._onnx.graph import Value
from ncfast._onnx.layers import scaled

# |x|^2 - 2xc + |c|^2 loses twice the digits of the centres' reach over the detail that matters.
_MOST_REACH = 1e4


@dataclass(frozen=True)
class Rows:
    """Scaled rows, (rows, features)."""

    values: Value
    """Zero at the gaps."""
    present: Value | None = None
    """One, or zero at the gaps; None for a model that refuses them."""

    @classmethod
    def complete(cls, record: Record, x: Value) -> Self:
        return cls(scaled(record, x.to(np.float64)))

    @classmethod
    def with_gaps(cls, record: Record, x: Value) -> Self:
        values, present = cls.complete(record, x).values, x.is_nan().op("Not")
        return cls(values.where(present, 0), present.to(np.float64))

    def total(self, terms: Array) -> Value | Array:
        """(rows, centres): the sum of `terms` (centres, features) over the features present."""
        return np.sum(terms, axis=1) if self.present is None else self.present @ terms.T

    def any_present(self) -> Value:
        """(rows, 1): whether a row has any value."""
        return self._mask().reduce("Sum") > 0

    def mend(self, table: Value, redo: Callable[[Value, Value], Value]) -> Value:
        """`table` (rows, columns), with `redo(values, present)` in the rows that have gaps."""
        mask = self._mask()
        has_gaps = mask.reduce("Min", keep=False) < 1
        return table.graph.mend(table, has_gaps, [self.values, mask], redo)

    def _mask(self) -> Value:
        return self.values * 0 + 1 if self.present is None else self.present


def separation(centers: Array) -> float:
    """The least distance between two distinct centres."""
    distinct = np.unique(centers, axis=0)
    return float(KDTree(distinct).query(distinct, k=2)[0][:, 1].min())


def sum_over_features(rows: Rows, centers: Array, term: Callable[[Value, Value], Value]) -> Value:
    """(rows, centres): the sum of `term(x[j] - c[j], j)`, in memory for one feature at a time."""

    def add_feature(j: Value, total: Value) -> list[Value]:
        column = j.reshape(1)
        part = term(rows.values.take(column, axis=1) - j.lookup(centers.T, np.float64), j)
        return [total + (part if rows.present is None else part * rows.present.take(column, 1))]

    zeros = rows.values.take([0], axis=1) * np.zeros(len(centers))
    return rows.values.graph.loop(centers.shape[1], [zeros], add_feature)[0]


def squared_distances(
    rows: Rows, centers: Array, detail: float, weights: Array | float = 1
) -> Value:
    """(rows, centres): the sum over features of `weights * (x - c)^2`.

    Distances as short as `detail` keep at least seven digits.
    """
    factors = np.broadcast_to(np.asarray(weights, dtype=np.float64), centers.shape)
    squares = factors * centers * centers
    if np.sqrt(squares.sum(axis=1).max()) > _MOST_REACH * detail:
        return sum_over_features(rows, centers, lambda d, j: d * d * j.lookup(factors.T))
    x = rows.values
    own = (x * x) @ (factors.T if np.ndim(weights) == 2 else factors[:1].T)
    return (x @ (-2 * factors * centers).T + own + rows.total(squares)).at_least(0)
