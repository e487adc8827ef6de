"""Export to ONNX and C. Each family's formulas are written once, as a graph for both back ends.

The rest of this package is imported on first use, and only the ONNX back end needs `onnx`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from ncfast._base.estimator import Estimator

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(
    model: Estimator[Any],
    *,
    dtype: DTypeLike = "float32",
    outputs: Sequence[str] | None = None,
    stateful: bool = False,
) -> "ModelProto":
    """A fitted model as an ONNX graph, with its scaling and labels inside.

    Needs the `onnx` extra.

    Parameters
    ----------
    model : a fitted ncfast estimator
    dtype : {"float32", "float64", "auto"}
        The type of the graph's inputs and real outputs. "auto" is the model's own.
    outputs : sequence of str, optional
        The outputs, in order. By default all that the model has of `predict`, `predict_proba`,
        `decision_function`, `transform`, `reconstruct` and `score_samples`, and then `valid`.
    stateful : bool
        For RNNs, TDNNs and NARX: add an input `state`, which is zero at the start of a sequence,
        and an output `next_state` to pass with the next steps.

    Returns
    -------
    onnx.ModelProto
        Its input `X` is (rows, features) or (sequences, steps, features), in raw units; `NARX`
        takes `y` (steps, series) and `exog` (steps, inputs). Each output has the name and the
        shape of a method's result. `valid` is false for input that the model would refuse.

    Raises
    ------
    TypeError
        If `model` is not one of ncfast's estimators.
    ValueError
        If it is not fitted, or if ONNX cannot hold its labels, its numbers or its size.

    Warns
    -----
    UserWarning
        If the model was fitted on float64 data that float32 is too coarse for.
    """
    from ncfast._onnx.export import export

    return export(model, dtype, outputs, stateful)


def to_c(
    model: Estimator[Any],
    name: str = "model",
    *,
    dtype: DTypeLike = "float32",
    output: str | None = None,
) -> str:
    """A fitted model as the text of one C99 header, which allocates nothing and needs only math.h.

    Parameters
    ----------
    model : a fitted ncfast estimator
    name : str
        The prefix of every name in the header: a C identifier that starts with a letter.
    dtype : {"float32", "float64", "auto"}
        Whether inputs and outputs are `float` or `double`. "auto" is the model's own.
    output : str, optional
        The method whose result is written to `out`. By default a classifier's probabilities or,
        if it has none, its scores; a regressor's predictions; an autoencoder's reconstruction;
        and the `transform` of other models.

    Returns
    -------
    str
        It defines `int NAME_predict(const float *x, float *out)`, which takes one raw row and
        returns the winner's index, 0 if the model has no winners, or -1 for a row that the model
        would refuse. Sequence models and NARX have `NAME_state`, `NAME_reset` and `NAME_step`.

    Raises
    ------
    TypeError
        If `model` is not one of ncfast's estimators.
    ValueError
        If it is not fitted, if `name` or `output` is bad, or if `dtype` cannot hold its numbers.

    Warns
    -----
    UserWarning
        If the model was fitted on float64 data that float32 is too coarse for.
    """
    from ncfast._onnx.c_header import header

    return header(model, name, dtype, output)
