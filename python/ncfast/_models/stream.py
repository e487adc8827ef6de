"""Running a network over sequences one step at a time."""

from typing import Any

import numpy as np

from ncfast import _core
from ncfast._input.arrays import Array, Data, as_numbers
from ncfast._input.columns import as_names, column_names, require_names
from ncfast._input.frames import is_pandas


class Stream:
    """A fitted network that runs one step at a time, with its own state.

    It keeps the weights it was made with, whatever happens to the model afterwards.
    """

    def __init__(self, core: "_core.SequenceModel", classes: Array | None) -> None:
        self._running, self._names, self._classes = core.stream(), core.feature_names, classes

    def step(self, x: Data) -> Any:
        """Take the next step `x` (features,), and return what `predict` would say.

        That is the label or targets of this step or, with one target for each sequence, those of
        the sequence so far. A step that is refused leaves the state as it was.
        """
        answer = self._advance(x)
        if self._classes is not None:
            return self._classes[answer.argmax()]
        return answer[0] if len(answer) == 1 else answer

    def step_proba(self, x: Data) -> Array:
        """Take the next step, and return a classifier's probabilities (classes,)."""
        if self._classes is None:
            raise AttributeError("only a classifier's stream has step_proba; use step")
        return self._advance(x)

    def reset(self) -> None:
        """Start a new sequence."""
        self._running.reset()

    def _advance(self, x: Data) -> Array:
        if self._names:
            is_row = is_pandas(x) and x.ndim == 1
            require_names(as_names(x.index) if is_row else column_names(x), self._names, "x")
        values = np.atleast_1d(as_numbers(x, "x"))
        if values.size != values.shape[-1]:
            raise ValueError(f"x must be one step, of shape (features,); got {values.shape}")
        answer: Array = self._running.step(values.reshape(-1))
        return answer
