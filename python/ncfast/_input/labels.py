"""Class labels of any type. The core holds 32-bit integers, and other labels as their text."""

import math
from collections.abc import Set
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import numpy as np
from scipy import sparse
from sklearn.utils import column_or_1d

from ncfast import _core
from ncfast._input.arrays import Array, Data, as_numbers, require_in_memory, require_targets
from ncfast._input.cells import is_viewable
from ncfast._input.frames import as_array

_LARGEST = np.iinfo(np.int32).max
_SORTS = {"O": "text", "U": "text", "S": "bytes", "M": "dates", "m": "durations"}


def as_labels(y: Data, name: str = "y", multilabel: bool = False) -> Array:
    """One label a row or, if `multilabel` allows it, a matrix of zeros and ones."""
    require_targets(y, name)
    require_in_memory(y, name)
    if multilabel and sparse.issparse(y):
        y = y.toarray()
    if np.ma.is_masked(y):
        raise ValueError(f"{name} has masked labels; drop those rows")
    labels = as_array(list(y) if isinstance(y, Set) else np.ma.getdata(y) if np.ma.isMA(y) else y)
    if multilabel and labels.ndim == 2 and labels.shape[1] > 1:
        return as_numbers(y, name)
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    if isinstance(y, list | tuple) and _may_be_altered(labels):
        exact = _from_objects(np.asarray(y, dtype=object).ravel(), name)
        return labels if labels.tolist() == exact.tolist() else exact
    if labels.dtype.kind in "OT":
        return _from_objects(labels.astype(object, copy=False), name)
    if labels.dtype.kind not in "fiubUSmM":
        raise ValueError(f"Unknown label type: {name} has dtype {labels.dtype}")
    if labels.dtype.kind in "mM" and np.isnat(labels).any():
        raise ValueError(f"{name} contains NaT at row {np.isnat(labels).argmax()}")
    return labels


def require_whole(labels: Array, name: str) -> Array:
    """Refuse fractions and NaN. `as_labels` leaves them for a fit, whose core names the row."""
    if labels.dtype.kind == "f" and (odd := labels[_is_not_whole(labels)]).size > 0:
        raise ValueError(
            f"Unknown label type: {name} contains {odd[0]}, but labels must be integers or text, "
            "and none continuous or missing"
        )
    return labels


def require_comparable(labels: Array, predicted: Array, name: str) -> None:
    """Text never equals a number, which would look like a model that is always wrong."""
    if len(labels) != len(predicted):
        raise ValueError(
            f"found inconsistent numbers of samples: {name} has {len(labels)} labels, "
            f"but needs {len(predicted)}"
        )
    given, own = (_SORTS.get(it.dtype.kind, "numbers") for it in (labels, predicted))
    if given != own:
        raise ValueError(f"a mix of labels: {name} holds {given}, but the classes are {own}")


def whole_numbers(classes: Array) -> list[int]:
    return [int(label) for label in require_whole(classes, "classes")]


def _is_not_whole(labels: Array) -> Array:
    return np.asarray(np.isinf(labels) | (labels != np.floor(labels)))


def _may_be_altered(labels: Array) -> bool:
    """NumPy turns NaN among text to "nan", drops final NULs, and rounds long integers."""
    kind = labels.dtype.kind
    return kind == "U" or (kind == "f" and bool(np.any(np.abs(labels) >= np.float64(2**53))))


def _dtype_for(label: object) -> str | None:
    """The type of array that holds such a label; None if it cannot be one."""
    if isinstance(label, str | bytes):
        return "O" if isinstance(label, str) else "S"
    if isinstance(label, bool | np.bool_):
        return "?"
    if isinstance(label, int | np.integer):
        return "i8"
    if isinstance(label, float | np.floating | Decimal):
        return "i8" if math.isfinite(label) and label == int(label) else None
    if isinstance(label, datetime):  # pandas' missing date is one, and differs from itself.
        return "M8[us]" if label.tzinfo is None and label == label else None
    return "M8[D]" if isinstance(label, date) else None


def _from_objects(labels: Array, name: str) -> Array:
    """Python objects as plain strings, or in the type of array that suits them."""
    if set(map(type, labels)) <= {str}:
        return labels
    dtype = _dtype_for(labels[0])
    for row, label in enumerate(labels):
        if dtype is None or _dtype_for(label) != dtype:
            raise ValueError(
                f"Unknown label type: {name} has {label!r} at row {row}; labels must be all text, "
                "all whole numbers, all booleans or all dates with no time zone, and none missing"
            )
    if dtype == "O":  # The `str` of an enumeration's member is its name, not the text it equals.
        return np.array([str.__str__(label) for label in labels], dtype=object)
    if dtype != "i8":
        return labels.astype(dtype)
    whole = [int(label) for label in labels]
    try:
        return np.array(whole, dtype=np.int64 if max(whole) < 2**63 else np.uint64)
    except OverflowError:
        raise ValueError(f"{name} has labels that need over 64 bits; pass them as text") from None


def carrying_weight(labels: Array, weights: Array | None) -> Array:
    """The labels of rows that count. Weights that the core will refuse are passed over."""
    usable = weights is not None and len(weights) == len(labels) and weights.any()
    return labels[weights != 0] if usable else labels


def _reach(labels: Array) -> float:
    return max(-float(labels.min()), float(labels.max()))


@dataclass(frozen=True)
class LabelCoder:
    """Turns labels into the integers that the core sees."""

    dtype: np.dtype
    named: Array | None = None
    """The sorted classes, unless the labels are small integers and stand for themselves."""

    @classmethod
    def of(cls, labels: Array, weights: Array | None = None) -> "LabelCoder":
        """The coder for the labels of rows that carry weight."""
        numeric = is_viewable(labels)
        if numeric and (labels.size == 0 or not _reach(labels) > _LARGEST):
            return cls(labels.dtype)
        if labels.dtype.kind == "f" and _is_not_whole(labels).any():
            return cls(labels.dtype)  # The core refuses these, naming the row.
        labels = carrying_weight(labels, weights)
        if labels.dtype.kind == "O":  # Hashing Python strings is far faster than sorting them.
            return cls(labels.dtype, np.array(sorted(set(labels)), dtype=object))
        return cls(labels.dtype, np.unique(labels))

    @classmethod
    def of_model(cls, core: "_core._Labelled") -> "LabelCoder":
        classes = classes_of(core)
        return cls(classes.dtype, classes if core.labels().names else None)

    def encode(self, labels: Array, name: str = "y", weights: Array | None = None) -> Array:
        if self.named is None:
            if labels.dtype.kind not in "fiub":
                raise ValueError(f"{name} has labels of type {labels.dtype}, not numbers")
            return as_numbers(labels, name)
        if labels.dtype.kind == "O" or labels.dtype.kind != self.named.dtype.kind:
            code_of = {label: code for code, label in enumerate(self.named.tolist())}
            codes = np.array([code_of.get(label, -1) for label in labels.tolist()], dtype=np.int32)
            unknown = codes < 0
        else:
            codes = np.searchsorted(self.named[:-1], labels).astype(np.int32)
            unknown = self.named[codes] != labels
        if weights is not None and len(weights) == len(labels):
            unknown &= weights != 0
        if unknown.any():
            row = int(unknown.argmax())
            raise ValueError(
                f"{name} has the label {labels[row]!r} at row {row}, "
                "which is not one of the model's classes"
            )
        return codes

    def store(self, core: "_core._Labelled") -> None:
        """Let a fitted core remember the labels, for `classes_of`."""
        names = [] if self.named is None else as_texts(self.named)
        core.name_classes(names, self.dtype.str)


def as_texts(labels: Array) -> list[str]:
    """Labels as a file holds them."""
    texts = [_text(label) for label in labels]
    for text in texts:
        if text.encode(errors="ignore").decode() != text:
            raise ValueError(f"the label {text!r} is not valid Unicode")
    return texts


def from_texts(texts: list[str], dtype: np.dtype) -> Array:
    """The inverse of `as_texts`."""
    if dtype.kind == "S":
        return np.array([text.encode("latin-1") for text in texts], dtype=dtype)
    labels = np.array(texts, dtype=object)
    if dtype.kind == "b":
        return np.array([text == "True" for text in texts], dtype=bool)
    return (labels.astype(np.int64) if dtype.kind in "mM" else labels).astype(dtype)


def _text(label: object) -> str:
    if isinstance(label, np.datetime64 | np.timedelta64):
        return str(label.astype(np.int64))
    return label.decode("latin-1") if isinstance(label, bytes) else str(label)


def classes_of(core: "_core._Labelled") -> Array:
    """A fitted classifier's labels, in their own type."""
    labels = core.labels()
    if labels.multilabel or not labels.names:
        return np.array(labels.values, dtype=int if labels.multilabel else labels.dtype or int)
    return from_texts(labels.names, np.dtype(labels.dtype or object))
