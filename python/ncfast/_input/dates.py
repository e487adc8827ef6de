"""The calendar behind an index of times: its step, the steps that it lacks, and its seasons."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ncfast._input.arrays import Array

_DAY = 86400 * 10**9
# An index that would be mostly gaps on its grid is one of events, not of steps.
_MOST_STEPS_PER_ROW = 20


@dataclass(frozen=True)
class Timeline:
    """Where the rows of a series lie in time."""

    # A pandas offset; None if the index is not evenly spaced.
    step: Any = None
    # The step of each row, from 0; None if no step is absent.
    places: Array | None = None
    # Whether it is one of business days that passes over holidays.
    skips_holidays: bool = False

    def spread(self, rows: Array) -> Array:
        """`rows`, which end where the index does, with NaN at the absent steps."""
        if self.places is None or len(rows) == 0:
            return rows
        places = np.r_[len(self.places) - len(rows) : 0, self.places[-len(rows) :]]
        shape = (places[-1] - places[0] + 1, *rows.shape[1:])
        full = np.full(shape, np.nan, rows.dtype if rows.dtype.kind == "f" else float)
        full[places - places[0]] = rows
        return full

    def rows_of(self, steps: Array) -> Array:
        """The inverse of `spread`."""
        return steps if self.places is None else steps[self.places]

    def seasons(self) -> list[int]:
        """The lengths, in steps, of the days, weeks and years that hold several."""
        kind, n = type(self.step).__name__, getattr(self.step, "n", 1)
        if months := getattr(self.step, "kwds", {}).get("months"):
            kind, n = "Month", n * months
        cycles = {
            "SemiMonth": [24],
            "Month": [12],
            "Quarter": [4],
            "Week": [52],
            "BusinessDay": [5],
            "Day": [7, 365],
        }
        lengths = next((steps for name, steps in cycles.items() if name in kind), [])
        if kind in ("Hour", "Minute", "Second"):
            n, lengths = self.step.nanos, [_DAY, 7 * _DAY]
        return [steps // n for steps in lengths if steps > n > 0 and steps % n <= steps // 50]


def _on_grid(ticks: Array, offset_of: Any) -> Timeline:
    """The most common gap is the step, if every other is a multiple of it."""
    gaps, counts = np.unique(np.diff(ticks), return_counts=True)
    gap = int(gaps[counts.argmax()])
    if gap <= 0 or (gaps % gap).any():
        return Timeline()
    places = (ticks - ticks[0]) // gap
    if places[-1] >= _MOST_STEPS_PER_ROW * len(ticks):
        return Timeline()
    return Timeline(offset_of(gap), places if len(gaps) > 1 else None)


def _of_days(index: Any) -> Timeline:
    """For an index without a zone, whose entries share their time of day."""
    import pandas as pd

    days = index.to_numpy().astype("M8[D]").astype(np.int64)
    gaps, months = np.diff(days), (12 * index.year + index.month).to_numpy()
    if gaps.min() >= 28 and index.is_month_end.all():
        return _on_grid(months, pd.offsets.MonthEnd)
    if gaps.min() >= 28 and (index.day == index.day[0]).all():
        if index.day[0] == 1:
            return _on_grid(months, pd.offsets.MonthBegin)
        return _on_grid(months, lambda n: pd.DateOffset(months=n))
    if (
        np.median(gaps) == 1
        and index.day_of_week.max() < 5
        and np.diff(index.day_of_week).min() < 0
    ):
        return Timeline(pd.offsets.BusinessDay(), skips_holidays=True)
    return _on_grid(days, lambda n: pd.offsets.Day(n) if n % 7 else pd.offsets.Week(n // 7))


def timeline_of(index: Any) -> Timeline:
    """For an ascending index of dates, periods or durations, with no repeats."""
    import pandas as pd

    if isinstance(index, pd.PeriodIndex):
        found = _on_grid(index.asi8, int) if len(index) > 2 else Timeline()
        return Timeline(index.freq, found.places if found.step == index.freq.n else None)
    step = index.freq or type(index)(index, freq="infer").freq
    if step is not None or len(index) < 3 or index.hasnans:
        return Timeline(step)
    if isinstance(index, pd.DatetimeIndex):
        local = index.tz_localize(None)
        if (local - local.normalize()).nunique() == 1:
            return _of_days(local)
    to_offset = pd.tseries.frequencies.to_offset
    return _on_grid(index.asi8, lambda n: to_offset(pd.Timedelta(n, index.unit)))
