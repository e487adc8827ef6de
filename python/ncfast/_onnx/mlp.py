"""Multilayer perceptrons."""

from ncfast._onnx.answers import Answers, Record, best_class, exports
from ncfast._onnx.encoder import Encoder
from ncfast._onnx.graph import Value, concatenate
from ncfast._onnx.layers import ACTIVATIONS, network, scaled, unscaled


def _net_inputs(record: Record, x: Value, first_layer: int = 0) -> Value:
    return network(record, x, range(first_layer, len(record["layer_sizes"]) - 1))


def _outputs(record: Record, net: Value) -> Value:
    return unscaled(record, ACTIVATIONS[record["output_activation"]](net))


@exports("MLPRegressor")
def regressor(record: Record, x: Value) -> Answers:
    return Answers(values=_outputs(record, _net_inputs(record, scaled(record, x))))


@exports("MLPClassifier")
def classifier(record: Record, x: Value) -> Answers:
    net, units = _net_inputs(record, scaled(record, x)), record["layer_sizes"][-1]
    # Units other than softmax only approximate probabilities.
    chances = _outputs(record, net).op("Clip", 1e-30, 1.0)
    if units == 1:
        chances = concatenate([1 - chances, chances])
    elif not record["multilabel"]:
        chances = chances / chances.reduce("Sum")
    scores = net - 0.5 if record["output_activation"] == "identity" else net
    return Answers(winners=best_class(scores, units), probabilities=chances)


@exports("Autoencoder")
def autoencoder(record: Record, x: Value) -> Answers:
    level = record["code_level"]
    code = network(record, scaled(record, x), range(level))
    outputs = ACTIVATIONS[record["output_activation"]](_net_inputs(record, code, level))
    rebuilt, scale = unscaled(record, outputs), record["input_scale"]
    # Raw values far from zero would lose the digits of the errors.
    shift = (record["target_mean"] - record["input_mean"]) / scale
    errors = scaled(record, x) - (outputs * (record["target_scale"] / scale) + shift)
    return Answers(
        transform=code,
        values=Encoder.of(record).decode(rebuilt),
        ordinariness=errors.reduce("SumSquare", keep=False) * (-1 / len(record["input_mean"])),
    )
