"""Turns the graph of whole sequences into one that takes some steps, and carries a state."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from ncfast._onnx.graph import Graph, Node, Port, Shape, Value, concatenate
from ncfast._onnx.trace import ELEMENTWISE, Trace


class State:
    """All that a stream remembers, as one row of numbers for each sequence. It starts at zero."""

    def __init__(self, graph: Graph, dtype: DTypeLike, sequences: int | str) -> None:
        self._value, self._sequences = Value(graph, "state", np.dtype(dtype)), sequences
        self._sizes: list[int] = []
        self._kept: list[Value] = []

    @property
    def port(self) -> Port:
        return Port(self._value, (self._sequences, sum(self._sizes)))

    def recall(self, dtype: DTypeLike, *shape: int) -> Value:
        """A new part of the state, (sequences, *shape). Each needs a `keep`, in the same order."""
        start = sum(self._sizes)
        self._sizes.append(prod(shape))
        return self._value.part(start, sum(self._sizes), axis=1).to(dtype).reshape(-1, *shape)

    def keep(self, value: Value) -> Value:
        self._kept.append(value.reshape(-1, self._sizes[len(self._kept)]).to(self._value.dtype))
        return value

    def count(self, steps: Value) -> Value:
        """(sequences, 1): how many steps came before these."""
        seen = self.recall(self._value.dtype, 1)
        self.keep(seen + steps)
        return seen

    def next(self, valid: Value) -> Port:
        """Declares the state as an input. Steps that are refused leave it as it was."""
        if not self._sizes:  # Neither C nor every runtime has empty arrays.
            self.keep(self.recall(self._value.dtype, 1))
        self._value.graph.inputs.append(self.port)
        after = concatenate(self._kept).where(valid.reshape(-1, 1), self._value)
        return Port(after, self.port.shape)


class _Steps:
    """Finds a value's axis of steps, as the one that grows with the input."""

    def __init__(self, graph: Graph, nodes: Sequence[Node]) -> None:
        self.trace, self._longer = Trace(graph, nodes, steps=2), Trace(graph, nodes, steps=3)

    def axis(self, value: Value) -> int | None:
        grown = np.flatnonzero(np.not_equal(self.trace[value].shape, self._longer[value].shape))
        return int(grown[0]) if len(grown) else None

    def crossed_by(self, node: Node) -> bool:
        axis = self.axis(node.inputs[0])
        return axis is not None and axis == self.trace.axis_of(node)


def carry_state(graph: Graph, outputs: Sequence[Value], one_step: bool) -> State:
    """Rewrites each operator that looks across steps, so that it goes on from earlier calls."""
    needed = graph.needed_for(outputs)
    steps, state = _Steps(graph, needed), State(graph, graph.inputs[0].value.dtype, "sequences")
    names = {node.results[0].name for node in needed}
    nodes, graph.sequence = graph.sequence, []
    for node in nodes:
        if node.results[0].name not in names:
            carried = None
        elif node.kind in ("RNN", "GRU", "LSTM"):
            carried = _recurrent(node, state, one_step)
        elif node.kind == "Conv":
            carried = _delayed(node, state, one_step)
        elif node.body is not None:
            raise ValueError("it has a loop that cannot be streamed")
        else:
            carried = _pooled(node, state, steps.trace) if steps.crossed_by(node) else None
        graph.sequence.append(Node("Identity", [carried], node.results) if carried else node)
    return state


def _recurrent(node: Node, state: State, one_step: bool) -> Value:
    x, graph, units = node.inputs[0], node.inputs[0].graph, node.attributes["hidden_size"]
    before = [state.recall(x.dtype, units) for _ in range(2 if node.kind == "LSTM" else 1)]
    if one_step:
        after = _cell(node, x.op("Squeeze", [0]), *before)
        outputs = after[0].op("Unsqueeze", [0, 1])
    else:
        no_lengths = Value(graph, "", np.dtype(np.int32))
        inputs = [*node.inputs, no_lengths, *(it.op("Unsqueeze", [0]) for it in before)]
        dtypes = [x.dtype] * (1 + len(before))
        outputs, *after = graph.nodes(node.kind, inputs, dtypes, **node.attributes)
    for part in after:
        state.keep(part)
    return outputs


def _cell(node: Node, x: Value, hidden: Value, *memory: Value) -> list[Value]:
    """One step of ONNX's RNN, LSTM, or GRU with `linear_before_reset`."""
    weights, recurrent, biases = (x.graph.constants[it.name][0] for it in node.inputs[1:])
    input_bias, recurrent_bias = np.split(biases, 2)
    units = node.attributes["hidden_size"]

    def gate(net: Value, place: int) -> Value:
        return net.part(place * units, (place + 1) * units, axis=1)

    if node.kind == "GRU":
        direct, fed_back = (
            x.affine(weights.T, input_bias),
            hidden.affine(recurrent.T, recurrent_bias),
        )
        update, reset = ((gate(direct, k) + gate(fed_back, k)).op("Sigmoid") for k in (0, 1))
        candidate = (gate(direct, 2) + reset * gate(fed_back, 2)).op("Tanh")
        return [candidate + update * (hidden - candidate)]
    net = hidden.op("Gemm", recurrent.T, x.affine(weights.T, input_bias + recurrent_bias))
    if node.kind == "RNN":
        return [net.op("Tanh")]
    input_gate, output_gate, forget_gate = (gate(net, k).op("Sigmoid") for k in range(3))
    cell = forget_gate * memory[0] + input_gate * gate(net, 3).op("Tanh")
    return [output_gate * cell.op("Tanh"), cell]


def _delayed(node: Node, state: State, one_step: bool) -> Value:
    """A causal convolution, with the last inputs in place of its padding."""
    window, taps, *biases = node.inputs
    weights = window.graph.constants[taps.name]
    (units, channels, _), (reach, _) = weights.shape, node.attributes["pads"]
    if reach > 0:
        window = concatenate([state.recall(window.dtype, channels, reach), window])
        state.keep(window.part(-reach, axis=2))
    if not one_step:
        return window.op("Conv", taps, *biases, **node.attributes | {"pads": [0, 0]})
    (dilation,) = node.attributes.get("dilations", [1])
    tapped = window.take(np.arange(0, reach + 1, dilation), axis=2).reshape(1, -1)
    return tapped.op("Gemm", weights.reshape(units, -1).T, *biases).op("Unsqueeze", [2])


def _pooled(node: Node, state: State, trace: Trace) -> Value | None:
    """A reduction over all the steps so far; None for the last step, which needs no state."""
    x, axis = node.inputs[0], trace.axis_of(node) or 0
    if node.kind == "Gather" and trace[node.inputs[1]].ravel().tolist() == [-1]:
        return None
    if node.kind not in ("ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin"):
        raise ValueError(f"its {node.kind} over steps cannot be streamed")
    shape, steps = trace[node.results[0]].shape, x.length(axis).to(x.dtype)
    new = x.op(node.kind, *node.inputs[1:], **node.attributes).reshape(-1, prod(shape))
    seen = state.count(steps).to(x.dtype)
    before = state.recall(x.dtype, prod(shape))
    if node.kind == "ReduceMean":
        after = before + (new - before) * (steps / (seen + steps))
    elif node.kind == "ReduceSum":
        after = before + new
    else:
        after = before.op(node.kind.removeprefix("Reduce"), new).where(seen > 0, new)
    return state.keep(after).reshape(*(-1 if k == 0 else n for k, n in enumerate(shape)))


class WindowedGraph(Graph):
    """For formulas over one series that look back `reach` steps: each input brings those along."""

    def __init__(self, reach: int, dtype: DTypeLike) -> None:
        super().__init__()
        self._reach, self.state = reach, State(self, dtype, 1)

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Value:
        window, width = super().input(name, dtype, shape), int(shape[1])
        if self._reach > 0:
            window = concatenate([self.state.recall(dtype, self._reach, width).take(0), window], 0)
            self.state.keep(window.part(-self._reach))
        return window

    def new_steps(self, port: Port, one_step: bool) -> Port:
        """The output at the steps of this call. It is NaN until enough steps have been seen."""
        steps = self.inputs[0].value.length()
        seen = self.state.count(steps).reshape(1)
        places = seen + steps.like(0).op("Range", steps, 1)
        ready = (places >= self._reach).reshape(-1, *[1] * (len(port.shape) - 1))
        value = self._last_step(port.value) if one_step else port.value.part(self._reach)
        return Port(value.where(ready, np.nan), port.shape)

    def _last_step(self, output: Value) -> Value:
        """`output[-1:]`, without the work for the window's earlier steps."""
        self.inputs.append(self.state.port)
        nodes = self.needed_for([output])
        steps, last = _Steps(self, nodes), dict[str, Value]()
        self.inputs.pop()

        def narrowed(value: Value) -> Value:
            if steps.axis(value) != 0:
                return value
            return last.get(value.name) or value.part(-1)

        for node in nodes:
            result, inputs = node.results[0], node.inputs
            if steps.axis(result) != 0 or node.body is not None:
                continue
            if node.kind == "Gather" and steps.axis(inputs[1]) == 0:
                inputs = [inputs[0], narrowed(inputs[1])]
            elif _works_by_row(node, steps.trace):
                inputs = [narrowed(value) for value in inputs]
            else:
                continue
            last[result.name] = self.node(node.kind, inputs, result.dtype, **node.attributes)
        return narrowed(output)


def _works_by_row(node: Node, trace: Trace) -> bool:
    if node.kind in ("Reshape", "Squeeze", "Unsqueeze"):
        return trace[node.inputs[0]].shape[:1] == trace[node.results[0]].shape[:1]
    return node.kind in (*ELEMENTWISE, "Gemm", "MatMul") or bool(trace.axis_of(node))
