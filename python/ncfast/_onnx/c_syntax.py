"""How C spells types, numbers, texts and the operators that work cell by cell."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

TYPES = {"float32": "float", "float64": "double", "int64": "int", "bool": "int"}

# `{f}` is the suffix of float functions, and `{t}` is the type of the result.
EXPRESSIONS = {
    "Cast": "({t}){0}",
    "Add": "({0} + {1})",
    "Sub": "({0} - {1})",
    "Mul": "({0} * {1})",
    "Div": "({0} / {1})",
    "Neg": "(-{0})",
    "Abs": "fabs{f}({0})",
    "Exp": "exp{f}({0})",
    "Log": "log{f}({0})",
    "Sqrt": "sqrt{f}({0})",
    "Tanh": "tanh{f}({0})",
    "Sigmoid": "(0.5{f} + 0.5{f} * tanh{f}(0.5{f} * {0}))",
    "Relu": "({0} < 0 ? 0 : {0})",
    "Max": "({0} < {1} ? {1} : {0})",
    "Min": "({0} > {1} ? {1} : {0})",
    "Clip": "({0} < {1} ? {1} : {0} > {2} ? {2} : {0})",
    "Where": "({0} ? {1} : {2})",
    "Greater": "({0} > {1})",
    "Less": "({0} < {1})",
    "GreaterOrEqual": "({0} >= {1})",
    "Equal": "({0} == {1})",
    "Not": "(!{0})",
    "And": "({0} && {1})",
    "Or": "({0} || {1})",
    "IsNaN": "(isnan({0}) != 0)",
    "IsInf": "(isinf({0}) != 0)",
}

_KEYWORDS = (
    "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|"
    "inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|"
    "union|unsigned|void|volatile|while"
)
_LONGEST_TEXT = 4095  # What C99 promises of a string literal.


def require_identifier(name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(rf"(?!({_KEYWORDS})$)[A-Za-z]\w*", name, re.A)):
        raise ValueError(
            "name must be a C identifier: a letter, then letters, digits or underscores, and no "
            f"keyword; got {name!r}"
        )


def suffix(dtype: np.dtype[Any]) -> str:
    return "f" if dtype == "float32" else ""


def number(value: Any) -> str:
    """A NumPy scalar, with the fewest digits that give it back."""
    if value.dtype.kind != "f":
        return str(int(value))
    if np.isnan(value):
        return "NAN"
    if np.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    usual = value == 0 or 1e-4 <= abs(value) < 1e7
    spell = np.format_float_positional if usual else np.format_float_scientific
    return spell(value, trim="0") + suffix(value.dtype)


def text(value: str) -> str:
    """A string literal in UTF-8. Octal escapes keep it ASCII, with no trigraph or comment."""
    encoded = value.encode()
    if len(encoded) > _LONGEST_TEXT:
        raise ValueError(f"C cannot hold the text {value[:20]!r}..., of {len(encoded):,} bytes")
    plain = {code for code in range(32, 127) if chr(code) not in '"\\?*'}
    return '"' + "".join(chr(it) if it in plain else f"\\{it:03o}" for it in encoded) + '"'


def table(declaration: str, cells: Iterable[str], indent: str = "") -> list[str]:
    """The lines of a static array."""
    lines = [f"{indent}static const {declaration} = {{", f"{indent} "]
    for cell in cells:
        if len(lines[-1]) + len(cell) > 98:
            lines.append(f"{indent} ")
        lines[-1] += f" {cell},"
    return [*lines, f"{indent}}};"]


def comment(words: str) -> list[str]:
    *lines, last = textwrap.wrap(words, 97, initial_indent="/* ", subsequent_indent="   ")
    return [*lines, f"{last} */"]


def bare(expression: str) -> str:
    """Without parentheses that enclose the whole."""
    depths = np.cumsum([(it == "(") - (it == ")") for it in expression])
    return expression[1:-1] if len(depths) > 1 and depths[:-1].all() else expression


def offset(index: str, start: int, stride: int = 1) -> str:
    """`start + stride * index`."""
    if index.isdigit():
        return str(start + stride * int(index))
    term = index if stride == 1 else f"{stride} * {index}"
    return f"({start} + {term})" if start else term


def flat(index: Sequence[str], shape: Sequence[int]) -> str:
    """The place of a cell in a row-major array."""
    terms = [offset(it, 0, int(np.prod(shape[k + 1 :]))) for k, it in enumerate(index)]
    return bare(" + ".join(term for term in terms if term != "0") or "0")
