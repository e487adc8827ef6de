"""Forecasting by nonlinear autoregression with outside inputs."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.gradient import GradientEstimator
from ncfast._input.arguments import as_count, as_threads
from ncfast._input.arrays import Array, Data, require_targets
from ncfast._input.series import as_steps, holds_recordings, require_aligned, split_recordings
from ncfast._models.narx_form import Form

Core: TypeAlias = "_core.NARX"


def _sizes(name: str) -> fitted[Core, tuple[int, ...]]:
    return fitted(lambda core: tuple(core.structure()[name].tolist()))


def _arrays(form: Form, y: Data, exog: Data, suffix: str = "") -> tuple[Any, Any]:
    arrays = (
        as_steps(y, f"y{suffix}", form.columns),
        as_steps(exog, f"exog{suffix}", form.exog_columns),
    )
    require_aligned(y, exog)
    return arrays


def _recordings(form: Form, y: Data, exog: Data, suffix: str = "") -> list[tuple[Any, Any]]:
    require_targets(y, f"y{suffix}")
    return [_arrays(form, *recording, suffix) for recording in split_recordings(y, exog)]


class NARX(GradientEstimator[Core], kind="NARX"):
    """A forecaster: a network on the delayed series and outside inputs, beside a linear path.

    Training starts from the least-squares linear model, and the hidden units add what it misses.
    pandas in gives pandas out.

    Parameters
    ----------
    lags : int, sequence of int or "auto"
        The delays of the series; a count n stands for 1 to n. "auto" takes as many as Akaike's
        criterion gives a linear model.
    exog_lags : int, sequence of int or "auto"
        The same for the outside inputs. A sequence may hold 0, the predicted step, as "auto" does.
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
    lags_, exog_lags_, hidden_layer_sizes_ : tuple of int
    max_lag_ : int
        So many steps at the start of a recording have no prediction.
    linear_coef_ : ndarray of shape (inputs, series)
        The linear path, in the user's units. Its rows are every series at each of `lags_`, then
        every outside input at each of `exog_lags_`.
    n_series_, n_exog_ : int
        The features, as in `input_mean_`, are the series followed by the outside inputs.
    solver_, alpha_, n_iter_, loss_curve_, validation_loss_curve_, converged_, stop_reason_
    """

    lags: int | Sequence[int] | str = option(kw_only=False)
    exog_lags: int | Sequence[int] | str = option(kw_only=False)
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
    max_lag_ = fitted[Core, int](lambda core: core.structure()["reach"])
    n_series_ = fitted[Core, int](lambda core: core.structure()["n_series"])
    n_exog_ = fitted[Core, int](lambda core: core.structure()["n_exog"])
    linear_coef_ = fitted[Core, Array](lambda core: core.linear_coef())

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
        form = Form.of(*split_recordings(y, exog)[-1])
        training = _recordings(self._form() if self._resumes(False) else form, y, exog)
        validates = y_val is not None or exog_val is not None
        validation = _recordings(form, y_val, exog_val, "_val") if validates else []
        types = {array.dtype for recording in training for array in recording if array is not None}
        with self._fitting(None, np.result_type(*types)) as core:
            core.fit_recordings(training, validation)
            names = form.columns or [str(it) for it in form.labels or () if isinstance(it, str)]
            names = names + form.exog_columns
            core.feature_names = names if len(names) == core.n_features else []
        self._fitted_form = form
        return self

    def predict(self, y: Data, exog: Data = None) -> Any:
        """Predict each step of `y` from the true steps before it.

        The result has the shape and index of `y`, with NaN in its first `max_lag_` steps. A list
        of recordings gives a list.
        """
        core = self._core_for(None)
        predictions = [
            Form.of(series).wrap(core.one_step(*arrays), getattr(series, "index", None))
            for arrays, (series, _) in zip(
                _recordings(self._form(), y, exog), split_recordings(y, exog), strict=True
            )
        ]
        return predictions if holds_recordings(y) else predictions[0]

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
            and only their last `max_lag_` steps are read.

        Returns
        -------
        array of shape (steps,) or (steps, series)
            Held as the past is. A pandas index is continued if it is evenly spaced; if not, the
            result has the index of `exog`, or else the steps' positions.
        """
        core, form = self._core_for(None), self._form()
        steps = as_count(steps, "steps")
        future = as_steps(exog, "exog", form.exog_columns)
        values = core.closed_loop(steps, future, *_arrays(form, y_past, exog_past, "_past"))
        form = form if y_past is None else Form.of(y_past)
        result = form.wrap(values, form.next_index(len(values), exog))
        require_aligned(result, exog)
        return result

    def score(self, y: Data, exog: Data = None) -> float:
        """The R² of `predict` on the steps that it predicts, averaged over the series."""
        return self._core_for(None).score_recordings(_recordings(self._form(), y, exog))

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
