"""The C back end: a graph for one row, as statements over arrays of fixed sizes.

A value stays an expression until it is needed more than once, so chains of arithmetic share a loop.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx import c_syntax as c
from ncfast._onnx.graph import Block, Graph, Node, Value
from ncfast._onnx.trace import Trace

Index: TypeAlias = Sequence[str]

_LONGEST_EXPRESSION = 60
# At -O2, GCC vectorises only loops of whole vectors, so a layer's units are padded to those.
_LANES = 4


@dataclass(frozen=True)
class Cells:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    at: Callable[[Index], str]
    """The C expression for one cell."""
    computed: bool = False
    """Whether reading a cell again would repeat arithmetic."""
    array: str | None = None
    """The array that holds just these cells in row-major order, if there is one."""
    padding: int = 0
    """How many more cells may be read, past the end of a single row."""

    def broadcast(self, index: Index) -> str:
        own = index[len(index) - len(self.shape) :]
        return self.at([it if n > 1 else "0" for it, n in zip(own, self.shape, strict=True)])


def array(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Cells:
    return Cells(shape, dtype, lambda index: f"{name}[{c.flat(index, shape)}]", array=name)


def _put(index: Index, axis: int, *places: str) -> Index:
    return [*index[:axis], *places, *index[axis + 1 :]]


class Function:
    """The body of one C function, and the constant tables that it reads."""

    def __init__(
        self, prefix: str, graph: Graph, inputs: dict[str, str], outputs: Sequence[Value]
    ) -> None:
        """`inputs` gives the C array for each input of the graph."""
        self.lines: list[str] = []
        self.tables: list[str] = []
        self.stack_bytes = 0
        self._prefix, self._graph, self._numbers = prefix, graph, count(1)
        self._depth, self._counters = 1, 0
        nodes = graph.needed_for(outputs)
        self._trace = Trace(graph, nodes)
        self._uses = Counter(name for node in nodes for name in node.reads())
        self._uses.update(value.name for value in outputs)
        self._table_names: dict[tuple[str, bytes], str] = {}
        self._cells = {
            value.name: array(inputs[value.name], self._trace[value].shape, value.dtype)
            for value, _ in graph.inputs
        }

    def compute(self, value: Value) -> Cells:
        """Writes whatever statements the value still needs."""
        self._write(self._graph.needed_for([value]))
        return self._read(value)

    def line(self, statement: str) -> None:
        target = statement.partition(" = ")[0]
        if self.lines and re.fullmatch(
            rf"{'  ' * self._depth}\w+ {re.escape(target)};", self.lines[-1]
        ):
            statement = self.lines.pop().split()[0] + " " + statement  # Joins its declaration.
        self.lines.append("  " * self._depth + statement)

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        start = len(self.lines)
        self.line(f"{head} {{")
        self._depth += 1
        yield
        self._depth -= 1
        if len(self.lines) > start + 2:
            self.line("}")
        elif len(joined := f"{self.lines[start][:-1]}{self.lines[-1].lstrip()}") <= 100:
            self.lines[start:] = [joined]
        else:
            self.lines[start] = self.lines[start][:-2]

    @contextmanager
    def loops(self, *shape: int) -> Iterator[Index]:
        index, outer = [], self._counters
        with ExitStack() as stack:
            for length in shape:
                index.append("0" if length == 1 else "ijklmnpqr"[self._counters])
                if (i := index[-1]) != "0":
                    stack.enter_context(self.block(f"for (int {i} = 0; {i} < {length}; ++{i})"))
                    self._counters += 1
            yield index
        self._counters = outer

    def assign(self, target: Cells, source: Cells) -> Cells:
        with self.loops(*target.shape) as index:
            self.line(f"{target.at(index)} = {c.bare(source.broadcast(index))};")
        return target

    def stored(self, cells: Cells, stem: str = "v") -> Cells:
        return self._copy(cells, stem) if cells.computed else cells

    def _copy(self, cells: Cells, stem: str) -> Cells:
        if not cells.padding:
            return self.assign(self._declare(cells.shape, cells.dtype, stem), cells)
        wide = replace(cells, shape=(1, cells.shape[1] + cells.padding), padding=0)
        return replace(self._copy(wide, stem), shape=cells.shape, padding=cells.padding)

    def _declare(self, shape: tuple[int, ...], dtype: np.dtype[Any], stem: str) -> Cells:
        name, size = f"{stem}{next(self._numbers)}", prod(shape)
        self.stack_bytes += size * (8 if dtype == "float64" else 4)
        self.line(f"{c.TYPES[dtype.name]} {name}{f'[{size}]' if size > 1 else ''};")
        return array(name, shape, dtype) if size > 1 else Cells(shape, dtype, lambda _: name)

    def _read(self, value: Value, role: str = "numbers") -> Cells:
        if value.name in self._cells:
            return self._cells[value.name]
        return self._constant(self._trace[value], role)

    def _constant(self, values: Array, role: str) -> Cells:
        cells, shape, dtype = values.ravel(), values.shape, values.dtype
        if (cells == cells[0]).all() or np.isnan(cells).all():
            literal = c.number(cells[0])
            return Cells(shape, dtype, lambda _: f"({literal})" if literal[0] == "-" else literal)
        if dtype.kind == "i" and len(strides := set(np.diff(cells).tolist())) == 1:
            line = int(cells[0]), strides.pop()
            return Cells(shape, dtype, lambda index: c.offset(_atom(c.flat(index, shape)), *line))

        @cache
        def table() -> Cells:
            key = dtype.name, cells.tobytes()
            if key not in self._table_names:
                name = self._table_names[key] = f"{self._prefix}_{role}{next(self._numbers)}"
                declaration = f"{c.TYPES[dtype.name]} {name}[{len(cells)}]"
                self.tables += c.table(declaration, map(c.number, cells))
            return array(self._table_names[key], shape, dtype)

        return Cells(shape, dtype, lambda index: table().at(index))

    def _write(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            first = node.results[0]
            if first.name in self._cells or self._trace.is_fixed(first):
                continue
            if node.body is None:
                results = [self._operator(node, self._trace[first].shape, first.dtype)]
            else:
                results = (self._mend if node.kind == "Mend" else self._loop)(node, node.body)
            for value, cells in zip(node.results, results, strict=True):
                self._cells[value.name] = (
                    self.stored(cells) if self._uses[value.name] > 1 else cells
                )

    def _operator(self, node: Node, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Cells:
        kind, x, axis = node.kind, self._read(node.inputs[0]), self._trace.axis_of(node) or 0
        if kind in c.EXPRESSIONS:
            return self._elementwise(kind, [self._read(it) for it in node.inputs], shape, dtype)
        if kind in ("Identity", "Reshape", "Squeeze", "Unsqueeze"):
            return self._reshaped(x, shape)
        if kind in ("Gemm", "MatMul"):
            return self._product(node, shape)
        if kind.startswith("Reduce"):
            return self._reshaped(self._reduced(kind.removeprefix("Reduce"), x, axis), shape)
        if kind == "ArgMax":
            return self._reshaped(self._argmax(x, axis), shape)
        if kind in ("Softmax", "LogSoftmax"):
            return self._softmax(x, axis, logs=kind == "LogSoftmax")
        if kind == "Concat":
            return self._joined([self._read(it) for it in node.inputs], shape, axis)
        if kind == "Gather":
            return self._gathered(x, self._places(node.inputs[1], x.shape[axis]), shape, axis)
        if kind == "Slice":
            start = slice(self._trace[node.inputs[1]].item(), None).indices(x.shape[axis])[0]
            places = self._constant(start + np.arange(shape[axis]), "places")
            return self._gathered(x, places, shape, axis)
        if kind == "Transpose":
            back = np.argsort(node.attributes.get("perm", range(len(shape))[::-1]))
            return Cells(shape, dtype, lambda index: x.at([index[k] for k in back]), x.computed)
        if kind == "Expand":
            return Cells(shape, dtype, self.stored(x).broadcast)
        raise ValueError(f"C has no form for its {kind}")

    def _elementwise(
        self, kind: str, operands: Sequence[Cells], shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> Cells:
        form = c.EXPRESSIONS[kind].replace("tanh{f}", f"{self._prefix}_tanh")
        form = form if dtype == "float32" else c.EXPRESSIONS[kind]

        def is_shared(k: int, it: Cells) -> bool:
            long = it.computed and len(it.at(["i"] * len(it.shape))) > _LONGEST_EXPRESSION
            return long or form.count(f"{{{k}}}") > 1 or prod(it.shape) < prod(shape)

        ready = [self.stored(it) if is_shared(k, it) else it for k, it in enumerate(operands)]

        def at(index: Index) -> str:
            cells = [it.broadcast(index) for it in ready]
            cells = [c.bare(it) for it in cells] if "({0})" in form else cells
            return form.format(*cells, f=c.suffix(dtype), t=c.TYPES[dtype.name])

        padding = ready[0].padding if kind in ("Tanh", "Relu") else 0
        return Cells(shape, dtype, at, computed=True, padding=padding)

    def _reshaped(self, x: Cells, shape: tuple[int, ...]) -> Cells:
        if x.shape == shape:
            return x
        if x.array is not None:
            return array(x.array, shape, x.dtype)
        if [n for n in shape if n > 1] != [n for n in x.shape if n > 1]:
            return self._reshaped(self._copy(x, "v"), shape)

        def at(index: Index) -> str:
            long_axes = (it for it, n in zip(index, shape, strict=True) if n > 1)
            return x.at([next(long_axes) if n > 1 else "0" for n in x.shape])

        return replace(x, shape=shape, at=at, padding=0)

    def _places(self, value: Value, length: int) -> Cells:
        """Negative places count from the end."""
        if self._trace.is_fixed(value):
            return self._constant(np.asarray(self._trace[value] % length), "places")
        places = self.stored(self._read(value))
        return replace(places, at=lambda index: f"({places.at(index)} + {length}) % {length}")

    def _gathered(self, x: Cells, places: Cells, shape: tuple[int, ...], axis: int) -> Cells:
        x, end = self.stored(x) if prod(shape) > prod(x.shape) else x, axis + len(places.shape)

        def at(index: Index) -> str:
            return x.at([*index[:axis], _atom(places.at(index[axis:end])), *index[end:]])

        return Cells(shape, x.dtype, at, x.computed)

    def _joined(self, parts: Sequence[Cells], shape: tuple[int, ...], axis: int) -> Cells:
        whole, start = self._declare(shape, parts[0].dtype, "joined"), 0
        for part in parts:
            with self.loops(*part.shape) as index:
                place = _put(index, axis, c.offset(index[axis], start))
                self.line(f"{whole.at(place)} = {c.bare(part.at(index))};")
            start += part.shape[axis]
        return whole

    def _product(self, node: Node, shape: tuple[int, ...]) -> Cells:
        """The innermost loop runs along a row of weights, which compilers vectorise."""
        x, (_, *others) = self.stored(self._read(node.inputs[0])), node.inputs
        if self._trace[others[0]].ndim != 2:
            raise ValueError("C has no form for its product of stacked matrices")
        units, depth = shape[-1], x.shape[-1]
        is_layer = shape == (1, units) and units > _LANES and all(map(self._trace.is_fixed, others))
        padding = -units % _LANES if is_layer else 0
        weights, *biases = map(self._padded, others, ("weights", "biases"), [padding] * 2)
        net = self._declare((*shape[:-1], units + padding), x.dtype, "net")
        self.assign(net, biases[0] if biases else self._constant(np.zeros((), x.dtype), "biases"))

        # Several inputs at a time spare the loads and stores of the sums.
        whole = depth - depth % _LANES
        for start, groups, size in [(0, whole // _LANES, _LANES), (whole, 1, depth - whole)]:
            if groups and size:
                with self.loops(*shape[:-1], groups, net.shape[-1]) as (*row, group, j):
                    places = [c.offset(group, start + k, size) for k in range(size)]
                    terms = [f"{x.at([*row, k])} * {weights.at([k, j])}" for k in places]
                    self.line(f"{net.at([*row, j])} += {' + '.join(terms)};")
        return replace(net, shape=shape, padding=padding)

    def _padded(self, value: Value, role: str, padding: int) -> Cells:
        if not padding:
            return self._read(value, role)
        return self._constant(
            np.pad(np.atleast_2d(self._trace[value]), [(0, 0), (0, padding)]), role
        )

    def _reduced(self, how: str, x: Cells, axis: int) -> Cells:
        """The axis is kept, with a length of 1."""
        shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        if x.shape == shape and how != "SumSquare":
            return x
        if how == "Mean":
            length = self._constant(np.array(x.shape[axis], x.dtype), "length")
            return self._elementwise("Div", [self._reduced("Sum", x, axis), length], shape, x.dtype)
        if how == "LogSumExp":
            top, _, total = self._exponentials(x, axis)
            log = self._elementwise("Log", [total], shape, x.dtype)
            return self._elementwise("Add", [top, log], shape, x.dtype)
        x = x if how == "Sum" else self.stored(x)
        result = self._declare(shape, x.dtype, how.lower())
        with self.loops(*shape) as index:
            own = result.at(index)
            self.line(f"{own} = {x.at(index) if how in ('Min', 'Max') else 0};")
            with self.loops(x.shape[axis]) as (k,):
                cell = x.at(_put(index, axis, k))
                if how in ("Min", "Max"):
                    self.line(f"{own} = {c.bare(c.EXPRESSIONS[how].format(own, cell))};")
                else:
                    self.line(f"{own} += {c.bare(cell) if how == 'Sum' else f'{cell} * {cell}'};")
        return result

    def _exponentials(self, x: Cells, axis: int) -> tuple[Cells, Cells, Cells]:
        """The largest cell, `exp(x - largest)`, and its sum."""
        x = self.stored(x)
        top = self._reduced("Max", x, axis)
        shifted = self._elementwise("Sub", [x, top], x.shape, x.dtype)
        powers = self.stored(self._elementwise("Exp", [shifted], x.shape, x.dtype), "powers")
        return top, powers, self._reduced("Sum", powers, axis)

    def _softmax(self, x: Cells, axis: int, logs: bool) -> Cells:
        if logs:
            x = self.stored(x)
            operands = [x, self._reduced("LogSumExp", x, axis)]
            return self._elementwise("Sub", operands, x.shape, x.dtype)
        return self._elementwise("Div", self._exponentials(x, axis)[1:], x.shape, x.dtype)

    def _argmax(self, x: Cells, axis: int) -> Cells:
        shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        if x.shape == shape:
            return self._constant(np.zeros(shape, np.int64), "best")
        x, best = self.stored(x), self._declare(shape, np.dtype(np.int64), "best")
        with self.loops(*shape) as index:
            self.line(f"{best.at(index)} = 0;")
            with self.loops(x.shape[axis]) as (k,):
                new, old = (x.at(_put(index, axis, it)) for it in (k, best.at(index)))
                self.line(f"if ({new} > {old}) {best.at(index)} = {k};")
        return best

    def _call(self, body: Block, arguments: Sequence[Cells]) -> list[Cells]:
        self._cells.update(zip((it.name for it in body.parameters), arguments, strict=True))
        self._write(body.nodes)
        return [self._read(value) for value in body.results]

    def _mend(self, node: Node, body: Block) -> list[Cells]:
        table, wrong, *sources = (self._read(value) for value in node.inputs)
        table, sources = self._copy(table, "mended"), [self.stored(it) for it in sources]
        with self.block(f"if ({c.bare(wrong.at(['0']))})"):
            self.assign(table, self._call(body, sources)[0])
        return [table]

    def _loop(self, node: Node, body: Block) -> list[Cells]:
        state = [self._copy(self._read(value), "carried") for value in node.inputs[1:]]
        stacked = node.results[len(state) :]
        stacks = [self._declare(self._trace[it].shape, it.dtype, "stacked") for it in stacked]
        with self.loops(self._trace[node.inputs[0]].item()) as (trip,):
            results = self._call(body, [Cells((), np.dtype(np.int64), lambda _: trip), *state])
            # A new value may read any part of the old state, so all are made first.
            after = [self._copy(it, "next") for it in results]
            for stack, cells in zip(stacks, after[len(state) :], strict=True):
                with self.loops(*cells.shape) as index:
                    self.line(f"{stack.at([trip, *index])} = {cells.at(index)};")
            for target, cells in zip(state, after, strict=False):
                self.assign(target, cells)
        return state + stacks


def _atom(expression: str) -> str:
    """In parentheses, unless it can be multiplied as it is."""
    return (
        expression
        if " " not in expression or c.bare(expression) != expression
        else f"({expression})"
    )
