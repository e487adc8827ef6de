"""Committees, boosting and mixtures of experts."""

from collections.abc import Sequence

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Answers, Record, answer, contrast, exports
from ncfast._onnx.graph import Value, concatenate
from ncfast._onnx.layers import network, scaled, unscaled, weighted_median


def _opinions(record: Record, x: Value, votes: bool = False) -> list[Value]:
    """Each member's targets, probabilities or vote, as (rows, columns) in float64."""

    def opinion(member: Answers) -> Value:
        if member.winners is not None and (votes or member.probabilities is None):
            return member.winners.lookup(np.eye(len(record["classes"])))
        (said,) = (it for it in (member.values, member.probabilities) if it is not None)
        return said.to(np.float64)

    return [opinion(answer(member, x)) for member in record["members"]]


def _blend(opinions: Sequence[Value], weights: Sequence[Value] | Array) -> Value:
    first, *others = (said * weight for said, weight in zip(opinions, weights, strict=True))
    return sum(others, start=first)


def _poll(record: Record, opinions: Sequence[Value]) -> Answers:
    weights, classes = record["member_weights"], len(record["classes"])
    sums = _blend(opinions, weights)
    shares = sums / weights.sum()
    scores = contrast((classes * shares - 1) / (classes - 1), classes)
    chances = (shares / record["temperature"]).op("Softmax") if "temperature" in record else shares
    return Answers(winners=sums.argmax(), probabilities=chances, scores=scores)


@exports("CommitteeClassifier")
def committee_classifier(record: Record, x: Value) -> Answers:
    return _poll(record, _opinions(record, x))


@exports("BoostingClassifier")
def boosting_classifier(record: Record, x: Value) -> Answers:
    return _poll(record, _opinions(record, x, votes=True))


@exports("CommitteeRegressor")
def committee_regressor(record: Record, x: Value) -> Answers:
    weights = record["member_weights"]
    return Answers(values=_blend(_opinions(record, x), weights / weights.sum()))


@exports("BoostingRegressor")
def boosting_regressor(record: Record, x: Value) -> Answers:
    said = concatenate([it.op("Unsqueeze", [-1]) for it in _opinions(record, x)])
    return Answers(values=weighted_median(said, record["member_weights"]))


@exports("MixtureOfExpertsClassifier", "MixtureOfExpertsRegressor")
def experts(record: Record, x: Value) -> Answers:
    inputs, gate_sizes = scaled(record, x), record["gate_layer_sizes"]
    gate = network(record, inputs, range(len(gate_sizes) - 1), "gate_").op("Softmax")
    shares = [gate.take([k], axis=1) for k in range(gate_sizes[-1])]
    layers = range(len(record["expert_layer_sizes"]) - 1)
    nets = [network(record, inputs, layers, f"expert_{k}_") for k in range(len(shares))]
    if "classes" not in record:
        return Answers(values=unscaled(record, _blend(nets, shares)))
    chances = _blend([net.op("Softmax") for net in nets], shares)
    return Answers(winners=chances.argmax(), probabilities=chances)
