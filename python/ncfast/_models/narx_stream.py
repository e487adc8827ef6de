"""Running a forecaster one step at a time."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from ncfast._input.arrays import Array, Data, as_numbers
from ncfast._input.columns import as_names, column_names, require_names
from ncfast._input.frames import is_pandas

if TYPE_CHECKING:
    from ncfast._models.narx import NARX


def _vector(values: Data, name: str, columns: list[str]) -> Array | None:
    if values is None:
        return None
    is_row = is_pandas(values) and values.ndim == 1
    require_names(as_names(values.index) if is_row else column_names(values), columns, name)
    return np.atleast_1d(as_numbers(values, name))


class NARXStream:
    """A fitted `NARX` that runs one step at a time. It can be copied and pickled.

    It keeps the weights it was made with, whatever happens to the model afterwards.
    """

    def __init__(self, model: "NARX", y_past: Array | None, exog_past: Array | None) -> None:
        self._model, self._form = copy.copy(model), model._form()
        self._running = model._fitted_core().stream(y_past, exog_past)

    def step(self, exog: Data = None, y: Data = None) -> Any:
        """Predict the next step from its outside inputs (inputs,).

        The prediction is fed back, unless `y` gives what was measured at that step and is not NaN.
        A step that is refused leaves the state as it was.
        """
        form = self._form
        answer = self._running.step(
            _vector(exog, "exog", form.exog_columns), _vector(y, "y", form.columns)
        )
        return answer[0] if form.flat else answer

    def reset(self) -> None:
        """Go back to the past that the stream started from."""
        self._running.reset()

    def __getstate__(self) -> tuple["NARX", list[float]]:
        return self._model, self._running.state()

    def __setstate__(self, state: tuple["NARX", list[float]]) -> None:
        model = self._model = state[0]
        rest = np.zeros((model.max_lag_ + 1, model.n_series_ + model.n_exog_)) + model.input_mean_
        y, exog = np.hsplit(rest, [model.n_series_])
        self._form = model._form()
        self._running = model._fitted_core().stream(y, exog if model.n_exog_ else None)
        self._running.set_state(state[1])
