"""Running a network over sequences one step at a time."""

from copy import copy
from typing import Any

import numpy as np

from ncfast import _core
from ncfast._input.arrays import Array, Data, as_numbers
from ncfast._input.columns import as_names, column_names, require_names
from ncfast._input.frames import is_pandas
from ncfast._input.sequences import as_states


class Stream:
    """A fitted network that runs one step at a time, with its own state.

    It keeps the weights it was made with, whatever happens to the model afterwards. A copy, or a
    pickle, goes on from the same state on its own.
    """

    def __init__(self, core: "_core.SequenceModel", classes: Array | None) -> None:
        self._model, self._classes = core, classes
        self._running, self._names = core.stream(), core.feature_names

    def step(self, x: Data) -> Any:
        """Take the next step `x` (features,), and return what `predict` would say.

        That is the label or targets of this step or, with one target for each sequence, those of
        the sequence so far. A block (steps, features) gets an answer for each of its steps. If `x`
        is refused, the state stays as it was.
        """
        answer = self._advance(x)
        if self._classes is not None:
            return self._classes[answer.argmax(axis=-1)]
        return answer.T[0] if answer.shape[-1] == 1 else answer

    def step_proba(self, x: Data) -> Array:
        """As `step`, with a last axis for the probability of each of a classifier's classes."""
        if self._classes is None:
            raise AttributeError("only a classifier's stream has step_proba; use step")
        return self._advance(x)

    def reset(self, initial_state: Data = None) -> None:
        """Start a new sequence: at rest, or in `initial_state`."""
        self._running.reset(as_states(initial_state))

    @property
    def state(self) -> Array:
        """What the layers remember, as one vector that can be passed as an `initial_state`.

        Layer by layer: a recurrent layer's outputs and then an LSTM's cells, or the steps in a
        delay line from the oldest on. Inputs are in raw units.
        """
        return self._running.state().ravel()

    def __reduce__(self) -> tuple[Any, ...]:
        return Stream, (self._model, self._classes), self._running.snapshot()

    def __setstate__(self, snapshot: bytes) -> None:
        self._running.restore(snapshot)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Stream":
        """The weights never change, so copies share them."""
        return copy(self)

    def _advance(self, x: Data) -> Array:
        if self._names:
            is_row = is_pandas(x) and x.ndim == 1
            require_names(as_names(x.index) if is_row else column_names(x), self._names, "x")
        values = np.atleast_1d(as_numbers(x, "x"))
        if values.ndim > 2:
            raise ValueError(
                f"x must have shape (features,) or (steps, features); got {values.shape}"
            )
        return self._running.step(values) if values.ndim == 1 else self._running.run(values)
