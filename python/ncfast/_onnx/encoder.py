"""From a table's raw columns to those that a model computes with, as in the core's `Column`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ncfast._input.arrays import Array
from ncfast._input.labels import from_texts
from ncfast._onnx.answers import Record
from ncfast._onnx.graph import Value, concatenate

# A record holds only finite numbers, so the largest stands for no limit, or no typical value.
_NONE = np.finfo(np.float64).max


@dataclass(frozen=True)
class Encoder:
    """Each array has an entry for each raw column, and each dict for those that it concerns."""

    low: Array
    high: Array
    margin: Array
    typical: Array
    bins: Array
    slots: Array
    flags: Array
    edges: dict[int, Array]
    levels: dict[int, dict[str, float]]
    """The number that stands for each level's name."""

    @classmethod
    def of(cls, model: Record) -> Self:
        (record,) = model["encoder"]
        low, high, margin, typical = record["numbers"].T
        n_edges, slots, flags, _ = record["counts"].T
        edges = np.split(record.get("edges", np.empty(0)), np.cumsum(n_edges)[:-1])
        levels = map(_numbering, record.get("levels", []))
        return cls(
            low=np.where(low == -_NONE, -np.inf, low),
            high=np.where(high == _NONE, np.inf, high),
            margin=margin,
            typical=np.where((typical == _NONE) | (slots > 0), np.nan, typical),
            bins=np.maximum(n_edges - 1, 0),
            slots=slots,
            flags=flags,
            edges={j: it for j, it in enumerate(edges) if len(it)},
            levels=dict(zip(np.flatnonzero(slots).tolist(), levels, strict=True)),
        )

    @property
    def features(self) -> Array:
        """The raw column from which each encoded one comes."""
        return _repeats((self.slots == 0) + self.bins + self.slots + self.flags)

    def encode(self, x: Value) -> Value:
        filled = x if np.isnan(self.typical).all() else x.replaced(x.is_nan(), self.typical)
        numbers = self._clipped(filled)
        if not (self.bins.any() or self.slots.any() or self.flags.any()):
            return numbers

        # For each kind of encoded column: how many a raw one has, and how they are computed.
        kinds: list[tuple[Array, Callable[[Array], Value]]] = [
            (self.slots == 0, numbers.columns),
            (self.bins, lambda features: self._bins(filled.columns(features))),
            (self.slots, lambda features: self._indicators(x.columns(features))),
            (self.flags, lambda features: x.columns(features).is_nan().to(x.dtype)),
        ]
        parts = [(_repeats(counts), compute) for counts, compute in kinds if counts.any()]
        order = np.argsort(np.concatenate([features for features, _ in parts]), kind="stable")
        encoded = concatenate([compute(features) for features, compute in parts]).columns(order)
        if numbers.residue is None:
            return encoded
        is_number = order < np.sum(self.slots == 0)
        return replace(encoded, residue=numbers.residue.columns(self.features) * is_number)

    def decode(self, encoded: Value) -> Value:
        """Back to raw columns. A category gets the number of its strongest level."""
        starts = np.searchsorted(self.features, np.arange(len(self.slots)))
        strongest = []
        for j, levels in self.levels.items():
            values = np.array([*levels.values()] or [np.nan])
            indicators = encoded.columns(starts[j] + np.arange(len(values)))
            strongest.append(indicators.argmax().lookup(values, encoded.dtype).reshape(-1, 1))
        starts[list(self.levels)] = len(self.features) + np.arange(len(strongest))
        return concatenate([encoded, *strongest]).columns(starts)

    def _clipped(self, x: Value) -> Value:
        if np.isinf([self.low, self.high]).all():
            return x
        under, over = x.minus(self.low), x.minus(self.high)
        below, above = under < 0, over > 0
        excess = over.where(above, under.where(below, 0))
        tail = excess / (excess.op("Abs") + np.where(self.margin > 0, self.margin, 1)) * self.margin
        inside = x.replaced(below, self.low).replaced(above, self.high)
        return replace(inside, residue=tail if inside.residue is None else tail + inside.residue)

    def _bins(self, cells: Value) -> Value:
        starts = np.concatenate([edges[:-1] for edges in self.edges.values()])
        widths = np.concatenate([np.diff(edges) for edges in self.edges.values()])
        share = cells.minus(starts) / widths
        least, most = np.zeros(len(starts)), np.ones(len(starts))
        binned, ends = self.bins > 0, np.cumsum(self.bins)
        least[(ends - self.bins)[binned & np.isinf(self.low)]] = -np.inf
        most[ends[binned & np.isinf(self.high)] - 1] = np.inf
        # Unlike Clip, Where keeps NaN in every runtime.
        return share.replaced(share < least, 0).replaced(share > most, 1)

    def _indicators(self, cells: Value) -> Value:
        values = np.full(self.slots.sum(), np.nan)  # No cell matches a slot that is not in use.
        for j, levels in self.levels.items():
            if len(set(np.array([*levels.values()], cells.dtype))) < len(levels):
                raise ValueError(f"{cells.dtype} cannot tell the levels of column {j} apart")
            values[self.slots[:j].sum() + np.arange(len(levels))] = [*levels.values()]
        return cells.op("Equal", values, dtype=bool).to(cells.dtype)


def _numbering(levels: Record) -> dict[str, float]:
    """Levels that are numbers stand for themselves, so that a graph takes the model's arrays."""
    numbers = levels["values"]
    names = levels.get("names") or [str(number) for number in numbers]
    if levels["dtype"] and (dtype := np.dtype(levels["dtype"])).kind in "biuf":
        numbers = from_texts(names, dtype) * 1
    return dict(zip(names, numbers.tolist(), strict=True))


def _repeats(counts: Array) -> Array:
    """Each raw column's number, as often as its count."""
    return np.repeat(np.arange(len(counts)), counts)
