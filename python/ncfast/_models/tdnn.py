"""Time-delay networks."""

from collections.abc import Sequence

from ncfast._base.declare import fitted, option
from ncfast._input.arrays import Array
from ncfast._models.sequence import (
    AnyCore,
    ClassifierCore,
    Core,
    RegressorCore,
    SequenceClassifier,
    SequenceEstimator,
    SequenceRegressor,
)


class TimeDelay(SequenceEstimator[Core]):
    hidden_layer_sizes: Sequence[int] | int = option(kw_only=False)
    delays: Sequence[int] | int = option()
    activation: str = option()
    pooling: str = option()

    delays_ = fitted[AnyCore, tuple[int, ...]](
        lambda core: tuple(core.structure()["delays"].tolist())
    )

    def _outward(self, name: str, matrix: Array) -> Array:
        if name == "weight_out":
            return matrix.T
        taps = self.delays_[int(name.removeprefix("weight_l"))] + 1
        return matrix.reshape(taps, -1, matrix.shape[1]).T


class TDNNClassifier(TimeDelay[ClassifierCore], SequenceClassifier, kind="TDNNClassifier"):
    """A time-delay network that labels sequences of any lengths, or each of their steps.

    Every layer sees the present step and a few earlier ones of the layer below, through weights
    that are shared over time. No answer depends on a later step.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        Units in each layer.
    delays : int or sequence of int
        How many earlier steps each layer sees; one number serves all layers. Before a sequence
        starts, inputs count as `input_mean_` and hidden units as zero.
    activation : {"relu", "tanh", "logistic", "identity"}
    pooling : {"mean", "last"}
        With one target for each sequence: whether it is read from the mean of the top layer over
        all steps, or from its last step.

    Attributes
    ----------
    delays_ : tuple of int
        The delay of each layer.

    Notes
    -----
    The other parameters and attributes are those of `RNNClassifier`, from `targets` on.
    """


class TDNNRegressor(TimeDelay[RegressorCore], SequenceRegressor, kind="TDNNRegressor"):
    """A time-delay network for real targets, of each sequence or of each step.

    Inputs and targets are scaled inside. The parameters and attributes are those of
    `TDNNClassifier`, with `n_outputs_` for the number of targets.
    """
