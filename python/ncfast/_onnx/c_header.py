"""From a fitted estimator to a whole C header: its sizes, names, weights and functions."""

import re
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ncfast._base.estimator import Estimator
from ncfast._config import __version__
from ncfast._input.labels import classes_of
from ncfast._onnx import c_syntax as c
from ncfast._onnx.answers import Record
from ncfast._onnx.c_writer import Function, array
from ncfast._onnx.encoder import Encoder
from ncfast._onnx.methods import Methods, exporting, has_steps, methods_of

# The first of these that a model has is written to `out`, unless it only names the winner.
_OUTPUTS = ("predict_proba", "decision_function", "reconstruct", "predict", "transform")

_FINITE_MATH = """\
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "This model must see NaN and infinity: add -fno-finite-math-only"
#endif
"""

# A least-squares fit of the relative error on [0, 9], reweighted until the error is level.
# With the square spelt `x * x`, GCC turns the clamp into a branch, and does not vectorise at -O2.
_TANH = """\
/* Within 4e-7 of tanh. Unlike tanhf it is small, and compilers can vectorise it. */
static inline float NAME_tanh(float z) {
  const float size = fabsf(z) > 9 ? 9 : fabsf(z), x = copysignf(size, z), s = size * fabsf(x);
  const float p =
      1 + s * (0.1338398f + s * (0.003498996f + s * (2.066126e-05f + s * 1.3419819e-08f)));
  const float q =
      1 + s * (0.467173f + s * (0.025890205f + s * (0.00032910382f + s * 7.804728e-07f)));
  return x * p / q;
}
"""

_RESET = """\
/* All that a sequence remembers. It may be copied. */
typedef struct {
  REAL values[SIZE];
} NAME_state;

/* Starts a new sequence. */
static inline void NAME_reset(NAME_state *state) {
  for (int i = 0; i < SIZE; ++i) state->values[i] = 0;
}
"""

_LEVEL = """\
  for (int i = 0; i < SIZE; ++i) {
    const char *a = levels[i].word, *b = word;
    while (*a && *a == *b) ++a, ++b;
    if (levels[i].column == column && *a == *b) return levels[i].number;
  }
"""


def header(model: Estimator[Any], name: str, dtype: DTypeLike, output: str | None) -> str:
    c.require_identifier(name)
    with exporting(model, "to_c"):
        methods = methods_of(model, dtype, stateful=has_steps(model), for_c=True)
        record, real = methods.record, methods.graph.inputs[0].value.dtype
        output = _output(methods, output)
        function, sizes = _function(methods, name, output)
        classes = classes_of(model._fitted_core()) if "classes" in record else np.empty(0)
        labels = [it.decode("latin-1") if isinstance(it, bytes) else str(it) for it in classes]
        sizes |= {"n_classes": len(labels)} if labels else {}
        body = "\n".join(function.lines)
        parts = [
            c.comment(f"A fitted {record['kind']} in C99, written by ncfast {__version__}."),
            [f"#ifndef NCFAST_{name}_H", f"#define NCFAST_{name}_H", "", "#include <math.h>"],
            _FINITE_MATH.splitlines(),
            _require_double(name, body + "".join(function.tables)),
            [f"enum {{ {', '.join(f'{name}_{key} = {n}' for key, n in sizes.items())} }};"],
            _names(f"{name}_feature_name", record["feature_names"]),
            _names(f"{name}_class_name", labels),
            _levels(name, record, real),
            function.tables,
            _fill(_TANH, NAME=name) if f"{name}_tanh(" in body else [],
            _reset(methods, name),
            [*_signature(methods, name, output, function.stack_bytes), body, "}"],
            ["#endif"],
        ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _output(methods: Methods, wanted: str | None) -> str:
    ports = methods.ports
    if wanted is None:
        return next(it for it in _OUTPUTS if it in ports and ports[it].value is not methods.winners)
    if wanted not in list(ports):
        raise ValueError(f"output must be one of {list(ports)}; got {wanted!r}")
    return wanted


def _function(methods: Methods, name: str, output: str) -> tuple[Function, dict[str, int]]:
    """The statements of `predict` or `step`, and the lengths of `x` and `out`."""
    graph, (result, shape), state = methods.graph, methods.ports[output], methods.next_state
    real, width = graph.inputs[0].value.dtype, 0
    inputs = {"state": "state->values"}
    for value, (*_, columns) in graph.inputs[: -1 if state else None]:
        inputs[value.name] = f"(x + {width})" if width else "x"
        width += int(columns)
    sizes = {"n_features": width, "n_outputs": prod(n for n in shape if isinstance(n, int))}

    valid, after = methods.valid.value, state.value if state else None
    function = Function(
        name, graph, inputs, [it for it in (valid, result, methods.winners, after) if it]
    )
    with function.block(f"if (!{function.compute(valid).at(['0'])})"):
        with function.loops(sizes["n_outputs"]) as (i,):
            function.line(f"out[{i}] = NAN;")
        function.line("return -1;")
    answer = function.compute(result)
    winner = function.stored(function.compute(methods.winners)) if methods.winners else None
    kept = function.compute(after) if after else None
    function.assign(array("out", answer.shape, real), answer)
    if kept is not None:
        function.assign(array("state->values", kept.shape, real), kept)
    function.line(f"return {winner.at(['0'] * len(winner.shape)) if winner else 0};")
    return function, sizes


def _signature(methods: Methods, name: str, output: str, stack_bytes: int) -> list[str]:
    record, real = methods.record, c.TYPES[methods.graph.inputs[0].value.dtype.name]
    parameters = f"const {real} *x, {real} *out"
    takes = "one raw step" if methods.next_state else "one raw row"
    takes += " (the series, then exog)" if record["kind"] == "NARX" else ""
    words = (
        f"Takes {takes} of {name}_n_features numbers, and writes the {name}_n_outputs numbers of "
        f"`{output}`. Returns {'the index of the winner' if methods.winners else 0}, or -1 for "
        f"input that the model would refuse. Its locals take at most {stack_bytes} bytes of stack."
    )
    call = f"step({name}_state *state, {parameters})" if methods.next_state else None
    return [*c.comment(words), f"static inline int {name}_{call or f'predict({parameters})'} {{"]


def _fill(template: str, **blanks: object) -> list[str]:
    """In one pass, as the user's name may itself spell a blank."""
    return re.sub("|".join(blanks), lambda blank: str(blanks[blank[0]]), template).splitlines()


def _require_double(name: str, code: str) -> list[str]:
    if not re.search(r"\bdouble\b", code):
        return []
    return [f"typedef char {name}_needs_64_bit_double[sizeof(double) >= 8 ? 1 : -1];"]


def _reset(methods: Methods, name: str) -> list[str]:
    if methods.next_state is None:
        return []
    state, (_, size) = methods.next_state
    return _fill(_RESET, NAME=name, REAL=c.TYPES[state.dtype.name], SIZE=size)


def _names(function: str, names: list[str]) -> list[str]:
    if not names:
        return []
    return [
        "/* In UTF-8; null for an index that is out of range. */",
        f"static inline const char *{function}(int index) {{",
        *c.table("char *const names[]", map(c.text, names), "  "),
        f"  return index >= 0 && index < {len(names)} ? names[index] : 0;",
        "}",
    ]


def _levels(name: str, record: Record, real: np.dtype[Any]) -> list[str]:
    columns = Encoder.of(record).levels if "encoder" in record else {}
    entries = [
        f"{{{column}, {c.text(word)}, {c.number(real.type(number))}}}"
        for column, levels in columns.items()
        for word, number in levels.items()
    ]
    if not entries:
        return []
    kind = c.TYPES[real.name]
    fields = f"int column; const char *word; {kind} number;"
    return [
        "/* The number to pass for a word of a categorical column, which may be unknown. */",
        f"static inline {kind} {name}_level(int column, const char *word) {{",
        *c.table(f"struct {{ {fields} }} levels[]", entries, "  "),
        *_fill(_LEVEL, SIZE=len(entries)),
        f"  return {c.number(np.finfo(real).min)};",
        "}",
    ]
