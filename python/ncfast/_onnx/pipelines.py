"""An ncfast step of a pipeline that skl2onnx converts. It finds these through `Estimator`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import onnx
from skl2onnx import update_registered_converter
from skl2onnx.common import data_types
from sklearn.base import is_classifier, is_regressor

from ncfast._base.estimator import Estimator
from ncfast._onnx.export import export
from ncfast._onnx.methods import has_steps
from ncfast._onnx.onnx_writer import OPSET


def register(model: Estimator[Any]) -> Callable[..., list[Any]]:
    """Registers the model's class, and returns what declares its outputs."""
    alias = f"Ncfast{type(model).__name__}"

    def parse(scope: Any, model: Estimator[Any], inputs: list[Any], **_: Any) -> list[Any]:
        operator = scope.declare_local_operator(alias, model)
        operator.inputs = inputs
        operator.outputs.extend(outputs := _declare_outputs(model, scope, inputs))
        return outputs

    # Pipelines pass `zipmap` to every classifier. Probabilities are a tensor either way.
    options = {"zipmap": [True, False]}
    update_registered_converter(
        type(model), alias, keep_shapes, convert, parser=parse, options=options
    )
    return partial(_declare_outputs, model)


def keep_shapes(operator: Any) -> None:
    """The outputs were declared with their shapes."""


def convert(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < OPSET:
        raise ValueError(f"an ncfast step needs target_opset={OPSET} or later")
    graph = _graph(operator.raw_operator, operator.inputs)
    prefix: str = scope.get_unique_variable_name("ncfast") + "_"
    ends: dict[str, str] = {"X": operator.inputs[0].full_name}

    def renamed(name: str) -> str:
        return ends.get(name) or prefix + name

    for constant in graph.initializer:
        container.add_node("Constant", [], renamed(constant.name), value=constant)
    for node in graph.node:
        attributes = {it.name: onnx.helper.get_attribute_value(it) for it in node.attribute}
        inputs, outputs = ([*map(renamed, names)] for names in (node.input, node.output))
        container.add_node(node.op_type, inputs, outputs, op_version=OPSET, **attributes)
    for output, variable in zip(graph.output, operator.outputs, strict=True):
        shape = [-1, *variable.type.shape[1:]]
        constant = renamed(f"shape_of_{output.name}")
        container.add_initializer(constant, onnx.TensorProto.INT64, [len(shape)], shape)
        inputs = [renamed(output.name), constant]
        container.add_node("Reshape", inputs, variable.full_name, op_version=OPSET)


def _methods(model: Estimator[Any]) -> dict[str, str]:
    """The method behind each output, under skl2onnx's name for it."""
    if is_regressor(model) or not hasattr(model, "predict"):
        return {"variable": "predict" if is_regressor(model) else "transform"}
    for method in ("predict_proba", "decision_function", "transform"):
        if hasattr(model, method):
            chances = is_classifier(model) or method == "predict_proba"
            return {"label": "predict", "probabilities" if chances else "scores": method}
    return {"label": "predict"}


def _graph(model: Estimator[Any], inputs: list[Any]) -> onnx.GraphProto:
    reals = {data_types.FloatTensorType: "float32", data_types.DoubleTensorType: "float64"}
    if has_steps(model) or len(inputs) != 1 or type(inputs[0].type) not in reals:
        raise ValueError(
            f"in a pipeline, {type(model).__name__} must take one table of float32 or float64"
        )
    return export(model, reals[type(inputs[0].type)], [*_methods(model).values()], False).graph


def _declare_outputs(model: Estimator[Any], scope: Any, inputs: list[Any]) -> list[Any]:
    variables = []
    for name, output in zip(_methods(model), _graph(model, inputs).output, strict=True):
        tensor = output.type.tensor_type
        # As in skl2onnx, only labels may be a vector.
        columns = [it.dim_value for it in tensor.shape.dim[1:]] or [1] * (name != "label")
        kind = data_types._guess_type_proto(tensor.elem_type, [None, *columns])
        variables.append(scope.declare_local_variable(name, kind))
    return variables
