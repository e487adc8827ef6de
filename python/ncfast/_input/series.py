"""Series as people hold them: from recordings to arrays, with their names and times checked."""

import re
from typing import Any

import numpy as np

from ncfast._input.arrays import Array, Data, as_targets
from ncfast._input.columns import column_names, require_names
from ncfast._input.dates import Timeline, timeline_of
from ncfast._input.frames import is_pandas


def index_of(values: Data) -> Any:
    """A pandas index, with Python's dates and Arrow's times as pandas' own; None for other data."""
    if not is_pandas(values):
        return None
    index = values.index
    if index.inferred_type == "date":
        return index.astype("M8[s]")
    if index.dtype.kind == "M" and not is_timed(index):
        import pandas as pd

        return pd.DatetimeIndex(index)
    return index


def is_timed(index: Any) -> bool:
    return hasattr(index, "freq")


def _is_out_of_order(index: Any) -> bool:
    """Dates read from a file often stay text. Written year first, they sort as times do."""
    if is_timed(index):
        return not index.is_monotonic_increasing
    ends = [] if index is None else [*index[:1], *index[-1:]]
    dates = [end for end in ends if isinstance(end, str) and re.match(r"\d{4}-\d\d", end)]
    return dates != sorted(dates)


def holds_recordings(y: Data) -> bool:
    """A list of equally long lists of numbers is one table, as it is to NumPy."""
    if not isinstance(y, list | tuple):
        return getattr(y, "ndim", 0) == 3
    if not y or not hasattr(y[0], "__len__") or isinstance(y[0], str):
        return False
    if not isinstance(y[0], list | tuple):
        return True
    return np.ndim(y[0]) > 1 or any(hasattr(it, "__len__") and len(it) != len(y[0]) for it in y)


def split_recordings(y: Data, exog: Data) -> list[tuple[Data, Data]]:
    """The series and outside inputs of each recording."""
    if not holds_recordings(y):
        return [(y, exog)]
    if len(y) == 0:
        raise ValueError("y holds no recordings")
    if exog is None:
        return [(series, None) for series in y]
    if hasattr(exog, "columns") or len(exog) != len(y):
        raise ValueError(f"y holds {len(y)} recordings, so exog must be a list of {len(y)} too")
    return list(zip(y, exog, strict=True))


def as_steps(values: Data, name: str, columns: list[str]) -> Array | None:
    """(steps,) or (steps, columns). Named columns must be the given ones, if there are any."""
    if values is None:
        return None
    require_names(column_names(values), columns, name)
    index = index_of(values)
    if is_timed(index) and not index.is_unique:
        raise ValueError(
            f"{name} has the date {index[index.duplicated()][0]} more than once; pass several "
            "series as a list, such as [part for _, part in y.groupby(ids)], or as the columns "
            "of one frame"
        )
    if _is_out_of_order(index):
        raise ValueError(f"{name} must run from the oldest step to the newest; use sort_index()")
    return as_targets(values, name)


def timeline(values: Data) -> Timeline:
    """Where the rows lie in time, if they have an index of times that `as_steps` accepts."""
    index = index_of(values)
    usable = is_timed(index) and index.is_unique and index.is_monotonic_increasing
    return timeline_of(index) if usable else Timeline()


def require_aligned(y: Data, exog: Data) -> None:
    """Steps are matched by position, which must not contradict the times of the last ones."""
    ours, theirs = index_of(y), index_of(exog)
    if not (is_timed(ours) and is_timed(theirs)):
        return
    shared = min(len(y), len(exog))
    ours, theirs = ours[len(y) - shared :], theirs[len(exog) - shared :]
    if type(ours) is type(theirs) and not (ours == theirs).all():
        raise ValueError(
            f"the series runs from {ours[0]} to {ours[-1]}, but its outside inputs from "
            f"{theirs[0]} to {theirs[-1]}; they need the same index"
        )
