"""Committees, which average their members."""

from typing import TypeAlias, TypeVar

from ncfast import _core
from ncfast._base.declare import option
from ncfast._base.supervised import (
    ProbabilisticClassifier,
    ValidatingClassifier,
    ValidatingRegressor,
)
from ncfast._models.ensemble import Ensemble

AnyCore: TypeAlias = "_core._Ensemble"
ClassifierCore: TypeAlias = "_core.CommitteeClassifier"
RegressorCore: TypeAlias = "_core.CommitteeRegressor"
Core = TypeVar("Core", bound=AnyCore)


class _Committee(Ensemble[Core]):
    bootstrap: bool = option()
    weights: str = option()
    validation_fraction: float = option()


class CommitteeClassifier(
    ValidatingClassifier[ClassifierCore],
    ProbabilisticClassifier[ClassifierCore],
    _Committee[ClassifierCore],
    kind="CommitteeClassifier",
):
    """Averages the probabilities of several classifiers, which train in parallel on shared data.

    Parameters
    ----------
    estimator : ncfast classifier, list of them, or None
        What the members are copies of; a list is gone through in turn. None means
        `MLPClassifier()`. Each copy gets its own seed, and the committee's `dtype` and threads.
        A member without probabilities, such as a perceptron, casts a vote.
    n_estimators : int or "auto"
        "auto" is 10 copies of one model, or one copy of each of several.
    bootstrap : bool
        Train each member on rows drawn with replacement, class by class.
    weights : {"equal", "optimal"}
        Optimal weights are not negative, sum to 1, and have the least squared error on held-out
        rows. Those are `X_val` if `fit` is given it; members that stop early use it too.
    validation_fraction : float
        The share of rows that optimal weights keep from the members, if there is no `X_val`.
    max_time, callback
        As for an iterative fit, with one member as a pass.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator. `standardize=False` also turns it off in the members.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    estimators_ : list of fitted estimators
    estimator_weights_ : ndarray of shape (members,)
    estimator_errors_ : ndarray of shape (members,)
        Each member's error rate on all the rows given to `fit`.
    n_iter_, converged_, stop_reason_
    """


class CommitteeRegressor(
    ValidatingRegressor[RegressorCore],
    _Committee[RegressorCore],
    kind="CommitteeRegressor",
):
    """Averages the predictions of several regressors, which train in parallel on shared data.

    The parameters and attributes are those of `CommitteeClassifier`. The default member is
    `MLPRegressor()`, and `estimator_errors_` are mean squared errors of standardised targets.
    """
