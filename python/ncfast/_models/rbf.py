"""Radial basis function networks."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Iterative
from ncfast._base.gradient import GradientEstimator
from ncfast._base.supervised import ProbabilisticClassifier, Regressor
from ncfast._base.tabular import SCORES, TRANSFORM, Transformer, lazy_for_dask
from ncfast._input.arrays import Array, Data

AnyCore: TypeAlias = "_core._RBFNetwork"
RegressorCore: TypeAlias = "_core.RBFRegressor"
ClassifierCore: TypeAlias = "_core.RBFClassifier"
Core = TypeVar("Core", bound=AnyCore)


def _coefficients(core: AnyCore) -> tuple[Array, Array, Array]:
    """The units' weights, the bias and the other monomials' weights, with outputs first."""
    coef, units = core.coef().T, core.output_size(TRANSFORM)
    if len(coef) == 1 and core.kind == "RBFRegressor":
        coef = coef[0]
    return coef[..., :units], coef[..., units][()], coef[..., units + 1 :]


class RBFNetwork(Iterative[Core], Transformer[Core]):
    n_centers: int | str = option(kw_only=False)
    centers: str | Data = option()
    width: float | Sequence[float] | Array | str = option()
    width_mode: str = option()
    alpha: float | str = option()
    penalty: str = option()
    kernel: str = option()
    degree: int | str = option()
    error_goal: float | None = option()
    fine_tune: bool = option()
    ignore_wild_targets: bool | str = option()
    solver: str = option()
    batch_size: int | str = option()
    learning_rate_init: float | str = option()
    early_stopping: bool | str = option()
    validation_fraction: float = option()

    centers_ = fitted[AnyCore, Array](lambda core: core.centers())
    n_centers_ = fitted[AnyCore, int](lambda core: core.output_size(TRANSFORM))
    widths_ = fitted[AnyCore, Array](lambda core: core.widths())
    coef_ = fitted[AnyCore, Array](lambda core: _coefficients(core)[0])
    intercept_ = fitted[AnyCore, Array](lambda core: _coefficients(core)[1])
    tail_coef_ = fitted[AnyCore, Array](lambda core: _coefficients(core)[2])
    tail_powers_ = fitted[AnyCore, Array](lambda core: core.tail_powers()[1:])
    alpha_ = fitted[AnyCore, float](lambda core: core.choices()["alpha"])
    width_mode_ = fitted[AnyCore, str](lambda core: core.choices()["width_mode"])
    kernel_ = fitted[AnyCore, str](lambda core: core.choices()["kernel"])
    penalty_ = fitted[AnyCore, str](lambda core: core.choices()["penalty"])
    degree_ = fitted[AnyCore, int](lambda core: core.choices()["degree"])
    cv_error_ = fitted[AnyCore, float | None](lambda core: core.choices().get("cv_error"))
    validation_loss_curve_ = GradientEstimator.validation_loss_curve_

    def transform(self, X: Data) -> Array:
        """The response of each unit to each row of `X` (rows, features), as (rows, centres)."""
        return super().transform(X)

    @lazy_for_dask
    def jacobian(self, X: Data) -> Array:
        """The derivative of each output by each raw input, as (rows, outputs, features).

        A classifier's outputs are probabilities; for two classes, that of the second.
        """
        flat: Array = self._core_for(X).jacobian(self._table(X))
        return flat.reshape(len(flat), flat.shape[1] // self.n_features_in_, self.n_features_in_)

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        parameters = super()._parameters_from(settings, own)
        width = parameters["width"]
        return parameters | {"width": width[0] if len(width) == 1 else width}


class RBFRegressor(Regressor[RegressorCore], RBFNetwork[RegressorCore], kind="RBFRegressor"):
    """A radial basis function network for one or several real targets.

    With no arguments it chooses its centres, widths and ridge by cross-validation, and a trial on
    held-out rows gives it `predict_interval`.
    `centers="all", alpha=0` interpolates exactly; repeated points then get their mean target.

    Parameters
    ----------
    n_centers : int or "auto"
        Lowered to the number of distinct rows. For "ols", the most that are selected.
    centers : {"auto", "kmeans", "random", "ols", "em", "all"} or array of shape (centres, features)
        "ols" selects rows by orthogonal least squares, "em" takes the means of a spherical
        mixture, and "all" every distinct row. An array is in raw units. "auto" is "kmeans".
        Under "kmeans" and "em" no centre is a training row.
    width : float, array of shape (features,) or (centres,), or "auto"
        In scaled units, that is, in multiples of `input_scale_`.
    width_mode : {"auto", "shared", "per_center", "per_input"}
        "auto" follows the shape of `width`. Without one, each feature gets its own width if that
        cross-validates clearly better; under "em", each centre does.
    alpha : float or "auto"
        The penalty's factor, against the summed squared error in scaled units.
    penalty : {"auto", "kernel", "weights"}
        The norm of the function, w'Kw, or of the weights, w'w. "auto" is the first where it exists.
    kernel : {"auto", "gaussian", "multiquadric", "inverse_multiquadric", "thin_plate"}
        At r widths from a centre: exp(-r²/2), sqrt(1 + r²), 1/sqrt(1 + r²) or r² log r.
        "auto" is "gaussian", or "multiquadric" where that interpolates exactly with smaller swings.
    degree : int or "auto"
        Of an added polynomial: -1 for none, 0 for a bias. "auto" is 1 for thin plates, else 0.
    error_goal : float, optional
        For "ols": stop once the mean squared error is below this share of the targets' variance.
    fine_tune : bool
        Go on to train centres, widths and weights together by their gradient.
    ignore_wild_targets : bool or "auto"
        Leave out up to three rows whose targets lie several times as far out as all the others.
        "auto" does, unless `alpha` is given.
    solver, batch_size, learning_rate_init, early_stopping, validation_fraction
        For `fine_tune`, as for `MLPRegressor`. The automatic solver is "lbfgs".
    max_iter, tol, n_iter_no_change, max_time, warm_start, callback
        For `fine_tune`, as for every iterative fit.
    n_init : int or "auto"
        Restarts of k-means or EM.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator. Arithmetic is always in float64; `dtype` is that of the results.

    Attributes
    ----------
    centers_ : ndarray of shape (centres, features)
        In raw units.
    widths_ : ndarray of shape (centres, features)
        The width of each unit along each input, in scaled units.
    coef_ : ndarray of shape (centres,) or (targets, centres)
    intercept_ : float or ndarray of shape (targets,)
        Up to degree 0, `predict(X)` is `transform(X) @ coef_.T + intercept_`.
    tail_coef_ : ndarray of shape (monomials,) or (targets, monomials)
    tail_powers_ : ndarray of shape (monomials, features)
        The polynomial's other terms, as powers of the scaled inputs.
    n_centers_, width_mode_, alpha_, penalty_, kernel_, degree_
        What was used. `alpha_` exceeds a given `alpha` that left the system singular.
    cv_error_ : float or None
        The cross-validated mean squared error in scaled units, if anything was chosen by it.
    validation_loss_, feature_importances_, settled_params_
        As for `MLPRegressor`.
    n_iter_, loss_curve_, validation_loss_curve_, converged_, stop_reason_
    """


class RBFClassifier(
    ProbabilisticClassifier[ClassifierCore],
    RBFNetwork[ClassifierCore],
    kind="RBFClassifier",
):
    """A radial basis function network for class labels, with calibrated probabilities.

    The outputs are fitted to class indicators by least squares, and then scaled and shifted into
    the logits that suit held-out predictions best. `fine_tune` follows the log loss.

    Parameters
    ----------
    n_centers, centers, width, width_mode, alpha, penalty, kernel, degree, error_goal, fine_tune
        As for `RBFRegressor`, like all other parameters.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_ : ndarray of shape (outputs, centres)
    intercept_ : ndarray of shape (outputs,)
        There is one output for two classes, and else one for each. Up to degree 0, the logits are
        `transform(X) @ coef_.T + intercept_`.
    centers_, widths_, tail_coef_, tail_powers_, n_centers_, width_mode_, alpha_, cv_error_
        As for `RBFRegressor`.
    """

    def decision_function(self, X: Data) -> Array:
        """The logits of `X` (rows, features): (rows, classes), or (rows,) for two classes."""
        return self._respond(SCORES, X)
