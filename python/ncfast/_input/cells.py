"""The cells of a column that is not plainly numbers: text, categories or Python's objects."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Level: TypeAlias = str | int | float
"""A cell's value, in a type that is the same whichever library held it."""

NO_TIMES = "convert the dates or durations yourself"
_TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)
_NUMBERS = (Real, Decimal, np.bool_)


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values, among which None stands for a missing one."""

    values: list[Level | None]
    codes: Array
    """Each row's place in `values`."""
    is_category: bool = False
    """Whether its type says so, which makes levels even of numbers."""
    declared: Callable[[], Iterable[Any]] | None = None
    """Gives the levels that its type lists, which may be far more than the rows."""

    @classmethod
    def of(cls, cells: list[Any], is_category: bool = False) -> "Coded":
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
        return cls(as_levels(places, is_category), codes, is_category)

    def numbers(self) -> Array:
        """Text is read as the number that it spells."""
        numbers = [_as_number(value) for value in self.values]
        if None in numbers:
            stray = np.array([number is None for number in numbers])[self.codes]
            if stray.any():
                row = int(stray.argmax())
                raise ValueError(f"{self.values[self.codes[row]]!r} at row {row} is no number")
        return np.array(numbers, np.float64)[self.codes]


Column: TypeAlias = Array | Coded


def as_levels(cells: Iterable[Any], is_category: bool) -> list[Level | None]:
    return [cell if type(cell) is str else _as_level(cell, is_category) for cell in cells]


def _as_level(cell: Any, is_category: bool) -> Level | None:
    if _is_missing(type(cell)):
        return None
    if isinstance(cell, str | bytes):
        # The `str` of an enumeration's member is its name, not the text that it equals.
        return str.__str__(cell) if isinstance(cell, str) else cell.decode("latin-1")
    if isinstance(cell, _TIMES):
        raise ValueError(NO_TIMES)
    if isinstance(cell, bool | np.bool_ | Integral):
        return bool(cell) if isinstance(cell, bool | np.bool_) else int(cell)
    if is_category and not isinstance(cell, _NUMBERS):
        return str(cell)  # Such as the intervals of `pandas.cut`.
    number = float(cell)
    return None if math.isnan(number) else int(number) if _is_whole(number) else number


def _is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) < 2**63


def _is_missing(kind: type) -> bool:
    return kind is type(None) or kind.__name__ == "NAType"


def spells_number(value: Level) -> bool:
    return _as_number(value) is not None


def _as_number(value: Level | None) -> float | None:
    """Python's `float` would also read "2020_01", and the digits of other scripts."""
    if isinstance(value, str) and ("_" in value or not value.isascii()):
        return None
    try:
        return math.nan if value is None else float(value)
    except (ValueError, OverflowError):
        return None


def is_viewable(array: Array) -> bool:
    """Whether the core can read this array where it lies."""
    dtype = array.dtype
    return dtype.kind in "fiub" and dtype.itemsize <= 8 and dtype.isnative and array.flags.aligned


def from_array(cells: Array) -> Column:
    """A vector of any type."""
    kind = cells.dtype.kind
    if is_viewable(cells):
        return cells
    if kind in "UST":
        return Coded.of(cells.tolist())
    types = set(map(type, cells)) if kind == "O" else {cells.dtype.type}
    if any(issubclass(it, _TIMES) for it in types):
        raise ValueError(NO_TIMES)
    if any(issubclass(it, complex | np.complexfloating) for it in types):
        raise ValueError("Complex data not supported")
    if types == {int} and is_viewable(whole := np.array(cells.tolist())):
        return whole
    if all(it is type(None) or issubclass(it, _NUMBERS) for it in types):
        return cells.astype(np.float32 if cells.dtype.str[1:] == "f4" else np.float64)
    plain = {it for it in types if _is_missing(it) or issubclass(it, (str, bytes, *_NUMBERS))}
    listed = cells.tolist()
    # `float` raises the TypeError for an object that is no number.
    coded = Coded.of(
        listed if plain == types else [it if type(it) in plain else float(it) for it in listed]
    )
    return coded if any(isinstance(it, str) for it in coded.values) else coded.numbers()
