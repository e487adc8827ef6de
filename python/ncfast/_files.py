"""Reading saved models."""

import os
from typing import Any

from ncfast import _core
from ncfast._base.estimator import Estimator


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in Python or in C++. No code from the file is run.

    Raises
    ------
    ValueError
        If the file is damaged, is another program's, or comes from a newer ncfast.
    OSError
        If it cannot be read.
    """
    return Estimator._from_core(_core.load(os.fsencode(path)))


def core_from_bytes(contents: bytes) -> _core.Model:
    """Pickles call this by name."""
    return _core.from_bytes(contents)
