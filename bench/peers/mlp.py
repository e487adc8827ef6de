"""Peers of the multilayer perceptron."""

from itertools import pairwise

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from frameworks import (
    glorot_layer,
    import_jax,
    jax_minibatch,
    on_onnxruntime,
    on_openvino,
    torch_minibatch,
    torch_mlp,
)
from ncfast.bench.workload import LEARNING_RATE, Job
from ncfast.bench.workloads.mlp import MlpMinibatch
from peers import Row


def _start(work):
    rng = np.random.default_rng(0)
    return [glorot_layer(rng, inputs, units, work.dtype) for inputs, units in pairwise(work.layers)]


def _jax_forward(work):
    activation = getattr(import_jax(work.dtype).nn, work.activation)

    def forward(layers, X):
        for weights, biases in layers[:-1]:
            X = activation(X @ weights + biases)
        return X @ layers[-1][0] + layers[-1][1]

    return forward


def _jax_minibatch(work, data):
    return jax_minibatch(work, data, _start(work), _jax_forward(work), work.solver)


def _torch_minibatch(work, data):
    return torch_minibatch(work, data, lambda: torch_mlp(work.layers, work.activation), work.solver)


def _sklearn_minibatch(work, data):
    return Job.fit(MLPClassifier(**work.parameters()), data, "predict_proba")


def _jax_lbfgs(work, data):
    jax, forward = import_jax(work.dtype), _jax_forward(work)
    import optax

    @jax.jit
    def fit(start, X, y):
        def loss(layers):
            return optax.l2_loss(forward(layers, X)[:, 0], y).mean()

        def step(carry, _):
            layers, state = carry
            value, gradient = optax.value_and_grad_from_state(loss)(layers, state=state)
            updates, state = solver.update(
                gradient, state, layers, value=value, grad=gradient, value_fn=loss
            )
            return (optax.apply_updates(layers, updates), state), None

        solver = optax.lbfgs()
        return jax.lax.scan(step, (start, solver.init(start)), length=work.iterations)[0][0]

    start, X, y = jax.device_put((_start(work), data["X"], data["y"]))
    return Job(lambda: jax.block_until_ready(fit(start, X, y)), lambda layers: forward(layers, X))


def _sklearn_lbfgs(work, data):
    return Job.fit(MLPRegressor(**work.parameters()), data)


def _numpy_lm(work, data):
    """Levenberg-Marquardt for one tanh layer, with the whole Jacobian in memory."""
    ones = np.ones((work.rows, 1), work.dtype)
    X, y, units = np.hstack([data["X"], ones]), data["y"], work.layers[1]
    split = X.shape[1] * units

    def forward(w):
        hidden = np.tanh(X @ w[:split].reshape(-1, units))
        return hidden, hidden @ w[split:-1] + w[-1] - y

    def run():
        w = np.concatenate([part.ravel() for layer in _start(work) for part in layer])
        identity, damping = np.eye(len(w), dtype=work.dtype), 1.0
        hidden, residuals = forward(w)
        for _ in range(work.iterations):
            deltas = (1 - hidden**2) * w[split:-1]
            J = np.hstack([(X[:, :, None] * deltas[:, None]).reshape(-1, split), hidden, ones])
            curvature, gradient = J.T @ J, J.T @ residuals
            while damping < 1e10:
                # NumPy's solver shares its threads with the product; SciPy's would fight them.
                trial = w - np.linalg.solve(curvature + damping * identity, gradient)
                trial_hidden, trial_residuals = forward(trial)
                if trial_residuals @ trial_residuals < residuals @ residuals:
                    w, hidden, residuals = trial, trial_hidden, trial_residuals
                    damping /= 10
                    break
                damping *= 10
        return residuals + y

    return Job(run)


def _sklearn_predict(work, data):
    return work.time_calls(
        MLPRegressor(**work.parameters()).fit(data["X"], data["y"]).predict, data
    )


def _bare_graph(work, data):
    """Return the ONNX graph of ncfast's trained layers, without its checks and scaling."""
    from onnx import helper, numpy_helper

    fitted = work.fitted(data)
    nodes, constants = [], []
    for i, (weights, biases) in enumerate(zip(fitted.coefs_, fitted.intercepts_, strict=True)):
        constants += [
            numpy_helper.from_array(weights.astype(work.dtype), f"w{i}"),
            numpy_helper.from_array(biases.astype(work.dtype), f"b{i}"),
        ]
        nodes.append(helper.make_node("Gemm", [f"x{i}", f"w{i}", f"b{i}"], [f"z{i}"]))
        nodes.append(helper.make_node(work.activation.title(), [f"z{i}"], [f"x{i + 1}"]))
    element = helper.np_dtype_to_tensor_dtype(np.dtype(work.dtype))
    source = helper.make_tensor_value_info("x0", element, [None, work.layers[0]])
    result = helper.make_tensor_value_info(nodes[-2].output[0], element, [None, 1])
    graph = helper.make_graph(nodes[:-1], "mlp", [source], [result], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def _onnxruntime_predict(work, data):
    return work.time_calls(on_onnxruntime(_bare_graph(work, data)), data)


def _openvino_predict(work, data):
    return work.time_calls(on_openvino(_bare_graph(work, data), work.dtype), data)


def _torch_words(work, data):
    import torch
    from torch import nn

    torch.set_default_dtype(getattr(torch, work.dtype))
    y = torch.from_numpy(data["y"])

    def forward(bag, rest, X):
        words, starts, counts = map(torch.from_numpy, (X.indices, X.indptr[:-1], X.data))
        return rest(bag(words, starts, counts).relu())

    def run():
        torch.manual_seed(0)
        bag = nn.EmbeddingBag(
            *work.layers[:2], mode="sum", sparse=True, _weight=torch.empty(work.layers[:2])
        )
        nn.init.xavier_uniform_(bag.weight)
        rest = torch_mlp(work.layers[1:], work.activation)
        optimizers = [
            torch.optim.SparseAdam(bag.parameters(), LEARNING_RATE),
            torch.optim.Adam(rest.parameters(), LEARNING_RATE, fused=True),
        ]
        for _ in range(work.epochs):
            for rows in torch.randperm(len(y)).split(work.batch_size):
                nn.functional.cross_entropy(
                    forward(bag, rest, data["X"][rows.numpy()]), y[rows]
                ).backward()
                for optimizer in optimizers:
                    optimizer.step()
                    optimizer.zero_grad()
        return bag, rest

    return Job(run, lambda network: forward(*network, data["X_new"]).argmax(dim=1).numpy())


def _on_float32_rows(work, data):
    return MlpMinibatch.job(work, data | {"X": data["X"].astype("float32")}, None)


_MINIBATCH = {
    "JAX": _jax_minibatch,
    "PyTorch": _torch_minibatch,
    "scikit-learn": _sklearn_minibatch,
}
_PREDICT = {
    "onnxruntime": _onnxruntime_predict,
    "OpenVINO": _openvino_predict,
    "scikit-learn": _sklearn_predict,
}

ROWS = [
    Row("mlp-online", 3.5, _MINIBATCH),
    Row("mlp-small", 3, _MINIBATCH),
    Row("mlp-mid", 2.5, _MINIBATCH),
    Row("mlp-wide", 1.35, _MINIBATCH),
    Row("large-mlp", 1.05, _MINIBATCH),
    Row("classes-many", 2, _MINIBATCH),
    Row("sparse-mlp", 4, {"PyTorch": _torch_words}),
    Row("held-float64", 0.85, {"float32 rows": _on_float32_rows}),
    Row("held-frame", 0.75, {"float32 rows": _on_float32_rows}),
    Row("large-predict", 1.25, _PREDICT),
    Row("predict-row", 8, _PREDICT),
    Row("predict-bulk", 1.7, _PREDICT),
    Row("mlp-lbfgs", 3, {"JAX": _jax_lbfgs, "scikit-learn": _sklearn_lbfgs}),
    Row("mlp-lm", 2.7, {"NumPy": _numpy_lm}),
]
