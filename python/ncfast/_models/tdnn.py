"""Time-delay networks."""

from collections.abc import Sequence

from ncfast._base.declare import option
from ncfast._input.arrays import Array
from ncfast._models.sequence import (
    ClassifierCore,
    Core,
    RegressorCore,
    SequenceClassifier,
    SequenceEstimator,
    SequenceRegressor,
    by_layer,
)


class TimeDelay(SequenceEstimator[Core]):
    hidden_layer_sizes: Sequence[int] | int | str = option(kw_only=False)
    delays: Sequence[int] | int | str = option()
    dilations: Sequence[int] | int | str = option()
    activation: str = option()

    delays_ = by_layer("delays")
    dilations_ = by_layer("dilations")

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
    hidden_layer_sizes : sequence of int or "auto"
        Units in each layer. Under `solver="ridge"` the layers lie side by side, on the inputs.
    delays : int, sequence of int or "auto"
        How many earlier steps each layer sees; one number serves all layers. Before a sequence
        starts, inputs count as `input_mean_` and hidden units as zero.
    dilations : int, sequence of int or "auto"
        How far apart those steps are.
    activation : {"relu", "tanh", "logistic", "identity"}

    Attributes
    ----------
    delays_, dilations_ : tuple of int
        Those of each layer.

    Notes
    -----
    The other parameters and attributes are those of `RNNClassifier`, from `pooling` on.
    """


class TDNNRegressor(TimeDelay[RegressorCore], SequenceRegressor, kind="TDNNRegressor"):
    """A time-delay network for real targets, of each sequence or of each step.

    Inputs and targets are scaled inside. The parameters and attributes are those of
    `TDNNClassifier`, with `n_outputs_` for the number of targets.
    """
