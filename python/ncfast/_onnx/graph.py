"""A small builder of ONNX graphs, in which formulas are written as they are in NumPy."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from ncfast._input.arrays import Array

OPSET = 18
_MOST_BYTES = onnx.checker.MAXIMUM_PROTOBUF

Operand: TypeAlias = "Value | ArrayLike"
Shape: TypeAlias = tuple[int | str, ...]


def _element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. In arithmetic, NumPy operands become constants of its type."""

    graph: "Graph"
    name: str
    dtype: np.dtype[Any]
    residue: "Value | None" = None
    """A small term that belongs to the value. Far from the origin, float32 would round it away, so
    it is kept apart until `minus` or `to` can add it. `columns` and `replaced` carry it along."""

    __array_ufunc__ = None  # So that `array * value` comes to `__rmul__`.

    def op(
        self, kind: str, *others: Operand, dtype: DTypeLike | None = None, **more: Any
    ) -> "Value":
        """An operator on this value and `others`. The result has this value's type by default."""
        operands = [self.graph.value(other, self.dtype) for other in others]
        return self.graph.node(kind, [self, *operands], dtype or self.dtype, **more)

    def to(self, dtype: DTypeLike) -> "Value":
        if self.dtype == dtype:
            return self
        cast = self.op("Cast", dtype=dtype, to=_element_type(dtype))
        return cast if self.residue is None else cast + self.residue

    def like(self, other: Operand) -> "Value":
        """`other` in this value's type."""
        return (
            other.to(self.dtype)
            if isinstance(other, Value)
            else self.graph.constant(other, self.dtype)
        )

    def __add__(self, other: Operand) -> "Value":
        return self.op("Add", self.like(other))

    def __sub__(self, other: Operand) -> "Value":
        return self.op("Sub", self.like(other))

    def __mul__(self, other: Operand) -> "Value":
        return self.op("Mul", self.like(other))

    def __truediv__(self, other: Operand) -> "Value":
        return self.op("Div", self.like(other))

    def __rsub__(self, other: Operand) -> "Value":
        return self.like(other) - self

    def __rtruediv__(self, other: Operand) -> "Value":
        return self.like(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Value":
        return self.op("Neg")

    def __gt__(self, other: Operand) -> "Value":
        return self.op("Greater", self.like(other), dtype=bool)

    def __lt__(self, other: Operand) -> "Value":
        return self.op("Less", self.like(other), dtype=bool)

    def __ge__(self, other: Operand) -> "Value":
        return self.op("GreaterOrEqual", self.like(other), dtype=bool)

    def __matmul__(self, matrix: Operand) -> "Value":
        # onnxruntime folds scalar factors into a MatMul as float32, but leaves a Gemm alone.
        return self.op("Gemm", self.like(matrix))

    def affine(self, weights: Array, biases: Array) -> "Value":
        """`self @ weights + biases`, for a matrix."""
        return self.op("Gemm", self.like(weights), self.like(biases))

    def where(self, condition: "Value", otherwise: Operand) -> "Value":
        """This value where `condition` holds."""
        return condition.op("Where", self, self.like(otherwise), dtype=self.dtype)

    def minus(self, numbers: ArrayLike) -> "Value":
        """The difference, with the digits of both sides that this type cannot hold."""
        difference, lost = self - numbers, self._rounded_off(numbers)
        if lost.any():
            difference = difference - lost
        return difference if self.residue is None else difference + self.residue

    def replaced(self, condition: "Value", numbers: ArrayLike) -> "Value":
        """`numbers` where `condition` holds, with all their digits."""
        result, lost = self.like(numbers).where(condition, self), self._rounded_off(numbers)
        if self.residue is None and not lost.any():
            return result
        return replace(result, residue=self.like(lost).where(condition, self.residue or 0))

    def _rounded_off(self, numbers: ArrayLike) -> Array:
        finite = np.where(np.isfinite(numbers), numbers, 0.0)
        lost: Array = finite - finite.astype(self.dtype)
        return lost

    def columns(self, indices: Array) -> "Value":
        residue = None if self.residue is None else self.residue.columns(indices)
        return replace(self.take(indices, axis=1), residue=residue)

    def at_least(self, floor: Operand) -> "Value":
        return self.op("Max", self.like(floor))

    def is_nan(self) -> "Value":
        return self.op("IsNaN", dtype=bool)

    def reduce(self, how: str, axis: int = -1, keep: bool = True) -> "Value":
        """`how` is the end of an operator's name: "Sum", "Min", "LogSumExp" and so on."""
        return self.op(f"Reduce{how}", [axis], keepdims=int(keep))

    def argmax(self) -> "Value":
        """The first place of the largest value in each row."""
        return self.op("ArgMax", dtype=np.int64, axis=-1, keepdims=0)

    def take(self, indices: Operand, axis: int = 0) -> "Value":
        return self.op("Gather", indices, axis=axis)

    def reshape(self, *shape: int) -> "Value":
        """A length of 0 keeps that axis as it is."""
        return self.op("Reshape", shape)

    def length(self, axis: int = 0) -> "Value":
        return self.op("Shape", dtype=np.int64).take(axis)

    def lookup(self, table: Array, dtype: DTypeLike | None = None) -> "Value":
        """`table[self]`."""
        return self.graph.constant(table, dtype or table.dtype).take(self)


def concatenate(values: Sequence[Value], axis: int = -1) -> Value:
    return values[0].op("Concat", *map(values[0].like, values[1:]), axis=axis)


class Port(NamedTuple):
    """An input or output. Text in its shape names a length that may vary."""

    value: Value
    shape: Shape | None = None

    def declare(self, name: str | None = None) -> onnx.ValueInfoProto:
        element = _element_type(self.value.dtype)
        return helper.make_tensor_value_info(name or self.value.name, element, self.shape)


class Graph:
    """Collects nodes. Those that no output needs are left out of the finished graph."""

    def __init__(self) -> None:
        self._numbers = count()
        self._inputs: list[Port] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, Array] = {}

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Value:
        self._inputs.append(Port(Value(self, name, np.dtype(dtype)), shape))
        return self._inputs[-1].value

    def constant(self, values: ArrayLike, dtype: DTypeLike) -> Value:
        try:
            with np.errstate(over="raise"):
                array = np.asarray(values).astype(dtype, copy=False)
        except FloatingPointError:
            raise ValueError(
                "it has numbers beyond float32's range; pass dtype='float64'"
            ) from None
        constant = self._fresh("constant", array.dtype)
        self._constants[constant.name] = array
        return constant

    def value(self, operand: Operand, real: DTypeLike) -> Value:
        """Constants become int64 if they are whole, as indices and axes must be; else `real`."""
        if isinstance(operand, Value):
            return operand
        return self.constant(operand, np.int64 if np.asarray(operand).dtype.kind in "iu" else real)

    def node(self, kind: str, inputs: Sequence[Value], dtype: DTypeLike, **more: Any) -> Value:
        return self.nodes(kind, inputs, [dtype], **more)[0]

    def nodes(
        self, kind: str, inputs: Sequence[Value], dtypes: Sequence[DTypeLike], **more: Any
    ) -> list[Value]:
        """An operator with a result for each of `dtypes`. `more` holds its attributes and name."""
        results = [self._fresh(kind, dtype) for dtype in dtypes]
        more.setdefault("name", results[0].name)
        self._nodes.append(helper.make_node(kind, _names(inputs), _names(results), **more))
        return results

    def loop(
        self, trips: Operand, state: Sequence[Value], step: Callable[..., Sequence[Value]]
    ) -> list[Value]:
        """Replace `state` by `step(i, *state)` for each `i` below `trips`, and return the last.

        Values that `step` gives beyond the state are stacked, and returned after it.
        """
        outer, self._nodes = self._nodes, []
        trip, going = self._fresh("trip", np.int64), self._fresh("going", bool)
        before = [self._fresh("state", part.dtype) for part in state]
        goes_on, *after = (part.op("Identity") for part in (going, *step(trip, *before)))
        body = helper.make_graph(
            self._nodes,
            f"body_of_{trip.name}",
            [port.declare() for port in (Port(trip, ()), Port(going, ()), *map(Port, before))],
            [port.declare() for port in (Port(goes_on, ()), *map(Port, after))],
        )
        self._nodes = outer
        inputs = [self.value(trips, np.int64), self.constant(True, bool), *state]
        return self.nodes("Loop", inputs, [part.dtype for part in after], body=body)

    def finish(self, name: str, outputs: dict[str, Port]) -> onnx.GraphProto:
        needed = {port.value.name for port in outputs.values()}
        kept = [helper.make_node("Identity", [it.value.name], [key]) for key, it in outputs.items()]
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                kept.append(node)
                needed.update(_reads(node))
        constants = {key: array for key, array in self._constants.items() if key in needed}
        size = sum(array.nbytes for array in constants.values())
        if size > _MOST_BYTES:
            raise ValueError(f"its weights take {size:,} bytes, but ONNX holds {_MOST_BYTES:,}")
        return helper.make_graph(
            kept[::-1],
            name,
            [port.declare() for port in self._inputs],
            [port.declare(key) for key, port in outputs.items()],
            [numpy_helper.from_array(array, key) for key, array in constants.items()],
        )

    def _fresh(self, stem: str, dtype: DTypeLike) -> Value:
        return Value(self, f"{stem}_{next(self._numbers)}", np.dtype(dtype))


def _names(values: Iterable[Value]) -> list[str]:
    return [value.name for value in values]


def _reads(node: onnx.NodeProto) -> Iterable[str]:
    """The names that a node uses, also from within its body."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)
