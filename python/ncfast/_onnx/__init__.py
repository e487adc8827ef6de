"""Export to ONNX. Only `to_onnx` imports the rest of this package, and with it `onnx`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from ncfast._base.estimator import Estimator

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(
    model: Estimator[Any], *, dtype: DTypeLike = "float32", outputs: Sequence[str] | None = None
) -> "ModelProto":
    """A fitted model as an ONNX graph, with its scaling and labels inside.

    Needs the `onnx` extra.

    Parameters
    ----------
    model : a fitted ncfast estimator
    dtype : {"float32", "float64", "auto"}
        The type of the graph's inputs and real outputs. "auto" is the model's own.
    outputs : sequence of str, optional
        The methods to export, in order. By default all that the model has of `predict`,
        `predict_proba`, `decision_function`, `score_samples`, `transform` and `reconstruct`.

    Returns
    -------
    onnx.ModelProto
        Its input `X` is (rows, features) or (sequences, steps, features), in raw units; `NARX`
        takes `y` (steps, series) and `exog` (steps, inputs). Each output has the name and the
        shape of a method's result.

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

    return export(model, dtype, outputs)
