"""Multilayer perceptrons."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from ncfast import _core
from ncfast._base.class_weight import ClassWeighted
from ncfast._base.declare import option
from ncfast._base.gradient import can_stream
from ncfast._base.sklearn import available_if
from ncfast._base.supervised import (
    ProbabilisticClassifier,
    ValidatingClassifier,
    ValidatingRegressor,
)
from ncfast._base.tabular import VALUES, Transformer, Unsupervised, lazy_for_dask, validation_table
from ncfast._input.arrays import Array, Data, as_table
from ncfast._input.levels import Rows
from ncfast._models.network import Network

ClassifierCore: TypeAlias = "_core.MLPClassifier"
RegressorCore: TypeAlias = "_core.MLPRegressor"
AutoencoderCore: TypeAlias = "_core.Autoencoder"


def _adopt(cls: Any, source: Any, targets: Array) -> Any:
    """A brief fit on zeros gives the network its shape; the weights then replace its own."""
    shared = cls._parameters_shared_with(source) | {"standardize": False, "encoding": "linear"}
    brief = {"solver": "adam", "max_iter": 1, "early_stopping": False, "verbose": False}
    network = cls(**shared | brief | {"random_state": 0})
    network.fit(np.zeros((len(targets), source.n_features_in_), source.coefs_[0].dtype), targets)
    return network.set_weights(source.coefs_, source.intercepts_).set_params(**shared)


class MLPClassifier(
    ClassWeighted[ClassifierCore],
    ValidatingClassifier[ClassifierCore],
    ProbabilisticClassifier[ClassifierCore],
    Network[ClassifierCore],
    kind="MLPClassifier",
):
    """A multilayer perceptron for binary, multi-class or multi-label targets.

    It takes raw data, with words and missing cells, and chooses its size, solver and
    regularisation by trials on held-out rows. The parameters of scikit-learn's `MLPClassifier`
    all work. Multi-label targets are zeros and ones, (rows, labels).

    Parameters
    ----------
    hidden_layer_sizes : sequence of int or "auto"
        Units in each hidden layer; `()` gives a single-layer network.
    activation : {"auto", "relu", "tanh", "logistic", "identity", "gaussian"}
        Or a list of these, with one for each hidden layer.
    solver : {"auto", "sgd", "adam", "rprop", "steepest", "cg", "scg", "lbfgs", "lm"}
    alpha : float, "auto" or "evidence"
        Weight decay in scaled units. "evidence" estimates it by MacKay's method.
    output_activation : {"auto", "softmax", "logistic", "tanh", "identity"}
    loss : {"auto", "log_loss", "squared_error", "huber"}
    target_offset : float
        Trains towards `target_offset` and `1 - target_offset`, away from the units' flat ends.
    class_weight : dict, "balanced" or None
        A factor on the weight of each class's rows.
    dropout, input_noise : float or "auto"
        The share of hidden units silenced for each row, and the spread of noise on scaled inputs.
    temperature : float or "auto"
        Divides the last layer after a fresh fit, to calibrate the probabilities.
    init_range : float or "auto"
        Weights start uniform in plus or minus this.
    layer_learning_rates : sequence of float, optional
        A factor on the learning rate of each layer of weights.
    batch_size, shuffle, learning_rate, learning_rate_init, power_t
        For "sgd" and "adam", as in scikit-learn; `learning_rate` may also be "cosine".
    momentum, nesterovs_momentum, beta_1, beta_2, epsilon
        The first two for "sgd" and the others for "adam", as in scikit-learn.
    max_fun : int, optional
        The most evaluations of the loss by a full-batch solver.
    early_stopping : bool or "auto"
        Stop on the loss of held-out rows, and go back to the best weights. "auto" does so when
        `fit` is given `X_val`.
    validation_fraction : float
        The share of rows to hold out when there is no `X_val`.
    max_iter, tol, n_iter_no_change, max_time, n_init, warm_start, callback
        Limits, restarts and reporting, as for every iterative fit.
    encoding, n_bins, categorical_features
        How columns are read, as for every model of tables.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator.

    Attributes
    ----------
    categories_, encoded_names_
        The levels of each column of `X`, and the names of the inputs, which `encode` gives.
    classes_ : ndarray of shape (classes,)
    coefs_, intercepts_ : list of ndarray
        Weights (inputs, units) and biases (units,) in the user's units.
    hidden_layer_sizes_, activation_, solver_, alpha_, batch_size_, dropout_, input_noise_
        What was used, also where the parameter was "auto".
    settled_params_, validation_loss_, feature_importances_
        What the trials chose, and what they showed on held-out rows.
    effective_parameters_ : float or None
        How many weights the data determine, when the evidence was used.
    validation_scores_ : list of float or None
        The accuracy, or a regressor's R², of the validation rows after each pass.
    best_validation_score_ : float or None
        That of the pass with the lowest validation loss, which early stopping goes back to.
    n_iter_, loss_curve_, validation_loss_curve_, converged_, stop_reason_
    """

    temperature: float | str = option()

    _takes_multilabel: ClassVar[bool] = True

    @available_if(can_stream)
    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Make one pass over these rows. The first call must list all the `classes` to come."""
        return self._partial_fit(X, y, classes, sample_weight)

    @classmethod
    def _adopt(cls, source: Any) -> Any:
        multilabel = source.out_activation_ == "logistic" and source.n_outputs_ > 1
        return _adopt(cls, source, np.eye(source.n_outputs_) if multilabel else source.classes_)


class MLPRegressor(ValidatingRegressor[RegressorCore], Network[RegressorCore], kind="MLPRegressor"):
    """A multilayer perceptron for one or several real targets.

    Inputs and targets are scaled inside. The default is trained by Adam, unless trials show that a
    small tanh network by Levenberg-Marquardt is far more precise.

    Parameters
    ----------
    loss : {"auto", "squared_error", "huber", "poisson", "quantile", "log_loss"}
    quantile : float
        The one that `loss="quantile"` estimates.
    huber_delta : float
        Where Huber's loss turns linear, in standard deviations of the target.
    output_activation : {"auto", "identity", "logistic", "tanh", "exp"}
        The targets' range is mapped onto that of logistic or tanh units, less `target_offset`.

    Notes
    -----
    The other parameters and the attributes are those of `MLPClassifier`.
    """

    quantile: float = option()

    @available_if(can_stream)
    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Make one pass over these rows, going on from earlier calls."""
        return self._partial_fit(X, y, sample_weight)

    @classmethod
    def _adopt(cls, source: Any) -> Any:
        return _adopt(cls, source, np.ones((2, source.n_outputs_), source.coefs_[0].dtype))


class Autoencoder(
    Transformer[AutoencoderCore],
    Network[AutoencoderCore],
    Unsupervised[AutoencoderCore],
    kind="Autoencoder",
):
    """A network that learns to reproduce its input through a narrow linear layer.

    Parameters
    ----------
    n_components : int
        The size of the code.
    hidden_layer_sizes : sequence of int or "auto"
        The encoder's hidden layers, which the decoder mirrors. With `()` the code spans the
        principal components.

    Notes
    -----
    The other parameters and the attributes are those of `MLPRegressor`. `input_noise` makes it a
    denoising autoencoder.
    """

    n_components: int = option(kw_only=False)
    hidden_layer_sizes: Sequence[int] | int | str = option()
    activation: str | Sequence[str] = option()

    def fit(
        self, X: Data, y: None = None, sample_weight: Data = None, *, X_val: Data = None
    ) -> Self:
        """Learn a code for `X` (rows, features). `X_val` is a validation set for early stopping."""
        if X_val is None:
            return self._fit_inputs(X, sample_weight)
        rows = Rows.of(X, sample_weight)
        with self._fitting_table(X, rows.dtype, rows) as (core, levels):
            held_out = validation_table(X, X_val, levels)
            core.fit_with_validation(levels.encode(rows.cells), rows.weights, held_out)
        return self

    @available_if(can_stream)
    def partial_fit(self, X: Data, y: None = None, sample_weight: Data = None) -> Self:
        """Make one pass over these rows, going on from earlier calls."""
        return self._fit_inputs(X, sample_weight, partial=True)

    @lazy_for_dask
    def inverse_transform(self, X: Data) -> Array:
        """Decode `X` (rows, n_components) to (rows, features) in raw units."""
        return self._levels.decode(self._fitted_core().inverse_transform(as_table(X)))

    @lazy_for_dask
    def reconstruct(self, X: Data) -> Array:
        """Encode and decode `X` (rows, features)."""
        return self._levels.decode(self._respond(VALUES, X).reshape(-1, self.n_features_in_))

    @lazy_for_dask
    def score_samples(self, X: Data) -> Array:
        """Minus the mean squared error of each row's reconstruction, in scaled units, (rows,)."""
        return self._core_for(X).score_samples(self._table(X)).ravel()

    def score(self, X: Data, y: None = None, sample_weight: Data = None) -> float:
        """The share of each feature's variance that `reconstruct` keeps, averaged over them."""
        return self._core_for(X).score(*self._weighted_table(X, sample_weight))
