"""Categorical columns. The core holds each level as a number, and those that it keeps as text."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ncfast import _core
from ncfast._input.arrays import Cells, Data, SparseRows, Table, as_weights, read_table
from ncfast._input.cells import Array, Coded, Column, Level, as_levels, spells_number
from ncfast._input.columns import places_of, title_of
from ncfast._input.frames import Columns, side_by_side
from ncfast._input.labels import as_texts, from_texts

_UNKNOWN = -1
# A stream starts with all the levels that a column's type lists, if they are no more than this.
_MOST_DECLARED = 256


@dataclass
class Tally:
    """What a column holds in the rows that carry weight. Those of a table's parts add up."""

    counts: Counter[Level] = field(default_factory=Counter)
    is_category: bool = False
    declared: set[Level] = field(default_factory=set)

    def add(self, other: "Tally") -> None:
        self.counts.update(other.counts)
        self.is_category |= other.is_category
        self.declared |= other.declared


def is_from_dtype(choice: Any) -> bool:
    return isinstance(choice, str) and choice == "from_dtype"


def listed_columns(choice: Any, names: list[str], count: int) -> set[int]:
    """The places that `categorical_features` gives by name, by number or as a mask."""
    if choice is None or is_from_dtype(choice):
        return set()
    if isinstance(choice, str) or not np.iterable(choice):
        raise ValueError(
            "categorical_features must be 'from_dtype', None, or a list of names, positions or "
            f"booleans; got {choice!r}"
        )
    items = list(choice)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != count:
            raise ValueError(
                f"categorical_features is a mask of {len(items)}, but X has {count} columns"
            )
        return set(np.flatnonzero(items).tolist())
    try:
        return set(places_of(items, names, count))
    except (TypeError, ValueError) as error:
        raise ValueError(f"categorical_features: {error}") from None


class Countable(Protocol):
    """The rows of a fit, in memory or in parts."""

    @property
    def width(self) -> int: ...

    def tally(self, listed: Collection[int]) -> dict[int, Tally]:
        """For the `listed` columns, and all others that do not hold plain numbers."""


@dataclass(frozen=True)
class Rows:
    """The rows of a fit in memory."""

    cells: Cells
    weights: Array | None

    @classmethod
    def of(cls, X: Data, sample_weight: Data) -> "Rows":
        cells = read_table(X)
        return cls(cells, as_weights(sample_weight, cells.shape[0]))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.cells.dtype

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def tally(self, listed: Collection[int]) -> dict[int, Tally]:
        if not listed and not isinstance(self.cells, Columns):
            return {}
        counted = slice(None) if self.weights is None else self.weights != 0
        return {
            place: _tally(_coded(column), counted)
            for place, column in enumerate(_columns(self.cells, "X", []).columns)
            if place in listed or isinstance(column, Coded)
        }


def _tally(column: Coded, counted: Array | slice) -> Tally:
    found = Tally(is_category=column.is_category)
    size = len(column.values)
    counts = np.bincount(column.codes[counted] % max(size, 1), minlength=size)
    for value, count in zip(column.values, counts.tolist(), strict=True):
        if value is not None and count > 0:
            found.counts[value] += count
    if column.declared and len(declared := set(column.declared())) <= _MOST_DECLARED:
        found.declared = {it for it in as_levels(declared, True) if it is not None}
    return found


def _columns(cells: Cells, name: str, names: list[str]) -> Columns:
    if isinstance(cells, SparseRows):
        raise TypeError(f"{name} is sparse, and so cannot have categorical columns; use toarray()")
    return cells if isinstance(cells, Columns) else Columns(list(cells.T), cells.shape, name, names)


def _coded(column: Column) -> Coded:
    if isinstance(column, Coded):
        return column
    if len(column) == 1:
        return Coded.of(column.tolist())
    values, codes = np.unique(column, return_inverse=True)
    return Coded(as_levels(values.tolist(), False), codes)


def _has_text(values: Iterable[Level | None]) -> bool:
    return any(isinstance(value, str) for value in values)


def _in_order(values: Collection[Level], as_text: bool) -> list[Level]:
    """Numbers among words count as words."""
    return [*sorted({str(it) for it in values})] if as_text else sorted(values)


def _numbered(levels: list[Level], first: int = 0) -> dict[Level, int]:
    return {level: number for number, level in enumerate(levels, first)}


def _as_array(levels: list[Level]) -> Array:
    return np.array(levels, dtype=object if not levels or _has_text(levels) else None)


def _are_levels(found: Tally, choice: Any, title: str) -> bool:
    """For a column that `categorical_features` does not list."""
    if choice is None:
        return False
    if found.is_category:
        return is_from_dtype(choice) or _has_text(found.counts)
    words = [value for value in found.counts if not spells_number(value)]
    if words and 2 * sum(found.counts[word] for word in words) < found.counts.total():
        raise ValueError(
            f"{title} of X is mostly numbers, but also holds {min(map(str, words))!r}; replace "
            "such cells, with NaN if they are missing, or list the column in categorical_features"
        )
    return bool(words) or not found.counts


def categories_of(core: "_core.RowModel") -> list[Array | None]:
    """For each of a fitted model's columns its levels, in their own type; None for numbers."""
    return [None if it is None else _levels_of(it) for it in core.levels()]


def _levels_of(kept: _core.Levels) -> Array:
    return (
        from_texts(kept.names, np.dtype(kept.dtype)) if kept.dtype else np.array(kept.values, int)
    )


@dataclass(frozen=True)
class LevelCoder:
    """Turns a table's cells into the numbers that the core sees."""

    levels: dict[int, dict[Level, int]]
    """For each categorical column, by its place, the number of each level."""
    width: int
    names: list[str]
    declared: frozenset[int] = frozenset()
    """The columns that keep all their levels, however rare."""

    @classmethod
    def of(cls, rows: Countable, choice: Any, names: list[str], streams: bool) -> "LevelCoder":
        """The coder for a fresh fit, under `choice` for `categorical_features`."""
        listed, levels, declared = listed_columns(choice, names, rows.width), {}, set()
        for place, found in sorted(rows.tally(listed).items()):
            if place in listed or _are_levels(found, choice, title_of(place, names)):
                values = found.counts.keys() | (found.declared if streams else set())
                levels[place] = _numbered(_in_order(values, _has_text(values)))
                if streams and found.declared:
                    declared.add(place)
        return cls(levels, rows.width, names, frozenset(declared))

    @classmethod
    def of_model(cls, core: "_core.RowModel") -> "LevelCoder":
        """A model that was fitted in C++ has no names, so its levels pass as plain numbers."""
        named = {place: it for place, it in enumerate(core.levels()) if it is not None and it.dtype}
        levels = {
            place: dict(zip(_levels_of(it).tolist(), it.values, strict=True))
            for place, it in named.items()
        }
        return cls(levels, core.n_features, core.feature_names)

    def extended(self, rows: Countable) -> "LevelCoder":
        """The coder for a fit that resumes, with new levels after the known ones."""
        levels, tallies = {}, rows.tally(self.levels.keys()) if self.levels else {}
        for place, known in self.levels.items():
            found = tallies.get(place, Tally()).counts
            as_text = _has_text(known or found)
            ordered = _in_order(found, as_text) if as_text == _has_text(found) else []
            new = [it for it in ordered if it not in known]
            levels[place] = known | _numbered(new, max(known.values(), default=-1) + 1)
        return LevelCoder(levels, self.width, self.names)

    def options(self) -> dict[str, list[int] | None]:
        """What the core needs to know before a fresh fit."""
        counts = [len(it) if place in self.declared else 0 for place, it in self.levels.items()]
        return {
            "categorical_features": list(self.levels) or None,
            "level_counts": counts if self.declared else None,
        }

    def store(self, core: "_core.RowModel") -> None:
        """Name the levels that a fitted core has kept. The others leave no trace."""
        for place, kept in enumerate(core.levels() if self.levels else ()):
            if kept is not None and place in self.levels:
                level_of = {number: level for level, number in self.levels[place].items()}
                levels = _as_array([level_of[number] for number in kept.values])
                core.name_levels(place, as_texts(levels), levels.dtype.str)

    def encode(self, cells: Cells, name: str = "X") -> Table:
        if not self.levels:
            return cells.numbers() if isinstance(cells, Columns) else cells
        table = _columns(cells, name, self.names)
        if len(table.columns) != self.width:
            raise ValueError(
                f"{name} has {len(table.columns)} features, but the model has {self.width}"
            )
        return side_by_side(
            [
                self._level_numbers(table, place)
                if place in self.levels
                else table.numbers_in(place)
                for place in range(self.width)
            ]
        )

    def decode(self, rows: Array, given: Cells | None = None) -> Array:
        """Gives levels that are numbers their own values again, in rows that the core made.

        Cells that it has only passed on from the `given` table may be unknown, and come from there.
        """
        numeric = {place: it for place, it in self.levels.items() if it and not _has_text(it)}
        rows = rows.astype(np.float64) if numeric else rows
        for place, known in numeric.items():
            level_of = {number: level for level, number in known.items()}
            numbers, codes = np.unique(rows[:, place], return_inverse=True)
            rows[:, place] = np.array([level_of.get(it, math.nan) for it in numbers], float)[codes]
            if given is not None:
                own = _columns(given, "X", self.names).numbers_in(place)
                rows[:, place] = np.where(np.isnan(own), rows[:, place], own)
        return rows

    def _level_numbers(self, table: Columns, place: int) -> Array:
        column, known = _coded(table.columns[place]), self.levels[place]
        values, has_text = column.values, _has_text(column.values)
        if math.inf in values or -math.inf in values:
            raise ValueError(f"{table.name} contains infinity in {table.title(place)}")
        if (
            known
            and has_text != isinstance(next(iter(known)), str)
            and values.count(None) < len(values)
        ):
            now, before = ("text", "numbers") if has_text else ("numbers", "text")
            raise ValueError(
                f"{table.title(place)} of {table.name} holds {now}, but its levels are {before}"
            )
        numbers = [
            math.nan if value is None else known.get(str(value) if has_text else value, _UNKNOWN)
            for value in values
        ]
        exact = np.float64 if any(number > 2**24 for number in numbers) else np.float32
        return np.array(numbers, exact)[column.codes]
