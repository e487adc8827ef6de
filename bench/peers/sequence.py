"""Peers of the recurrent and time-delay networks: Glorot inputs, orthogonal recurrence."""

from itertools import pairwise

import numpy as np

import ncfast
from frameworks import glorot_layer, import_jax, jax_minibatch, on_onnxruntime, torch_minibatch
from ncfast.bench.workload import Job
from ncfast.bench.workloads.sequence import GATES
from peers import Row


def _rnn_start(work):
    rng, gates, units = np.random.default_rng(0), range(GATES[work.cell]), work.units
    inputs = [glorot_layer(rng, work.features, units, work.dtype)[0] for _ in gates]
    recurrent = [np.linalg.qr(rng.normal(size=(units, units)))[0] for _ in gates]
    opens = [work.cell == "lstm" and gate == 1 for gate in gates]  # As ncfast's forget gate starts.
    return {
        "inputs": np.hstack(inputs),
        "recurrent": np.hstack(recurrent).astype(work.dtype),
        "biases": np.repeat(opens, units).astype(work.dtype),
        "outputs": glorot_layer(rng, units, 1, work.dtype)[0][:, 0],
        "offset": np.zeros((), work.dtype),
    }


def _jax_rnn(work, data):
    jax = import_jax(work.dtype)
    jnp, sigmoid = jax.numpy, jax.nn.sigmoid

    # A state is a tuple that starts with the output; `drive` and `echo` are the two products.
    def elman(_, drive, echo):
        return (jnp.tanh(drive + echo),)

    def gru(state, drive, echo):
        split = 2 * work.units
        reset, keep = jnp.split(sigmoid(drive[:, :split] + echo[:, :split]), 2, axis=1)
        new = jnp.tanh(drive[:, split:] + reset * echo[:, split:])
        return (new + keep * (state[0] - new),)

    def lstm(state, drive, echo):
        write, keep, new, read = jnp.split(drive + echo, 4, axis=1)
        memory = sigmoid(keep) * state[1] + sigmoid(write) * jnp.tanh(new)
        return sigmoid(read) * jnp.tanh(memory), memory

    cell, parts = {"elman": (elman, 1), "gru": (gru, 1), "lstm": (lstm, 2)}[work.cell]

    def forward(w, X):
        def step(state, drive):
            return cell(state, drive, state[0] @ w["recurrent"]), None

        rest = (jnp.zeros((len(X), work.units), work.dtype),) * parts
        state, _ = jax.lax.scan(step, rest, X.swapaxes(0, 1) @ w["inputs"] + w["biases"])
        return state[0] @ w["outputs"] + w["offset"]

    return jax_minibatch(work, data, _rnn_start(work), forward)


def _torch_rnn(work, data):
    import torch
    from torch import nn

    start = {name: torch.from_numpy(array) for name, array in _rnn_start(work).items()}

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            cell = {"elman": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}[work.cell]
            self.cell = cell(work.features, work.units, batch_first=True)
            self.cell.load_state_dict(
                {
                    "weight_ih_l0": start["inputs"].T,
                    "weight_hh_l0": start["recurrent"].T,
                    "bias_ih_l0": start["biases"],
                    "bias_hh_l0": torch.zeros_like(start["biases"]),
                }
            )
            self.outputs = nn.Parameter(start["outputs"].clone())
            self.offset = nn.Parameter(start["offset"].clone())

        def forward(self, X):
            return self.cell(X)[0][:, -1] @ self.outputs + self.offset

    return torch_minibatch(work, data, Network)


def _torch_predict(work, data):
    import torch

    network, X = _torch_rnn(work, data).run(), torch.from_numpy(data["X"])
    # Batches that fit the caches are faster than one call.
    return Job(
        torch.inference_mode()(lambda: torch.cat([network(part) for part in X.split(256)]).numpy())
    )


def _onnxruntime_predict(work, data):
    """Runs ncfast's export, which is one recurrent operator between small steps."""
    predict = on_onnxruntime(ncfast.to_onnx(work.model().fit(data["X"], data["y"])))
    return Job(lambda: predict(data["X"]))


def _jax_tdnn(work, data):
    """Convolves as one product with the shifted copies, faster than XLA's own convolution."""
    jnp, rng, taps = import_jax(work.dtype).numpy, np.random.default_rng(0), work.delays + 1
    sizes = [(taps * inputs, units) for inputs, units in pairwise((work.features, *work.hidden))]
    start = [glorot_layer(rng, *size, work.dtype) for size in [*sizes, (work.hidden[-1], 1)]]

    def forward(layers, X):
        for weights, biases in layers[:-1]:
            padded = jnp.pad(X, ((0, 0), (work.delays, 0), (0, 0)))
            window = jnp.concatenate([padded[:, tap : tap + work.steps] for tap in range(taps)], 2)
            X = jnp.tanh(window @ weights + biases)
        return X @ layers[-1][0] + layers[-1][1]

    return jax_minibatch(work, data, start, forward)


def _torch_tdnn(work, data):
    from torch import nn

    def network():
        modules = []
        for inputs, units in pairwise((work.features, *work.hidden)):
            causal = nn.ConstantPad1d((work.delays, 0), 0)
            modules += [causal, nn.Conv1d(inputs, units, work.delays + 1), nn.Tanh()]
        return nn.Sequential(*modules, nn.Conv1d(work.hidden[-1], 1, 1))

    # With one output, the predictions flatten in the same order in either layout.
    channels_first = {name: array.transpose(0, 2, 1).copy() for name, array in data.items()}
    return torch_minibatch(work, channels_first, network)


_RNN = {"JAX": _jax_rnn, "PyTorch": _torch_rnn}

ROWS = [
    Row("rnn-elman-small", 6, _RNN),
    Row("rnn-elman-wide", 2.8, _RNN),
    Row("rnn-lstm", 3.5, {"PyTorch": _torch_rnn, "JAX": _jax_rnn}),
    Row("rnn-gru", 3.5, _RNN),
    Row("large-lstm", 1.6, {"PyTorch": _torch_rnn, "JAX": _jax_rnn}),
    Row("answer-lstm", 2, {"onnxruntime": _onnxruntime_predict, "PyTorch": _torch_predict}),
    Row("tdnn", 2, {"JAX": _jax_tdnn, "PyTorch": _torch_tdnn}),
]
