"""The names of a table's columns, which keep a model from reading them in the wrong order."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np


def as_names(labels: Iterable[Any]) -> list[str]:
    """Labels as text, also mixed and nested ones. Labels that are only numbers name nothing."""
    listed = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    kinds = set(map(type, listed))
    if all(issubclass(kind, str) for kind in kinds):
        return listed
    return list(map(str, listed)) if any(issubclass(kind, str | tuple) for kind in kinds) else []


def column_names(X: Any) -> list[str]:
    """Those of a pandas, polars or Arrow table; none for anything else."""
    labels = X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", None)
    return [] if labels is None else as_names(labels)


def require_names(names: list[str], expected: list[str], owner: str) -> None:
    """Columns are matched by position, which must not contradict names if both sides have them."""
    if names and expected and names != expected:
        raise ValueError(f"{owner} has the feature names {names}, but needs {expected}")


def require_same_columns(values: Any, like: Any, owner: str) -> None:
    require_names(column_names(values), column_names(like), owner)


def title_of(place: int, names: list[str]) -> str:
    """A column, as an error names it."""
    return f"column {names[place] if names else place!r}"


def places_of(columns: Any, names: list[str], count: int) -> list[int]:
    """The places of one or several columns, each given by name or by number, also from the end."""
    several = np.iterable(columns) and not isinstance(columns, str)
    return [_place_of(column, names, count) for column in (columns if several else [columns])]


def _place_of(column: Any, names: list[str], count: int) -> int:
    if isinstance(column, str):
        if column not in names:
            raise ValueError(f"there is no column named {column!r}; the names are {names}")
        return names.index(column)
    if isinstance(column, bool | np.bool_):
        raise TypeError("columns must be numbers or names, not a mask")
    if not isinstance(column, Integral):
        raise TypeError(f"columns must be whole numbers or names; got {column!r}")
    if not -count <= int(column) < count:
        raise ValueError(f"a column's number must be from 0 to {count - 1}; got {column}")
    return int(column) % count
