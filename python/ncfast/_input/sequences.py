"""From sequences and their targets as people hold them to the stacked rows that the core reads."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ncfast import _core
from ncfast._input.arrays import Array, Data, as_numbers, require_targets
from ncfast._input.columns import column_names, require_same_columns

_FORMS = "(sequences, steps, features), or be a list of (steps, features)"
_MOST_PLAUSIBLE_FEATURES = 32


@dataclass(frozen=True)
class Stacked:
    """Sequences, one after another."""

    steps: Array
    lengths: Array
    first: Data
    """The first sequence as it was given, for its column names."""
    listed: bool
    initial_state: Array | None

    @property
    def core(self) -> _core.Sequences:
        return _core.Sequences(self.steps, self.lengths, self.initial_state)

    def unstack(self, rows: Array) -> Any:
        """Rows for all steps, as a list or an array like the sequences themselves."""
        if self.listed:
            return np.split(rows, self.lengths.cumsum()[:-1])
        return rows.reshape(len(self.lengths), -1, *rows.shape[1:])

    def spread(self, weights: Array | None, targets: str) -> Array | None:
        """The weight of each target, given that of each sequence."""
        return weights if weights is None or targets == "sequence" else weights.repeat(self.lengths)

    def warn_if_transposed(self) -> None:
        """Some libraries put the features before the steps."""
        count, features = self.steps.shape
        if count == len(self.lengths) and features > _MOST_PLAUSIBLE_FEATURES:
            warnings.warn(
                f"X is read as (sequences, steps, features), so each sequence has 1 step of "
                f"{features} features. For {features} steps of 1 feature, swap the last two axes",
                stacklevel=4,
            )


def as_states(initial_state: Data) -> Array | None:
    """One row for all sequences, or a row for each."""
    if initial_state is None:
        return None
    states = as_numbers(initial_state, "initial_state")
    if states.ndim not in (1, 2) or len(states) == 0:
        raise ValueError(
            f"initial_state must have shape (values,) or (sequences, values); got {states.shape}"
        )
    return np.atleast_2d(states)


def _is_missing(label: object) -> bool:
    """pandas' NA will not say whether it equals itself."""
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def drop_missing(labels: Data) -> tuple[Data, Array | None]:
    """The labels that are not None, NaN or masked, and their places unless that is all of them."""
    cells = np.asarray(labels, dtype=object) if isinstance(labels, list) else np.asanyarray(labels)
    missing = np.ma.getmaskarray(cells).ravel()
    if cells.dtype.kind == "f":
        missing = missing | np.isnan(np.ma.getdata(cells)).ravel()
    elif cells.dtype.kind == "O":
        missing = missing | [_is_missing(cell) for cell in np.ma.getdata(cells).flat]
    if cells.size != len(cells) or not missing.any():
        return labels, None
    if missing.all():
        raise ValueError("every step's label is missing")
    return np.ma.getdata(cells).ravel()[~missing], ~missing


def _items(values: Data) -> list[Any] | None:
    """The entries of a list, or of a 1-d array or series of objects; None for anything else."""
    boxed = getattr(values, "ndim", None) == 1 and getattr(values, "dtype", None) == np.dtype("O")
    return list(values) if boxed or isinstance(values, list | tuple) else None


def as_sequences(X: Data, name: str = "X", initial_state: Data = None) -> Stacked:
    """At least one sequence. A contiguous array is not copied."""
    items, states = _items(X), as_states(initial_state)
    if items is None:
        array = as_numbers(X, name)
        if array.ndim != 3:
            raise ValueError(
                f"{name} must have shape {_FORMS}; got shape {array.shape}. Use {name}[None] for "
                f"one sequence, or {name}[..., None] for sequences of one feature"
            )
        if array.size == 0:
            raise ValueError(f"{name} is empty: it has shape {array.shape}")
        lengths = np.full(len(array), array.shape[1])
        return Stacked(array.reshape(-1, array.shape[2]), lengths, array[0], False, states)

    if not items:
        raise ValueError(f"{name} is empty: it has no sequences")
    arrays = [as_numbers(item, name) for item in items]
    names = column_names(items[0])
    for i, (item, array) in enumerate(zip(items, arrays, strict=True)):
        if array.ndim != 2 or array.size == 0:
            raise ValueError(
                f"{name} must have shape {_FORMS}, with at least one step in each; "
                f"sequence {i} has shape {array.shape}"
            )
        if array.shape[1] != arrays[0].shape[1] or column_names(item) != names:
            raise ValueError(
                f"sequence {i} of {name} has the features {column_names(item) or array.shape[1]}, "
                f"but sequence 0 has {names or arrays[0].shape[1]}"
            )
    steps = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return Stacked(steps, np.array([len(array) for array in arrays]), items[0], True, states)


def stack_targets(
    y: Data, x: Stacked, targets: str, real: bool, name: str = "y"
) -> tuple[Data, str]:
    """`y` with a row for each target, and whether those belong to a "sequence" or a "step".

    `targets` may settle that. Only `real` targets can be several for one sequence.
    """
    require_targets(y, name)
    items = _items(y)
    shape = np.shape(y) if not items else (len(items), *np.shape(items[0]))
    if len(shape) < 2:
        return y, "sequence" if targets == "auto" else targets
    counts = np.array([_count(item) for item in items]) if items else np.full(shape[0], shape[1])
    fits_steps = np.array_equal(counts, x.lengths)
    only_steps = len(shape) > 2 or len(set(counts.tolist())) > 1
    if targets == "auto":
        targets = "step" if only_steps or (fits_steps and shape[1] > 1) else "sequence"
        if targets == "step" and not only_steps and real and shape[0] > 1:
            raise ValueError(
                f"{name} of shape {shape} is ambiguous: it could hold one target for each step, or "
                f"{shape[1]} for each sequence. Set targets='step' or targets='sequence'"
            )
    if targets == "sequence":
        if only_steps:
            raise ValueError(f"{name} has targets for each step, but needs them for each sequence")
        return (items or y), targets
    if not fits_steps:
        raise ValueError(_mismatch(counts, x.lengths, name))
    return _end_to_end(y, items, real, name), targets


def _count(item: Any) -> int:
    return len(item) if np.ndim(item) > 0 else 0


def _mismatch(counts: Array, lengths: Array, name: str) -> str:
    if len(counts) != len(lengths):
        return f"{name} has targets for {len(counts)} sequences, but there are {len(lengths)}"
    i = int(np.argmax(counts != lengths))
    return f"{name} has {counts[i]} targets for sequence {i}, which has {lengths[i]} steps"


def _end_to_end(y: Data, items: list[Any] | None, real: bool, name: str) -> Data:
    if items is None:
        array = as_numbers(y, name) if real else np.asanyarray(y)
        return array.reshape(-1, *array.shape[2:])
    if real:
        for i, item in enumerate(items):
            require_same_columns(item, items[0], f"sequence {i} of {name}")
        arrays = [as_numbers(item, name) for item in items]
        if len(shapes := {array.shape[1:] for array in arrays}) > 1:
            raise ValueError(
                f"the steps of {name} have targets of several shapes: {sorted(shapes)}"
            )
        return np.concatenate(arrays)
    if all(type(item) is np.ndarray and item.dtype == items[0].dtype for item in items):
        return np.concatenate(items)
    # Lists stay lists, as NumPy would turn a NaN among text to "nan".
    parts = (item if isinstance(item, list | tuple) else np.asanyarray(item) for item in items)
    return [label for part in parts for label in part]
