"""Runs a graph on zeros in NumPy, to learn each value's shape and which values are fixed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ncfast._input.arrays import Array
from ncfast._onnx.graph import Block, Graph, Node, Value

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Identity": np.asarray,
    "Cast": np.asarray,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Neg": np.negative,
    "Abs": np.abs,
    "Exp": np.exp,
    "Log": np.log,
    "Sqrt": np.sqrt,
    "Tanh": np.tanh,
    "Sigmoid": special.expit,
    "Relu": partial(np.maximum, 0),
    "Max": np.maximum,
    "Min": np.minimum,
    "Clip": np.clip,
    "Where": np.where,
    "Greater": np.greater,
    "Less": np.less,
    "GreaterOrEqual": np.greater_equal,
    "Equal": np.equal,
    "Not": np.logical_not,
    "And": np.logical_and,
    "Or": np.logical_or,
    "IsNaN": np.isnan,
    "IsInf": np.isinf,
}


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, axes, keepdims=1: function(x, axis=axes.item(), keepdims=bool(keepdims))


def _reshape(x: Array, shape: Array, name: str = "") -> Array:
    return x.reshape([length or x.shape[axis] for axis, length in enumerate(shape)])


def _slice(x: Array, starts: Array, stops: Array, axes: Array) -> Array:
    places = np.arange(x.shape[axes.item()])[starts.item() : stops.item()]
    return np.take(x, places, axes.item())


def _recurrent(x: Array, *_: Array, hidden_size: int, **__: Any) -> Array:
    return np.zeros((len(x), 1, x.shape[1], hidden_size))


def _convolution(x: Array, taps: Array, *_: Array, **attributes: Any) -> Array:
    reach = (taps.shape[2] - 1) * attributes.get("dilations", [1])[0]
    return np.zeros((len(x), len(taps), x.shape[2] + sum(attributes.get("pads", [])) - reach))


_OPERATORS: dict[str, Callable[..., Any]] = {
    **ELEMENTWISE,
    "Gemm": lambda x, weights, biases=0: x @ weights + biases,
    "MatMul": np.matmul,
    "ReduceSum": _reduction(np.sum),
    "ReduceMean": _reduction(np.mean),
    "ReduceMin": _reduction(np.min),
    "ReduceMax": _reduction(np.max),
    "ReduceSumSquare": _reduction(lambda x, **how: np.sum(x * x, **how)),
    "ReduceLogSumExp": _reduction(special.logsumexp),
    "ArgMax": lambda x, axis, keepdims: np.argmax(x, axis, keepdims=bool(keepdims)),
    "Softmax": partial(special.softmax, axis=-1),
    "LogSoftmax": partial(special.log_softmax, axis=-1),
    "Gather": partial(np.take, axis=0),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Reshape": _reshape,
    "Squeeze": lambda x, axes: np.squeeze(x, tuple(axes)),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Slice": _slice,
    "Expand": lambda x, shape: x + np.zeros(shape, x.dtype),
    "Shape": np.shape,
    "Range": np.arange,
    # These give only the shape, as their input is never fixed.
    "RNN": _recurrent,
    "GRU": _recurrent,
    "LSTM": _recurrent,
    "Conv": _convolution,
}


class Trace:
    """Each value of `nodes` for one row, or for one sequence of `steps` steps."""

    def __init__(self, graph: Graph, nodes: Sequence[Node], steps: int = 1) -> None:
        self._arrays, self._fixed = dict(graph.constants), set(graph.constants)
        for value, shape in graph.inputs:
            lengths = [it if isinstance(it, int) else steps if it == "steps" else 1 for it in shape]
            self._arrays[value.name] = np.zeros(lengths, value.dtype)
        with np.errstate(all="ignore"):
            self._run(nodes)

    def __getitem__(self, value: Value) -> Array:
        return self._arrays[value.name]

    def is_fixed(self, value: Value) -> bool:
        """Whether the value depends on nothing but constants and shapes."""
        return value.name in self._fixed

    def axis_of(self, node: Node) -> int | None:
        """The axis of its first input along which a node reduces, picks or joins."""
        if node.kind.startswith("Reduce") or node.kind == "Slice":
            axis = self[node.inputs[-1]].item()
        elif node.kind in ("Gather", "Concat", "ArgMax", "Softmax", "LogSoftmax"):
            axis = node.attributes.get("axis", 0 if node.kind == "Gather" else -1)
        else:
            return None
        return int(axis % self[node.inputs[0]].ndim)

    def _run(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            inputs = [self[value] for value in node.inputs]
            if node.body is not None:
                results = self._run_body(node.kind, node.body, inputs)
            elif node.kind in _OPERATORS:
                results = [_OPERATORS[node.kind](*inputs, **node.attributes)]
                if node.kind == "Shape" or all(map(self.is_fixed, node.inputs)):
                    self._fixed.add(node.results[0].name)
            else:
                raise ValueError(f"it needs {node.kind}, which only a stateless ONNX graph has")
            self._set(node.results, results)

    def _run_body(self, kind: str, body: Block, inputs: list[Array]) -> list[Array]:
        self._set(body.parameters, inputs[2:] if kind == "Mend" else [np.zeros(()), *inputs[1:]])
        self._run(body.nodes)
        results = [self[value] for value in body.results]
        carried = len(inputs) - 1
        return results[:carried] + [np.stack([it] * inputs[0].item()) for it in results[carried:]]

    def _set(self, values: Sequence[Value], arrays: Sequence[Any]) -> None:
        for value, array in zip(values, arrays, strict=True):
            self._arrays[value.name] = np.asarray(array).astype(value.dtype, copy=False)
