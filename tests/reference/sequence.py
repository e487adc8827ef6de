"""Textbook forward passes of the recurrent and time-delay networks, one step at a time."""

import numpy as np
from scipy.special import expit

_UNITS = {
    "tanh": np.tanh,
    "logistic": expit,
    "relu": lambda z: z * (z > 0),
    "identity": lambda z: z,
}
_POOLINGS = {
    "mean": lambda h: h.mean(axis=0),
    "last": lambda h: h[-1],
    "max": lambda h: h.max(axis=0),
    "positive": lambda h: (h > 0).mean(axis=0),
}


def recurrent_layer(cell, weights, level, x, state=None):
    """Return the outputs (steps, units) and the final state."""
    w, b, u, c = (
        weights[f"{n}_l{level}"] for n in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
    )
    h, memory = state or (np.zeros(u.shape[1]),) * 2
    outputs = []
    for step in x:
        drive, echo = w @ step + b, u @ h + c
        if cell == "elman":
            h = np.tanh(drive + echo)
        elif cell == "gru":
            reset, keep, _ = np.split(expit(drive + echo), 3)
            h = keep * h + (1 - keep) * np.tanh(drive[-len(h) :] + reset * echo[-len(h) :])
        else:
            write, keep, fresh, read = np.split(drive + echo, 4)
            memory = expit(keep) * memory + expit(write) * np.tanh(fresh)
            h = expit(read) * np.tanh(memory)
        outputs.append(h)
    return np.array(outputs), (h, memory)


def delay_layer(activation, weights, level, x, before, dilation=1):
    """Return the outputs (steps, units), where the steps before the first are `before`."""
    w = weights[f"weight_l{level}"]
    reach = (w.shape[2] - 1) * dilation
    line = np.vstack([np.broadcast_to(before, (reach, x.shape[1])), x])
    net = [np.sum(w * line[t : t + reach + 1 : dilation].T, axis=(1, 2)) for t in range(len(x))]
    return _UNITS[activation](np.array(net) + weights[f"bias_l{level}"])


def read_out(weights, features):
    return features @ weights["weight_out"].T + weights["bias_out"]


def hidden_outputs(model, weights, x):
    """Return the outputs of each layer for one sequence."""
    side_by_side, outputs = model._model.structure()["side_by_side"], []
    for level in range(len(model.hidden_layer_sizes_)):
        lowest = level == 0 or side_by_side
        inputs = x if lowest else outputs[-1]
        if hasattr(model, "cell"):
            outputs.append(recurrent_layer(model.cell_, weights, level, inputs)[0])
        else:
            before, dilation = model.input_mean_ if lowest else 0, model.dilations_[level]
            outputs.append(delay_layer(model.activation, weights, level, inputs, before, dilation))
    return outputs


def features(model, weights, x):
    """Return what the read-out sees of one sequence."""
    outputs = hidden_outputs(model, weights, x)
    read = outputs if model._model.structure()["side_by_side"] else outputs[-1:]
    if model.targets_ == "step":
        return np.hstack(read)
    return np.hstack([_POOLINGS[kind](h) for h in read for kind in model.pooling_])


def net_outputs(model, weights, x):
    """Return a model's outputs for one sequence, before any softmax, under other `weights`."""
    return read_out(weights, features(model, weights, x))
