"""How a series was held, and its index continued, so that pandas in gives pandas out."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ncfast._input.arrays import Array, Data
from ncfast._input.columns import column_names
from ncfast._input.frames import is_pandas
from ncfast._input.series import index_of, is_timed, timeline

# Files of the first release hold the name of a frequency, and pandas 2.2 changed these.
_RENAMED = {"A": "Y", "AS": "YS", "BAS": "BYS", "H": "h", "BH": "bh", "T": "min", "S": "s"}
_RENAMED |= {"L": "ms", "U": "us", "N": "ns"}
_RENAMED_ENDS = {it: f"{it}E" for it in ("M", "BM", "SM", "CBM", "Q", "BQ", "Y", "BY")}
_RENAMED_ENDS |= {"A": "YE", "BA": "BYE"}


def _step_of(index: Any) -> Any:
    """What is added to a number in an index to give the next; None if it is not evenly spaced."""
    if index.dtype.kind not in "iuf" or index.hasnans or len(index) < 2:
        return getattr(index, "step", None)
    steps = np.diff(index.to_numpy())
    if steps[0] <= 0 or not np.allclose(steps, steps[0], rtol=1e-3, atol=0):
        return None
    return steps.mean().item() if index.dtype.kind == "f" else steps[0].item()


def _plain(value: Any) -> Any:
    """What JSON keeps of a label or a time."""
    return value.item() if isinstance(value, np.integer | np.floating | np.bool_) else str(value)


def _label(stored: Any) -> Any:
    """JSON has made lists of tuples."""
    return tuple(map(_label, stored)) if isinstance(stored, list) else stored


def _offset_to_json(step: Any) -> Any:
    """Its class and numbers, which all versions of pandas share; else its name, if it has one."""
    options = {name: it for name, it in step.kwds.items() if it or isinstance(it, int)}
    if all(isinstance(it, int | str) for it in options.values()):
        return [type(step).__name__, step.n, options]
    return None if step.freqstr.startswith("<") or options.get("holidays") else step.freqstr


def _offset_from_json(stored: Any, of_periods: bool) -> Any:
    import pandas as pd

    if not isinstance(stored, str):
        name, n, options = stored
        kind = getattr(pd.offsets, name, None)
        if not (isinstance(kind, type) and issubclass(kind, pd.offsets.BaseOffset)):
            raise ValueError(f"the model's index has the step {name!r}, which pandas does not know")
        return kind(n, **options)
    if pd.offsets.Hour().name == "H":
        return stored
    renamed = _RENAMED if of_periods else _RENAMED | _RENAMED_ENDS
    return re.sub("[A-Za-z]+", lambda word: renamed.get(word[0], word[0]), stored, count=1)


@dataclass(frozen=True)
class Form:
    """How a series was held, so that its forecast can be given in the same way."""

    flat: bool
    columns: list[str] = field(default_factory=list)
    exog_columns: list[str] = field(default_factory=list)
    # For pandas alone:
    labels: list[Any] | None = None
    index_name: Any = None
    length: int = 0
    last: Any = None
    step: Any = None
    skips_holidays: bool = False

    @classmethod
    def of(cls, y: Data, exog: Data = None) -> Self:
        form = cls(np.ndim(y) == 1, column_names(y), column_names(exog))
        index = index_of(y)
        if index is None or len(y) == 0:
            return form
        times = timeline(y)
        return replace(
            form,
            labels=[y.name] if form.flat else y.columns.tolist(),
            index_name=index.name,
            length=len(y),
            last=index[-1:].tolist()[0],
            step=times.step if is_timed(index) else _step_of(index),
            skips_holidays=times.skips_holidays,
        )

    def wrap(self, values: Array, index: Any) -> Any:
        """`values` (steps, series) in this form."""
        if self.labels is None:
            return values[:, 0] if self.flat else values
        import pandas as pd

        if self.flat:
            return pd.Series(values[:, 0], index=index, name=self.labels[0])
        return pd.DataFrame(values, index=index, columns=pd.Index(self.labels))

    def wrap_interval(self, ends: Array, index: Any) -> Any:
        """`ends` (steps, 2 * series) in this form."""
        if self.labels is None:
            return ends if self.flat else ends.reshape(len(ends), -1, 2)
        import pandas as pd

        sides = ["low", "high"]
        columns = sides if self.flat else pd.MultiIndex.from_product([self.labels, sides])
        return pd.DataFrame(ends, index=index, columns=columns)

    def next_index(self, steps: int, exog: Data) -> Any:
        """The index continued; if it is uneven, that of `exog`, or else the steps' positions."""
        if self.labels is None:
            return None
        import pandas as pd

        if self.step is None or (self.skips_holidays and is_pandas(exog)):
            return (
                exog.index if is_pandas(exog) else pd.RangeIndex(self.length, self.length + steps)
            )
        ranges = {
            pd.Timestamp: pd.date_range,
            pd.Period: pd.period_range,
            pd.Timedelta: pd.timedelta_range,
        }
        if type(self.last) not in ranges:
            return pd.Index(self.last + self.step * np.arange(1, steps + 1), name=self.index_name)
        make = ranges[type(self.last)]
        return make(self.last, periods=steps + 1, freq=self.step, name=self.index_name)[1:]

    def to_json(self) -> str:
        """A calendar of holidays is left out."""
        fields = vars(self) | {"time": None}
        if hasattr(self.step, "freqstr"):
            tz = getattr(self.last, "tz", None)
            zone = getattr(tz, "key", None) or getattr(tz, "zone", None)  # zoneinfo, or pytz
            time = [type(self.last).__name__, zone, getattr(self.last, "unit", None)]
            fields |= {"time": time, "step": _offset_to_json(self.step)}
        return json.dumps(fields, default=_plain)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        time = fields.pop("time")
        fields["index_name"] = _label(fields["index_name"])
        fields["labels"] = fields["labels"] and list(map(_label, fields["labels"]))
        if time is not None and fields["step"] is not None:
            import pandas as pd

            kind, zone, unit = time
            fields["step"] = _offset_from_json(fields["step"], kind == "Period")
            if kind == "Period":
                last = pd.Period(fields["last"], fields["step"])
            else:
                last = (pd.Timestamp if kind == "Timestamp" else pd.Timedelta)(fields["last"])
                last = last.as_unit(unit) if zone is None else last.as_unit(unit).tz_convert(zone)
            fields["last"] = last
        return cls(**fields)
