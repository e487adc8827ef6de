"""Checks of a method's small arguments. The bindings' own error would not name the argument."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from ncfast import _core
from ncfast._input.arrays import as_numbers
from ncfast._input.cells import Array


def as_count(value: Any, name: str, least: int = 1) -> int:
    """The argument of a method that counts steps, draws or the like."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) > 2**60:
        raise ValueError(f"{name} must be an integer up to 2**60; got {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}; got {value}")
    return int(value)


def as_real(value: Any, name: str) -> float:
    if not (isinstance(value, Real) or getattr(value, "shape", None) == ()):
        raise ValueError(f"{name} must be one number; got {value!r}")
    return float(as_numbers(value, name))


def as_threads(n_threads: Any) -> int | None:
    """-1 is scikit-learn's word for all."""
    if n_threads is None:
        return None
    if isinstance(n_threads, Integral) and n_threads == -1:
        return int(_core.config()["max_threads"])
    return as_count(n_threads, "n_threads")


def as_layers(layers: Any, name: str) -> list[Array]:
    """A vector or matrix for each layer of a network."""
    if isinstance(layers, str) or not np.iterable(layers):
        raise ValueError(f"{name} must be a list with an array for each layer; got {layers!r}")
    arrays = [as_numbers(layer, f"{name}[{place}]") for place, layer in enumerate(layers)]
    for place, array in enumerate(arrays):
        if array.ndim not in (1, 2):
            raise ValueError(f"{name}[{place}] must be a vector or matrix; got shape {array.shape}")
    return arrays
