"""AdaBoost, with any ncfast model as its member."""

from collections.abc import Iterator
from typing import TypeAlias, TypeVar

import numpy as np
from scipy.special import softmax

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.scores import accuracy, determination
from ncfast._base.supervised import ProbabilisticClassifier, Regressor
from ncfast._base.tabular import SCORES, WINNERS
from ncfast._input.arguments import as_threads
from ncfast._input.arrays import Array, Data
from ncfast._models.ensemble import Ensemble

AnyCore: TypeAlias = "_core._Ensemble"
ClassifierCore: TypeAlias = "_core.BoostingClassifier"
RegressorCore: TypeAlias = "_core.BoostingRegressor"
Core = TypeVar("Core", bound=AnyCore)


class _Boosting(Ensemble[Core]):
    learning_rate: float = option()
    resample: bool = option()

    loss_curve_ = fitted[AnyCore, list[float]](lambda core: core.loss_curve())


class BoostingClassifier(
    ProbabilisticClassifier[ClassifierCore],
    _Boosting[ClassifierCore],
    kind="BoostingClassifier",
):
    """Multi-class AdaBoost (SAMME): each member attends to the rows that earlier ones got wrong.

    `predict_proba` gives each class's share of the weighted vote.

    Parameters
    ----------
    estimator : ncfast classifier or None
        What the members are copies of. None means a briefly trained MLP of 32 hidden units. Each
        copy gets its own seed, and the ensemble's `dtype` and threads.
    n_estimators : int
        The most members.
    learning_rate : float
        A factor on each member's weight, and so on how fast the rows' weights move.
    resample : bool
        Give an MLP that trains on minibatches each row as often as its weight says, in place of
        the weights, which it learns from far less well. Other members always get the weights.
    max_time, callback
        As for an iterative fit, with one member as a pass.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator. `standardize=False` also turns it off in the members.
    temperature : float or "auto"
        Probabilities are the softmax of the shares of the vote over this. "auto" fits it to
        held-out rows; in a fit that makes no trials, they are the shares themselves.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    estimators_ : list of fitted estimators
    estimator_weights_, estimator_errors_ : ndarray of shape (members,)
        Each member's weight, and its error under the weights that it was trained with.
    loss_curve_ : list of float
        The exponential loss after each round, which starts from 1.
    stop_reason_ : str
        "n_estimators"; "perfect_fit" after a member with no error; "chance" at one no better than
        guessing; "learning_rate" at one that would raise the loss; "max_time" or "callback".
    n_iter_, converged_
    """

    temperature: float | str = option()

    def decision_function(self, X: Data) -> Array:
        """The vote for each class, (rows, classes); for two, (rows,) in favour of the second."""
        return self._respond(SCORES, X)

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """Yield the labels (rows,) that the first 1, 2, ... members give `X` (rows, features)."""
        return map(self.classes_.take, self._core_for(X).staged_winners(self._table(X)))

    def staged_predict_proba(self, X: Data) -> Iterator[Array]:
        """Yield what `predict_proba` would give for `X` with the first 1, 2, ... members."""
        temperature = self._fitted_core().temperature()
        for shares in self._staged_shares(X):
            yield shares if temperature is None else softmax(shares / temperature, axis=1)

    def _staged_shares(self, X: Data) -> Iterator[Array]:
        core, table = self._core_for(X), self._table(X)
        rows = np.arange(table.shape[0])
        votes, total = np.zeros((len(rows), len(self.classes_))), 0.0
        for index, weight in enumerate(self.estimator_weights_):
            member = core.member(index)
            member.set_threads(as_threads(self.n_threads))
            votes[rows, member.respond(WINNERS, table)] += weight
            total += weight
            yield (votes / total).astype(core.dtype, copy=False)

    def staged_decision_function(self, X: Data) -> Iterator[Array]:
        """Yield what `decision_function` would give for `X` with the first 1, 2, ... members."""
        for shares in self._staged_shares(X):
            classes = shares.shape[1]
            scores = (classes * shares - 1) / (classes - 1)
            yield scores[:, 1] - scores[:, 0] if classes == 2 else scores

    def staged_score(self, X: Data, y: Data, sample_weight: Data = None) -> Iterator[float]:
        """Yield the accuracy of each stage of `staged_predict`."""
        for labels in self.staged_predict(X):
            yield accuracy(y, labels, sample_weight)


class BoostingRegressor(
    Regressor[RegressorCore],
    _Boosting[RegressorCore],
    kind="BoostingRegressor",
):
    """AdaBoost.R2: members attend to the largest errors, and predict by their weighted median.

    Parameters
    ----------
    loss : {"linear", "square", "exponential"}
        A row's loss is r, r squared or 1 - exp(-r), for the ratio r of its error to the largest.

    Notes
    -----
    The other parameters and the attributes are those of `BoostingClassifier`.
    """

    loss: str = option()

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """Yield what `predict` would give for `X` with the first 1, 2, ... members."""
        core, table = self._core_for(X), self._table(X)
        stages = core.staged_predict(table).reshape(
            len(self.estimator_weights_), table.shape[0], -1
        )
        return (stage[:, 0] if stage.shape[1] == 1 else stage for stage in stages)

    def staged_score(self, X: Data, y: Data, sample_weight: Data = None) -> Iterator[float]:
        """Yield the coefficient of determination of each stage of `staged_predict`."""
        for predicted in self.staged_predict(X):
            yield determination(y, predicted, sample_weight)
