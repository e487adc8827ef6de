"""Single layers that learn one row at a time."""

from typing import Any, Self, TypeAlias

import numpy as np

from ncfast import _core
from ncfast._base.class_weight import ClassWeighted
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Iterative
from ncfast._base.sklearn import available_if
from ncfast._base.supervised import Regressor
from ncfast._base.tabular import SCORES, WINNERS, Transformer, Unsupervised, lazy_for_dask
from ncfast._input.arrays import Array, Data, as_table

PerceptronCore: TypeAlias = "_core.Perceptron"
RegressorCore: TypeAlias = "_core.SingleLayerRegressor"
HebbianCore: TypeAlias = "_core.HebbianNetwork"


class Perceptron(ClassWeighted[PerceptronCore], Iterative[PerceptronCore], kind="Perceptron"):
    """Rosenblatt's perceptron: threshold units that move only when they are wrong.

    On linearly separable classes it ends with no training error, and `converged_` is True.

    Parameters
    ----------
    multiclass : {"argmax", "ovr", "ovo"}
        A unit for each class, corrected only when the wrong one is highest; each class against
        the rest; or a unit for each pair of classes, which vote.
    keep : {"best", "last", "average"}
        The weights to predict with. "best" picks, of the last and the averaged weights after each
        pass, those with the least training error; under `partial_fit` it means "average".
    eta0 : float
        The learning rate. Without a penalty it only scales the weights.
    penalty : {None, "l2", "l1", "elasticnet"}
        Shrinks the weights after each row, by `alpha` in scaled units, with `l1_ratio` of it "l1".
    early_stopping : bool
        Stop when the error on a held-out `validation_fraction` of the rows stops falling.
    class_weight : dict, "balanced" or None
        A factor on the weight of each class's rows.
    fit_intercept, shuffle : bool
    n_jobs : int, optional
        Accepted for scikit-learn's sake, and without effect; see `n_threads`.
    max_iter, tol, n_iter_no_change, max_time, n_init, warm_start, callback
        As for every iterative fit. By default the fit ends when the classes are separated, or
        are proved to have no margin worth looking for.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_, intercept_ : ndarray of shape (units, features) and (units,)
        In the user's units. Two classes have one unit. Under "ovo" the units are the pairs (0, 1),
        (0, 2), ... (1, 2), ..., positive for the second of the pair.
    loss_curve_ : list of float
        The share of rows that needed a correction in each pass.
    converged_ : bool
        Whether the last pass needed no correction.
    n_iter_, t_, stop_reason_
    """

    multiclass: str = option()
    keep: str = option()
    eta0: float = option()
    penalty: str | None = option()
    alpha: float = option()
    l1_ratio: float = option()
    fit_intercept: bool = option()
    shuffle: bool = option()
    early_stopping: bool = option()
    validation_fraction: float = option()
    n_jobs: int | None = option(default=None)

    coef_ = fitted[PerceptronCore, Array](lambda core: core.weights().coef)
    intercept_ = fitted[PerceptronCore, Array](lambda core: core.weights().intercept.ravel())
    t_ = fitted[PerceptronCore, float](lambda core: core.samples_seen() + 1)

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Make one pass over these rows. The first call must list all the `classes` to come."""
        return self._partial_fit(X, y, classes, sample_weight)

    def decision_function(self, X: Data) -> Array:
        """A score for each class, (rows, classes); for two classes (rows,), that of the second.

        Under "ovo" a score is the class's votes, plus less than a third to break ties.
        """
        return self._respond(SCORES, X)


def _per_target(values: Array) -> Any:
    return values[0] if len(values) == 1 else values


class SingleLayerRegressor(
    Regressor[RegressorCore],
    Iterative[RegressorCore],
    kind="SingleLayerRegressor",
):
    """One unit for each target, trained by one of the classical supervised rules.

    Parameters
    ----------
    rule : {"widrow_hoff", "delta", "correlation", "outstar"}
        For input x, output y and target t, a weight w changes by the rate times: `(t - y) x`;
        `(t - y) f'(net) x`; `t x`; or `(t - w) x`, which needs inputs that are not negative.
    activation : {"logistic", "tanh"}
        The delta rule's f. With `standardize`, the targets' range is mapped onto its range.
    learning_rate : float or "auto"
        A number is a constant rate in scaled units. "auto" follows the data and falls with time;
        for "correlation" one pass then recalls orthogonal patterns of one length exactly.
    fit_intercept, standardize : bool or "auto"
        "auto" is on for "widrow_hoff" and "delta", and off for the other two.
    shuffle : bool
    max_iter, tol, n_iter_no_change, max_time, n_init, warm_start, callback
        As for every iterative fit.
    random_state, n_threads, dtype, verbose
        As for every estimator.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (targets, features) and (targets,)
        Without the first axis for one target. `X @ coef_.T + intercept_` is the prediction or,
        under the delta rule, the net input: it predicts `target_mean_ + target_scale_ * f(net)`.
    target_mean_, target_scale_ : ndarray of shape (targets,)
    learning_rate_ : float
        The rate given, or the one from which the automatic rate falls.
    n_iter_, loss_curve_, converged_, stop_reason_
    """

    rule: str = option(kw_only=False)
    activation: str = option()
    learning_rate: float | str = option()
    fit_intercept: bool | str = option()
    shuffle: bool = option()
    standardize: bool | str = option()  # type: ignore[assignment]

    coef_ = fitted[RegressorCore, Array](lambda core: _per_target(core.weights().coef))
    intercept_ = fitted[RegressorCore, Any](
        lambda core: _per_target(core.weights().intercept.ravel())
    )
    target_mean_ = fitted[RegressorCore, Array](lambda core: np.array(core.target_mean()))
    target_scale_ = fitted[RegressorCore, Array](lambda core: np.array(core.target_scale()))
    learning_rate_ = fitted[RegressorCore, float](lambda core: core.learning_rate())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.rule == "outstar" and self.learning_rate == "auto"
        tags.regressor_tags.poor_score = self.rule in ("correlation", "outstar")
        return tags

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Make one pass over these rows, going on from earlier calls."""
        return self._partial_fit(X, y, sample_weight)


class HebbianNetwork(
    Transformer[HebbianCore],
    Unsupervised[HebbianCore],
    Iterative[HebbianCore],
    kind="HebbianNetwork",
):
    """Linear units that learn without targets, by Hebb's rule or by competition.

    Parameters
    ----------
    n_components : int or "auto"
        The number of units; "auto" is 2, or the rows of `init`.
    rule : {"sanger", "oja", "hebb", "wta"}
        Sanger's units find the principal components in order, and Oja's span the same subspace.
        Under Hebb's rule, normalised after each step, every unit finds the first component. Under
        winner-take-all the unit with the highest output moves towards the row.
    learning_rate : float or "auto"
        A number is a constant rate. "auto" follows the spread of the data and falls with time.
    center : bool
        Subtract the mean row first, without which the components are not the principal ones.
    init : array of shape (n_components, features), optional
        Starting weights. By default random orthonormal ones or, for "wta", random rows.
    shuffle : bool
    max_iter, tol, n_iter_no_change, max_time, n_init, warm_start, callback
        As for every iterative fit.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator, but `standardize` is off by default.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, features)
        `transform(X)` is `(X - input_mean_) / input_scale_ @ components_.T`.
    loss_curve_ : list of float
        The share of the rows' squared length that the units left unexplained in each pass.
    n_components_, learning_rate_, n_iter_, converged_, stop_reason_
    """

    n_components: int | str = option(kw_only=False)
    rule: str = option()
    learning_rate: float | str = option()
    center: bool = option()
    init: Data = option()
    shuffle: bool = option()

    components_ = fitted[HebbianCore, Array](lambda core: core.components())
    n_components_ = fitted[HebbianCore, int](lambda core: len(core.components()))
    learning_rate_ = fitted[HebbianCore, float](lambda core: core.learning_rate())

    def fit(self, X: Data, y: None = None, sample_weight: Data = None) -> Self:
        """Learn from `X` (rows, features), in raw units."""
        return self._fit_inputs(X, sample_weight)

    def partial_fit(self, X: Data, y: None = None, sample_weight: Data = None) -> Self:
        """Make one pass over these rows, going on from earlier calls."""
        return self._fit_inputs(X, sample_weight, partial=True)

    @available_if(lambda self: self.rule == "wta")
    def predict(self, X: Data) -> Array:
        """The number of the winning unit for each row of `X` (rows, features)."""
        return self._respond(WINNERS, X)

    @lazy_for_dask
    def inverse_transform(self, X: Data) -> Array:
        """From outputs `X` (rows, n_components) back to (rows, features) in raw units."""
        return self._fitted_core().inverse_transform(as_table(X))
