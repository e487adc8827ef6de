"""Forecasting by nonlinear autoregression with outside inputs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.gradient import GradientEstimator
from ncfast._input.arguments import as_count, as_threads
from ncfast._input.arrays import Array, Data, as_numbers, require_targets
from ncfast._input.series import (
    as_steps,
    holds_recordings,
    require_aligned,
    split_recordings,
    timeline,
)
from ncfast._models.narx_form import Form
from ncfast._models.narx_stream import NARXStream

Core: TypeAlias = "_core.NARX"


def _sizes(name: str) -> fitted[Core, tuple[int, ...]]:
    return fitted(lambda core: tuple(core.structure()[name].tolist()))


def _arrays(form: Form, y: Data, exog: Data, suffix: str = "") -> tuple[Any, Any]:
    arrays = (
        as_steps(y, f"y{suffix}", form.columns),
        as_steps(exog, f"exog{suffix}", form.exog_columns),
    )
    require_aligned(y, exog)
    times = timeline(y)
    series, outside = (None if it is None else times.spread(it) for it in arrays)
    return series, outside


def _recordings(form: Form, y: Data, exog: Data, suffix: str = "") -> list[tuple[Any, Any]]:
    require_targets(y, f"y{suffix}")
    return [_arrays(form, *recording, suffix) for recording in split_recordings(y, exog)]


class NARX(GradientEstimator[Core], kind="NARX"):
    """A forecaster: a network on the delayed series and outside inputs, beside a linear path.

    With no arguments it chooses its lags, seasons, differencing and network by free runs over
    held-out steps. NaN and dates absent from the index are missing steps. pandas in gives pandas
    out.

    Parameters
    ----------
    lags : int, sequence of int or "auto"
        The delays of the series; a count n stands for 1 to n. "auto" chooses them.
    exog_lags : int, sequence of int or "auto"
        The same for the outside inputs. A sequence may hold 0, the predicted step, as "auto" does.
    seasons : int, sequence of int or "auto"
        Lengths of seasons, in steps; `()` for none. "auto" takes them from the dates and the data,
        unless `lags` is given.
    differences : {0, 1, 2, "auto"}
        How often the series is differenced. "auto" chooses 0 or 1, and 0 if `lags` is given.
    series_scaling : {"auto", "shared", "each"}
        "each" measures every window by its own mean absolute change, so that series of any size
        can share a model. "auto" tries it for several recordings without `exog` or `lags`.
    horizon : int
        Training runs the network on its own outputs for this many steps, from every step.
    hidden_layer_sizes : sequence of int or "auto"
        Units in each hidden layer; `()` gives a linear model.
    activation : {"tanh", "logistic", "relu", "identity", "gaussian"}
    loss : {"squared_error", "huber"}
    early_stopping : bool or "auto"
        Stop on the loss of the last `validation_fraction` of each recording, and go back to the
        best weights. "auto" does so when `fit` is given `y_val`.
    solver, alpha, huber_delta, init_range, layer_learning_rates, input_noise, dropout
        As for `MLPRegressor`, like the solvers' own parameters. `alpha` spares the linear path.
    max_iter, tol, n_iter_no_change, max_time, n_init, warm_start, callback
        Limits, restarts and reporting, as for every iterative fit.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator.

    Attributes
    ----------
    lags_, exog_lags_, seasons_, hidden_layer_sizes_ : tuple of int
    differences_ : int
    series_scaling_ : str
    max_lag_ : int
        So many steps at the start of a recording have no prediction.
    linear_coef_ : ndarray of shape (inputs, series)
        The linear path, in the user's units. Its rows are every series at each of `lags_`, then
        every outside input at each of `exog_lags_`. With `differences_`, the series' changes take
        its place.
    intercept_ : ndarray of shape (series,)
    n_series_, n_exog_ : int
        The features, as in `input_mean_`, are the series followed by the outside inputs.
    solver_, alpha_, n_iter_, loss_curve_, validation_loss_curve_, converged_, stop_reason_
    """

    lags: int | Sequence[int] | str = option(kw_only=False)
    exog_lags: int | Sequence[int] | str = option(kw_only=False)
    seasons: int | Sequence[int] | str = option()
    differences: int | str = option()
    series_scaling: str = option()
    horizon: int = option()
    hidden_layer_sizes: Sequence[int] | int | str = option()
    activation: str = option()
    loss: str = option()
    huber_delta: float = option()
    init_range: float | str = option()
    layer_learning_rates: Sequence[float] | None = option()
    input_noise: float = option()
    dropout: float = option()

    lags_ = _sizes("lags")
    exog_lags_ = _sizes("exog_lags")
    hidden_layer_sizes_ = _sizes("hidden_layer_sizes")
    seasons_ = _sizes("seasons")
    differences_ = fitted[Core, int](lambda core: core.structure()["differences"])
    series_scaling_ = fitted[Core, str](lambda core: core.structure()["series_scaling"])
    max_lag_ = fitted[Core, int](lambda core: core.structure()["reach"])
    n_series_ = fitted[Core, int](lambda core: core.structure()["n_series"])
    n_exog_ = fitted[Core, int](lambda core: core.structure()["n_exog"])
    linear_coef_ = fitted[Core, Array](lambda core: core.linear_coef())
    intercept_ = fitted[Core, Array](lambda core: core.intercept().ravel())

    def fit(self, y: Data, exog: Data = None, *, y_val: Data = None, exog_val: Data = None) -> Self:
        """Learn to continue `y`.

        Parameters
        ----------
        y : array of shape (steps,) or (steps, series), or a list of such arrays
            Evenly spaced and oldest first. No delay reaches from one recording into another.
        exog : array of shape (steps,) or (steps, inputs), or a list of such arrays, optional
            Outside inputs at the same steps.
        y_val, exog_val : optional
            Your own validation recordings, for early stopping.
        """
        last = split_recordings(y, exog)[-1]
        form = Form.of(*last)
        training = _recordings(self._form() if self._resumes(False) else form, y, exog)
        validates = y_val is not None or exog_val is not None
        validation = _recordings(form, y_val, exog_val, "_val") if validates else []
        types = {array.dtype for recording in training for array in recording if array is not None}
        with self._fitting(None, np.result_type(*types)) as core:
            core.fit_recordings(training, validation, timeline(last[0]).seasons())
            names = form.columns or [str(it) for it in form.labels or () if isinstance(it, str)]
            names = names + form.exog_columns
            core.feature_names = names if len(names) == core.n_features else []
        self._fitted_form = form
        return self

    def predict(self, y: Data, exog: Data = None) -> Any:
        """Predict each step of `y` from the true steps before it.

        The result has the shape and index of `y`, with NaN in its first `max_lag_` steps, and where
        a delay meets a missing value. A list of recordings gives a list.
        """

        def wrapped(series: Data, values: Array) -> Any:
            return Form.of(series).wrap(values, getattr(series, "index", None))

        return self._by_step(self._core_for(None).one_step, wrapped, y, exog)

    def jacobian(self, y: Data, exog: Data = None) -> Any:
        """The derivative of each prediction by each delayed input, as (steps, series, inputs).

        The inputs are the rows of `linear_coef_`. It is NaN where `predict` is.
        """

        def shaped(_: Data, values: Array) -> Array:
            return values.reshape(len(values), self.n_series_, -1)

        return self._by_step(self._core_for(None).jacobian, shaped, y, exog)

    def forecast(
        self, steps: int, exog: Data = None, y_past: Data = None, exog_past: Data = None
    ) -> Any:
        """Continue a series in closed loop, feeding each prediction back.

        Parameters
        ----------
        steps : int
        exog : array of shape (steps,) or (steps, inputs), optional
            The outside inputs at the steps to come.
        y_past, exog_past : arrays, optional
            What to continue; by default the last training recording. They end at the same step,
            and only their last `max_lag_` steps are read, unless one is missing: the model then
            fills it in.

        Returns
        -------
        array of shape (steps,) or (steps, series)
            Held as the past is. A pandas index is continued if it is evenly spaced; if not, the
            result has the index of `exog`, or else the steps' positions.
        """
        return self._ahead(
            self._core_for(None).closed_loop, Form.wrap, steps, exog, y_past, exog_past
        )

    def forecast_interval(
        self,
        steps: int,
        exog: Data = None,
        y_past: Data = None,
        exog_past: Data = None,
        *,
        coverage: float = 0.9,
    ) -> Any:
        """A range about `forecast` that should hold each step with probability `coverage`.

        Returns
        -------
        array of shape (steps, 2) or (steps, series, 2)
            The low and high ends. For pandas, a frame with the columns "low" and "high".
        """
        if not isinstance(coverage, Real):
            raise ValueError(f"coverage must be a number; got {coverage!r}")
        ends = partial(self._core_for(None).forecast_interval, float(coverage))
        return self._ahead(ends, Form.wrap_interval, steps, exog, y_past, exog_past)

    def stream(self, y_past: Data = None, exog_past: Data = None) -> NARXStream:
        """A copy that goes on one step at a time, from the same past as `forecast`."""
        return NARXStream(self, *_arrays(self._form(), y_past, exog_past, "_past"))

    def get_weights(self) -> dict[str, Array]:
        """All weights in the user's units.

        They are `weights_<l>` (inputs, units) and `biases_<l>` (units,) for each layer and, beside
        hidden layers, `linear_weights` (inputs, series).
        """
        weights = self._fitted_core().get_weights()
        return {name: it.ravel() if "biases" in name else it for name, it in weights.items()}

    def set_weights(self, weights: Mapping[str, Data]) -> Self:
        """Replace some or all of the weights, given as `get_weights` gives them.

        The training history and the record of errors behind `forecast_interval` are forgotten.
        """
        if not isinstance(weights, Mapping):
            raise ValueError(f"weights must be a dict of arrays by name; got {weights!r}")
        core = self._fitted_core().clone()
        core.set_weights(
            {str(name): np.atleast_2d(as_numbers(it, name)) for name, it in weights.items()}
        )
        self._model = core
        return self

    def score(self, y: Data, exog: Data = None) -> float:
        """The R² of `predict` on the steps that it predicts, averaged over the series."""
        return self._core_for(None).score_recordings(_recordings(self._form(), y, exog))

    def _by_step(
        self,
        answer: Callable[..., Array],
        finish: Callable[[Data, Array], Any],
        y: Data,
        exog: Data,
    ) -> Any:
        """`answer` for the rows of each recording."""
        pairs = zip(_recordings(self._form(), y, exog), split_recordings(y, exog), strict=True)
        results = [
            finish(series, timeline(series).rows_of(answer(*arrays)))
            for arrays, (series, _) in pairs
        ]
        return results if holds_recordings(y) else results[0]

    def _ahead(
        self,
        answer: Callable[..., Array],
        wrap: Callable[[Form, Array, Any], Any],
        steps: int,
        exog: Data,
        y_past: Data,
        exog_past: Data,
    ) -> Any:
        """`answer` for the steps to come, held as the past is."""
        form = self._form()
        steps = as_count(steps, "steps")
        future = as_steps(exog, "exog", form.exog_columns)
        values = answer(steps, future, *_arrays(form, y_past, exog_past, "_past"))
        form = form if y_past is None else Form.of(y_past)
        result = wrap(form, values, form.next_index(len(values), exog))
        require_aligned(result, exog)
        return result

    def _core_for(self, X: Data) -> Core:
        # The columns come in two tables, whose names `_arrays` checks.
        core = self._fitted_core()
        core.set_threads(as_threads(self.n_threads))
        return core

    def _form(self) -> Form:
        if hasattr(self, "_fitted_form"):
            return self._fitted_form
        saved = self._fitted_core().notes.get("form")
        return Form(flat=self.n_series_ == 1) if saved is None else Form.from_json(saved)

    def _annotated(self, core: Core) -> Core:
        core = super()._annotated(core)
        core.notes = core.notes | {"form": self._form().to_json()}
        return core
