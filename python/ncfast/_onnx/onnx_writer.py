"""The ONNX back end. Fixed loops are unrolled, since many runtimes lack control flow."""

from collections import ChainMap
from collections.abc import Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from ncfast._input.arrays import Array
from ncfast._onnx.graph import Block, Graph, Node, Port, Shape, Value

OPSET = 18
_MOST_BYTES = onnx.checker.MAXIMUM_PROTOBUF

# What the values of a body are called in one copy of it. Other values keep their names.
Names: TypeAlias = ChainMap[str, str]


def write_graph(graph: Graph, title: str, outputs: dict[str, Port]) -> onnx.GraphProto:
    """Leaves out whatever no output needs."""
    writer, names = _Writer(graph), Names()
    writer.write(graph.needed_for(port.value for port in outputs.values()), names)
    for name, port in outputs.items():
        writer.nodes.append(helper.make_node("Identity", [writer.name(port.value, names)], [name]))
    size = sum(array.nbytes for array in writer.constants.values())
    if size > _MOST_BYTES:
        raise ValueError(f"its weights take {size:,} bytes, but ONNX holds {_MOST_BYTES:,}")
    return helper.make_graph(
        writer.nodes,
        title,
        [_declare(value.name, value.dtype, shape) for value, shape in graph.inputs],
        [_declare(name, value.dtype, shape) for name, (value, shape) in outputs.items()],
        [numpy_helper.from_array(array, name) for name, array in writer.constants.items()],
    )


def _element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declare(name: str, dtype: DTypeLike, shape: Shape | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), shape)


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._numbers = graph, count()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Array] = {}

    def name(self, value: Value, names: Names) -> str:
        if value.name in self._graph.constants:
            self.constants[value.name] = self._graph.constants[value.name]
        return names.get(value.name, value.name)

    def write(self, nodes: Sequence[Node], names: Names) -> None:
        for node in nodes:
            inputs = [self.name(value, names) for value in node.inputs]
            if node.kind == "Identity":
                results = inputs
            elif node.body is None:
                results = self._operator(node, inputs)
            else:
                results = (self._mend if node.kind == "Mend" else self._loop)(
                    node.body, inputs, names
                )
            names.update(zip((value.name for value in node.results), results, strict=True))

    def _operator(self, node: Node, inputs: list[str]) -> list[str]:
        if node.kind == "Cast":
            return self._add("Cast", inputs, to=_element_type(node.results[0].dtype))
        if node.kind.startswith("Greater"):  # In OpenVINO, NaN is greater than any number.
            return self._add(node.kind.replace("Greater", "Less"), inputs[::-1])
        if node.kind.startswith("Reduce") and node.attributes.get("keepdims") == 0:
            # OpenVINO may fuse a sum into a reduction that drops an axis, along the wrong axis.
            return self._add("Squeeze", [*self._add(node.kind, inputs), *inputs[1:]])
        return self._add(node.kind, inputs, len(node.results), **node.attributes)

    def _add(self, kind: str, inputs: list[str], results: int = 1, **attributes: Any) -> list[str]:
        outputs = [self._fresh(kind) for _ in range(results)]
        self.nodes.append(
            helper.make_node(kind, inputs, outputs, **{"name": outputs[0]} | attributes)
        )
        return outputs

    def _inline(self, body: Block, arguments: list[str], outer: Names) -> list[str]:
        parameters = (value.name for value in body.parameters)
        names = outer.new_child(dict(zip(parameters, arguments, strict=True)))
        self.write(body.nodes, names)
        return [self.name(value, names) for value in body.results]

    def _mend(self, body: Block, inputs: list[str], names: Names) -> list[str]:
        table, wrong, *sources = inputs
        places = self._add("NonZero", [wrong])
        rows = self._add("Squeeze", [*places, self._constant([0])])
        redone = self._inline(body, [self._add("Gather", [it, *rows])[0] for it in sources], names)
        return self._add("ScatterND", [table, *self._add("Transpose", places), *redone])

    def _loop(self, body: Block, inputs: list[str], names: Names) -> list[str]:
        trips, *state = inputs
        if trips in self.constants and len(body.results) == len(state):
            for i in range(int(self.constants.pop(trips))):
                state = self._inline(body, [self._constant(i), *state], names)
            return state

        outer, self.nodes = self.nodes, []
        trip, going, *before = (self._fresh("state") for _ in range(2 + len(state)))
        after = self._inline(body, [trip, *before], names)
        goes_on, *after = (self._add("Identity", [name])[0] for name in (going, *after))
        dtypes = [value.dtype for value in body.results]
        inner = helper.make_graph(
            self.nodes,
            f"body_of_{trip}",
            [
                _declare(trip, np.int64, ()),
                _declare(going, bool, ()),
                *map(_declare, before, dtypes),
            ],
            [_declare(goes_on, bool, ()), *map(_declare, after, dtypes)],
        )
        self.nodes = outer
        return self._add("Loop", [trips, self._constant(True), *state], len(after), body=inner)

    def _constant(self, values: ArrayLike) -> str:
        self.constants[name := self._fresh("index")] = np.asarray(values)
        return name

    def _fresh(self, stem: str) -> str:
        return f"{stem}_{next(self._numbers)}"
