"""Mixtures of experts."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from sklearn.base import is_classifier

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Seed, draw_seed
from ncfast._base.gradient import GradientEstimator
from ncfast._base.supervised import (
    ProbabilisticClassifier,
    ValidatingClassifier,
    ValidatingRegressor,
)
from ncfast._base.tabular import Tabular, by_output, lazy_for_dask
from ncfast._input.arguments import as_count
from ncfast._input.arrays import Array, Data, as_numbers, as_targets
from ncfast._input.labels import LabelCoder, as_labels

AnyCore: TypeAlias = "_core._Experts"
ClassifierCore: TypeAlias = "_core.MixtureOfExpertsClassifier"
RegressorCore: TypeAlias = "_core.MixtureOfExpertsRegressor"
Core = TypeVar("Core", bound=AnyCore)


def _linear(weights: Array, core: AnyCore) -> Array:
    """(experts, features + 1), with an axis of outputs between them if there are several."""
    if weights.size == 0:
        raise AttributeError("only a linear expert or gate has coefficients and intercepts")
    count = core.n_experts()
    return weights if len(weights) == count else weights.reshape(count, -1, weights.shape[1])


class _Experts(GradientEstimator[Core], Tabular[Core]):
    n_experts: int | Sequence[int] = option(kw_only=False)
    expert_hidden_sizes: Sequence[int] | int = option()
    gate_hidden_sizes: Sequence[int] | int = option()
    activation: str = option()

    n_experts_ = fitted[AnyCore, int](lambda core: core.n_experts())
    coef_ = fitted[AnyCore, Array](lambda core: _linear(core.expert_weights(), core)[..., :-1])
    intercept_ = fitted[AnyCore, Array](lambda core: _linear(core.expert_weights(), core)[..., -1])
    gate_coef_ = fitted[AnyCore, Array](lambda core: _linear(core.gate_weights(), core)[:, :-1])
    gate_intercept_ = fitted[AnyCore, Array](lambda core: _linear(core.gate_weights(), core)[:, -1])

    @lazy_for_dask
    def gate(self, X: Data) -> Array:
        """The probability that each expert answers for each row of `X`, as (rows, experts)."""
        return self._core_for(X).gate(self._table(X))

    @lazy_for_dask
    def expert_predictions(self, X: Data) -> Array:
        """Each expert's own answer for `X` (rows, features).

        A regressor gives (rows, experts), or (rows, experts, targets) for several targets. A
        classifier gives probabilities, (rows, experts, classes).
        """
        core = self._core_for(X)
        return by_output(core.expert_predictions(self._table(X)), core.n_experts())

    def responsibilities(self, X: Data, y: Data) -> Array:
        """The probability that each expert gave each row of `X` its `y`, as (rows, experts)."""
        return self._core_for(X).responsibilities(self._table(X), self._targets(y))

    def bic(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The Bayesian information criterion on these rows; lower is better."""
        core = self._core_for(X)
        table, weights = self._weighted_table(X, sample_weight)
        return core.bic(table, self._targets(y), weights)

    def _targets(self, y: Data) -> Array:
        if not is_classifier(self):
            return as_targets(y)
        return LabelCoder.of_model(cast(ClassifierCore, self._fitted_core())).encode(
            as_labels(y, "y"), "y"
        )

    def _settings(self, dtype: str) -> dict[str, Any]:
        solvers = ("auto", "em", "sgd", "adam", "rprop", "steepest", "cg", "scg", "lbfgs")
        if not isinstance(self.solver, str) or self.solver not in solvers:
            raise ValueError(f"solver must be one of {solvers}; got {self.solver!r}")
        em = self.solver == "em"
        return super()._settings(dtype) | {"em": em, "solver": "auto" if em else self.solver}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        solver = "em" if settings["em"] else settings["solver"]
        return super()._parameters_from(settings | {"solver": solver}, own)


class MixtureOfExpertsClassifier(
    ValidatingClassifier[ClassifierCore],
    ProbabilisticClassifier[ClassifierCore],
    _Experts[ClassifierCore],
    kind="MixtureOfExpertsClassifier",
):
    """Softmax experts, and a gate that learns which of them to trust for each input.

    Parameters
    ----------
    n_experts : int or sequence of int
        Given several, such as `range(1, 6)`, the number with the lowest BIC is kept.
    expert_hidden_sizes, gate_hidden_sizes : sequence of int
        Units in each hidden layer; `()` is linear.
    activation : {"tanh", "relu", "logistic", "identity", "gaussian"}
        Of the hidden units.
    solver : {"auto", "em", "sgd", "adam", "rprop", "steepest", "cg", "scg", "lbfgs"}
        "auto" is EM if experts and gate are small and linear; else "lbfgs", or "adam" if large.
    alpha : float or "auto"
        Weight decay on the experts and the gate, in scaled units.
    n_init : int or "auto"
        Runs from different starts; "auto" makes up to 10, and fewer on large data.
    batch_size, learning_rate, learning_rate_init, momentum, early_stopping, validation_fraction
        As for `MLPClassifier`, like the other parameters of the gradient solvers.
    max_iter, tol, n_iter_no_change, max_time, warm_start, callback
        Limits and reporting, as for every iterative fit.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_, intercept_ : ndarray of shape (experts, classes, features) and (experts, classes)
        Of linear experts, in the user's units.
    gate_coef_, gate_intercept_ : ndarray of shape (experts, features) and (experts,)
        Of a linear gate, likewise.
    solver_, alpha_
        What was used, also where the parameter was "auto".
    n_iter_, loss_curve_, validation_loss_curve_, converged_, stop_reason_
        The loss is minus the mean log-likelihood in scaled units, with the penalties.
    """


class MixtureOfExpertsRegressor(
    ValidatingRegressor[RegressorCore],
    _Experts[RegressorCore],
    kind="MixtureOfExpertsRegressor",
):
    """Gaussian experts, each with its own noise, and a gate: a whole density of `y` given `X`.

    `predict` gives the mean. Where an input has several answers, use `expert_predictions` with
    `gate`, or `sample`.

    Parameters
    ----------
    noise_prior : float or "auto"
        Each expert's noise is estimated as if it had one more row with this error, in standard
        deviations of the target. That keeps an expert from collapsing onto a few rows.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (experts, features) and (experts,)
        Of linear experts, in the user's units. Several targets add an axis after the first.
    noise_ : ndarray of shape (experts,) or (experts, targets)
        Standard deviations, in the user's units.

    Notes
    -----
    The other parameters and attributes are those of `MixtureOfExpertsClassifier`.
    """

    noise_prior: float | str = option()

    noise_ = fitted[RegressorCore, Array](
        lambda core: by_output(core.noise().reshape(1, -1), core.n_experts())[0]
    )

    def log_density(self, X: Data, y: Data) -> Array:
        """The log of p(y | X) for each row, as (rows,), in the user's units."""
        return self._core_for(X).log_density(self._table(X), as_targets(y)).ravel()

    @lazy_for_dask
    def predict_quantiles(self, X: Data, q: float | Sequence[float] | Array) -> Array:
        """The quantiles of each target at the levels `q`, each above 0 and below 1.

        The shape is (rows, levels), or that of `predict` for a single number. Several targets add a
        last axis.
        """
        levels = as_numbers(q, "q").astype(np.float64)
        if levels.ndim > 1 or levels.size == 0:
            raise ValueError(f"q must be a number or a list of numbers; got shape {levels.shape}")
        flat = self._core_for(X).predict_quantiles(self._table(X), levels.ravel().tolist())
        quantiles = by_output(flat, levels.size)
        return quantiles if levels.ndim else quantiles[:, 0]

    def sample(self, X: Data, n_samples: int | None = None, *, random_state: Seed = None) -> Array:
        """Draw targets from p(y | X).

        The shape is that of `predict` or, given `n_samples`, (rows, n_samples); several targets add
        a last axis. Without a `random_state`, the estimator's own is used.
        """
        seed = draw_seed(self.random_state if random_state is None else random_state)
        count = 1 if n_samples is None else as_count(n_samples, "n_samples")
        draws = by_output(self._core_for(X).sample(self._table(X), count, seed), count)
        return draws[:, 0] if n_samples is None else draws
