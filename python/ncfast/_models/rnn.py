"""Recurrent networks."""

from ncfast._base.declare import fitted, option
from ncfast._models.sequence import (
    AnyCore,
    ClassifierCore,
    Core,
    RegressorCore,
    SequenceClassifier,
    SequenceEstimator,
    SequenceRegressor,
)


class Recurrent(SequenceEstimator[Core]):
    hidden_size: int | str = option(kw_only=False)
    n_layers: int | str = option()
    cell: str = option()
    truncation: int | None = option()

    cell_ = fitted[AnyCore, str](lambda core: core.structure()["cell"])


class RNNClassifier(Recurrent[ClassifierCore], SequenceClassifier, kind="RNNClassifier"):
    """A recurrent network that labels sequences of any lengths, or each of their steps.

    It takes raw data, and learns by back-propagation through time or as an echo-state network.

    Parameters
    ----------
    hidden_size : int or "auto"
        Units in each layer.
    n_layers : int or "auto"
        Stacked; under "ridge", side by side.
    cell : {"auto", "lstm", "gru", "elman"}
        With PyTorch's equations, so that weights carry over: see `get_weights`. "auto" is "lstm",
        or under "ridge" a "gru" whose gates are fixed.
    truncation : int, optional
        Errors go back through at most this many steps, for "sgd" and "adam". With a target for
        each step, the weights move after each window of this length and the state carries on:
        set it to learn from a few long sequences.
    pooling : {"auto", "mean", "last", "max", "positive"} or a list of them
        With one target for each sequence: what the read-out sees of each unit's outputs.
        "positive" is the share of steps at which it is above zero.
    targets : {"auto", "sequence", "step"}
        What an entry of `y` belongs to. "auto" tells from its shape.
    clip_norm : float or None
        "sgd" and "adam" shorten a batch's mean gradient to this length.
    input_noise : float
        The spread of noise on the scaled inputs during training, for "sgd" and "adam".
    solver : {"auto", "ridge", "sgd", "adam", "rprop", "steepest", "cg", "scg", "lbfgs"}
        "ridge" keeps random hidden layers fixed, and solves for the read-out. With one target for
        each sequence "auto" chooses between that and "adam", unless the layers or an option of
        gradient descent are named.
    alpha : float or "auto"
        Weight decay in scaled units. Under "ridge", "auto" is tuned by leave-one-out.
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
    cell_, hidden_layer_sizes_, pooling_, solver_, alpha_, batch_size_, learning_rate_init_
        What was used, also where the parameter was "auto".
    n_iter_, loss_curve_, validation_loss_curve_, converged_, stop_reason_
    """


class RNNRegressor(Recurrent[RegressorCore], SequenceRegressor, kind="RNNRegressor"):
    """A recurrent network for real targets, of each sequence or of each step.

    Inputs and targets are scaled inside. The parameters and attributes are those of
    `RNNClassifier`, with `n_outputs_` for the number of targets.
    """
