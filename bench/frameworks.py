"""Training loops and runtimes of other libraries, each in its fastest form, for the peers."""

import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import joblib
import numpy as np

from ncfast.bench.workload import LEARNING_RATE, Job
from peers import MissingPeerError


def glorot_layer(rng, inputs, units, dtype):
    """Return weights (inputs, units) and biases (units), drawn as scikit-learn draws them."""
    bound = np.sqrt(6 / (inputs + units))
    return tuple(
        rng.uniform(-bound, bound, size).astype(dtype) for size in [(inputs, units), units]
    )


def import_jax(dtype):
    """Return JAX, set up to compute in `dtype`."""
    import jax

    jax.config.update("jax_enable_x64", dtype == "float64")
    return jax


def jax_minibatch(work, data, start, forward, solver="adam"):
    """Return the job of training ``forward(weights, X)`` with each epoch under jit and scan."""
    jax = import_jax(work.dtype)
    import optax

    classifies = data["y"].dtype.kind == "i"
    loss = optax.softmax_cross_entropy_with_integer_labels if classifies else optax.l2_loss
    optimizer = optax.adam(LEARNING_RATE) if solver == "adam" else optax.sgd(LEARNING_RATE, 0.9)

    @jax.jit
    def epoch(state, X, y, batches):
        def step(state, rows):
            weights, moments = state
            gradient = jax.grad(lambda w: loss(forward(w, X[rows]), y[rows]).mean())(weights)
            updates, moments = optimizer.update(gradient, moments)
            return (optax.apply_updates(weights, updates), moments), None

        return jax.lax.scan(step, state, batches)[0]

    X, y = jax.device_put((data["X"], data["y"]))
    first_state = jax.device_put((start, optimizer.init(start)))
    whole_batches = len(y) - len(y) % work.batch_size  # scan needs batches of one size.

    def run():
        rng, state = np.random.default_rng(0), first_state
        for _ in range(work.epochs):
            batches = rng.permutation(len(y))[:whole_batches].reshape(-1, work.batch_size)
            state = epoch(state, X, y, batches)
        return jax.block_until_ready(state[0])

    link = jax.nn.softmax if classifies else np.asarray
    return Job(run, lambda weights: link(forward(weights, X)))


def torch_mlp(layers, activation):
    """Return a PyTorch network of those layer sizes, started as scikit-learn starts it."""
    from torch import nn

    modules = []
    for inputs, units in pairwise(layers):
        modules += [nn.Linear(inputs, units), {"relu": nn.ReLU, "tanh": nn.Tanh}[activation]()]
        nn.init.xavier_uniform_(modules[-2].weight)
    return nn.Sequential(*modules[:-1])


def torch_epoch(forward, optimizer, X, y, batch_size):
    """Train for one pass over shuffled batches: by cross-entropy if `y` holds labels."""
    import torch
    from torch.nn import functional

    loss = functional.mse_loss if y.is_floating_point() else functional.cross_entropy
    for rows in torch.randperm(len(y)).split(batch_size):
        optimizer.zero_grad()
        loss(forward(X[rows]), y[rows]).backward()
        optimizer.step()


def torch_minibatch(work, data, make_network, solver="adam"):
    """Return the job of training ``make_network()`` with a fused optimiser."""
    import torch

    torch.set_default_dtype(getattr(torch, work.dtype))
    torch.set_flush_denormal(True)
    X, y = torch.from_numpy(data["X"]), torch.from_numpy(data["y"])

    def run():
        torch.manual_seed(0)
        network = make_network()
        if solver == "adam":
            optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
        else:
            optimizer = torch.optim.SGD(network.parameters(), LEARNING_RATE, 0.9, fused=True)
        for _ in range(work.epochs):
            torch_epoch(network, optimizer, X, y, work.batch_size)
        return network

    def output(network):
        outputs = network(X).detach()
        return (outputs if y.is_floating_point() else outputs.softmax(dim=1)).numpy()

    return Job(run, output)


def on_onnxruntime(model):
    """Return the function from an ONNX model's input to its first output."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = joblib.cpu_count()  # By default it ignores the affinity mask.
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    source, outputs = model.graph.input[0].name, [model.graph.output[0].name]
    return lambda X: session.run(outputs, {source: X})[0]


def on_openvino(model, dtype):
    """Return the same on OpenVINO, which is kept from computing in 16 bits."""
    # Without its telemetry package, importing OpenVINO reports to no one.
    sys.modules["openvino_telemetry"] = None
    import openvino

    if dtype != "float32":
        raise MissingPeerError("OpenVINO computes only in float32")
    core = openvino.Core()
    graph = core.read_model(model.SerializeToString())
    compiled = core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    request = compiled.create_infer_request()
    return lambda X: request.infer(X, share_inputs=True)[0]


class RSession:
    """An R process that already holds a package and the data, so that only the fit is timed."""

    def __init__(self, package, data):
        if not shutil.which("R"):
            raise MissingPeerError("R is not installed")
        self._process = subprocess.Popen(
            ["R", "--no-echo", "--vanilla"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        if not self.numbers(f"suppressWarnings(require({package}, quietly = TRUE))")[0]:
            raise MissingPeerError(f"R has no package {package}")
        with tempfile.TemporaryDirectory() as folder:
            for name, array in data.items():
                path = Path(folder, name)
                array.astype(float).tofile(path)
                values = f"readBin('{path}', 'double', {array.size})"
                self.run(f"{name} <- drop(matrix({values}, {len(array)}, byrow = TRUE))")

    def numbers(self, expression):
        """Return the value of an R expression as a flat array."""
        print(f"cat(as.numeric({expression}), '\\n')", file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise RuntimeError(f"R failed on {expression}")
        return np.array(line.split(), float)

    def run(self, statement):
        """Run a seeded R statement and wait for it."""
        self.numbers(f"{{set.seed(0); {statement}; 0}}")
