"""A graph in which formulas are written as they are in NumPy, for the ONNX and C back ends.

Operators have ONNX's names and meanings. `Loop` and `Mend` are the graph's own.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ncfast._input.arrays import Array

Operand: TypeAlias = "Value | ArrayLike"
Shape: TypeAlias = tuple[int | str, ...]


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
        cast = self.op("Cast", dtype=dtype)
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

    def part(self, start: int, stop: int | None = None, axis: int = 0) -> "Value":
        """`self[start:stop]` along an axis."""
        return self.op("Slice", [start], [2**31 - 1 if stop is None else stop], [axis])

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
    shape: Shape


class Block(NamedTuple):
    """The body of a node. It may also read values from outside."""

    parameters: list[Value]
    nodes: list["Node"]
    results: list[Value]


@dataclass(frozen=True)
class Node:
    kind: str
    inputs: list[Value]
    results: list[Value]
    attributes: dict[str, Any] = field(default_factory=dict)
    body: Block | None = None

    def reads(self) -> Iterator[str]:
        """The names that the node uses, also from within its body."""
        yield from (value.name for value in self.inputs)
        if self.body is not None:
            yield from (value.name for value in self.body.results)
            for inner in self.body.nodes:
                yield from inner.reads()


class Graph:
    """Collects nodes, each after those that it reads."""

    def __init__(self) -> None:
        self._numbers = count()
        self.inputs: list[Port] = []
        self.sequence: list[Node] = []
        self.constants: dict[str, Array] = {}
        self.refused_cells: list[Value] = []
        """For each input, which of its cells the model would refuse."""
        self.float64_is_sure = True
        """False if a runtime may compute float64 as float32."""
        self.float32_errors: list[float] = []
        """About how far such a runtime would be off, in each sum of weights that cancel."""

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Value:
        self.inputs.append(Port(Value(self, name, np.dtype(dtype)), shape))
        return self.inputs[-1].value

    def constant(self, values: ArrayLike, dtype: DTypeLike) -> Value:
        try:
            with np.errstate(over="raise"):
                array = np.asarray(values).astype(dtype, copy=False)
        except FloatingPointError:
            raise ValueError(
                "it has numbers beyond float32's range; pass dtype='float64'"
            ) from None
        constant = self._fresh("constant", array.dtype)
        self.constants[constant.name] = array
        return constant

    def value(self, operand: Operand, real: DTypeLike) -> Value:
        """Constants become int64 if they are whole, as indices and axes must be; else `real`."""
        if isinstance(operand, Value):
            return operand
        return self.constant(operand, np.int64 if np.asarray(operand).dtype.kind in "iu" else real)

    def node(self, kind: str, inputs: Sequence[Value], dtype: DTypeLike, **more: Any) -> Value:
        return self.nodes(kind, inputs, [dtype], **more)[0]

    def nodes(
        self,
        kind: str,
        inputs: Sequence[Value],
        dtypes: Sequence[DTypeLike],
        body: Block | None = None,
        **attributes: Any,
    ) -> list[Value]:
        """An operator with a result for each of `dtypes`."""
        results = [self._fresh(kind, dtype) for dtype in dtypes]
        self.sequence.append(Node(kind, list(inputs), results, attributes, body))
        return results

    def loop(
        self, trips: Operand, state: Sequence[Value], step: Callable[..., Sequence[Value]]
    ) -> list[Value]:
        """Replace `state` by `step(i, *state)` for each `i` below `trips`, and return the last.

        Values that `step` gives beyond the state are stacked, and returned after it. The state
        keeps its shapes. In ONNX, a loop of a fixed length that stacks nothing is unrolled.
        """
        inputs = [self.value(trips, np.int64), *state]
        body = self._block(inputs, step)
        return self.nodes("Loop", inputs, [part.dtype for part in body.results], body)

    def mend(
        self, table: Value, wrong: Value, sources: Sequence[Value], redo: Callable[..., Value]
    ) -> Value:
        """`table`, with `redo(*sources)` in the rows that are `wrong`. Only those are computed."""
        body = self._block(sources, lambda *rows: [redo(*rows)])
        return self.nodes("Mend", [table, wrong, *sources], [table.dtype], body)[0]

    def needed_for(self, outputs: Iterable[Value]) -> list[Node]:
        """The nodes without which the outputs cannot be computed, in order."""
        needed, kept = {value.name for value in outputs}, []
        for node in reversed(self.sequence):
            if any(value.name in needed for value in node.results):
                kept.append(node)
                needed.update(node.reads())
        return kept[::-1]

    def _block(self, like: Sequence[Value], compute: Callable[..., Sequence[Value]]) -> Block:
        outer, self.sequence = self.sequence, []
        parameters = [self._fresh("parameter", value.dtype) for value in like]
        results = [value.op("Identity") for value in compute(*parameters)]
        inner, self.sequence = self.sequence, outer
        return Block(parameters, inner, results)

    def _fresh(self, stem: str, dtype: DTypeLike) -> Value:
        return Value(self, f"{stem}_{next(self._numbers)}", np.dtype(dtype))
