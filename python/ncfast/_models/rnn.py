"""Recurrent networks."""

from ncfast._base.declare import option
from ncfast._models.sequence import (
    ClassifierCore,
    Core,
    RegressorCore,
    SequenceClassifier,
    SequenceEstimator,
    SequenceRegressor,
)


class Recurrent(SequenceEstimator[Core]):
    hidden_size: int = option(kw_only=False)
    n_layers: int = option()
    cell: str = option()
    truncation: int | None = option()


class RNNClassifier(Recurrent[ClassifierCore], SequenceClassifier, kind="RNNClassifier"):
    """A recurrent network that labels sequences of any lengths, or each of their steps.

    It takes raw data, and learns by back-propagation through time.

    Parameters
    ----------
    hidden_size : int
        Units in each layer.
    n_layers : int
    cell : {"lstm", "gru", "elman"}
        With PyTorch's equations, so that weights carry over: see `get_weights`.
    truncation : int, optional
        Errors go back through at most this many steps, for "sgd" and "adam". With a target for
        each step, the weights move after each window of this length and the state carries on:
        set it to learn from a few long sequences.
    targets : {"auto", "sequence", "step"}
        What an entry of `y` belongs to. "auto" tells from its shape.
    clip_norm : float or None
        "sgd" and "adam" shorten a batch's mean gradient to this length.
    input_noise : float
        The spread of noise on the scaled inputs during training, for "sgd" and "adam".
    solver : {"auto", "sgd", "adam", "rprop", "steepest", "cg", "scg", "lbfgs"}
    alpha : float or "auto"
        Weight decay in scaled units.
    batch_size, learning_rate, learning_rate_init, momentum, beta_1, beta_2, epsilon
        As for `MLPClassifier`. A batch counts sequences.
    early_stopping : bool or "auto"
        Stop on the loss of held-out sequences, or of the end of a lone sequence, and go back to
        the best weights. "auto" does so when `fit` is given `X_val`.
    max_iter, tol, n_iter_no_change, max_time, n_init, warm_start, callback
        Limits, restarts and reporting, as for every iterative fit.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    targets_ : {"sequence", "step"}
    solver_, alpha_, batch_size_, learning_rate_init_
        What was used, also where the parameter was "auto".
    n_iter_, loss_curve_, validation_loss_curve_, converged_, stop_reason_
    """


class RNNRegressor(Recurrent[RegressorCore], SequenceRegressor, kind="RNNRegressor"):
    """A recurrent network for real targets, of each sequence or of each step.

    Inputs and targets are scaled inside. The parameters and attributes are those of
    `RNNClassifier`, with `n_outputs_` for the number of targets.
    """
