"""A model as an ONNX file."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from shallownet.formats.export import interface
from shallownet.formats.export.definitions import at_most, isnan
from shallownet.formats.export.guard import Guard
from shallownet.formats.export.onnx_nodes import Graph
from shallownet.formats.export.program import across, constant
from shallownet.functions import Model

_OPSET, _IR_VERSION = 17, 8


def onnx_bytes(model: Model, level: float | None, flags: bool, rounding: str | None) -> bytes:
    """In single precision if `rounding`, the report on its error, is given."""
    graph, values = Graph(single=rounding is not None), Guard(model).outputs(level, flags)
    y = values["y"]
    if model.classes is not None:
        values["undefined"] = across("any", isnan(y))
        values["deciding"] = at_most(0, y) if interface.by_sign(model) else y
        if (costs := interface.cost_factors(model)) is not None:
            values["deciding"] = y * constant(costs, "costs")
    tensors = dict(zip(values, graph.tensors(list(values.values())), strict=True))
    outputs = [
        declared(result(graph, tensors[name], name), graph.type, y.width)
        for name in ("y", "lower", "upper")
        if name in tensors
    ]
    if model.classes is not None:
        outputs.append(_label(graph, model, tensors))
    if flags:
        bits = graph.op("Cast", tensors["flags"], to=TensorProto.INT32)
        outputs.append(declared(graph.op("Reshape", bits, [-1], name="flags"), TensorProto.INT32))
    lines = interface.describe(model, "x[:, {}]", "y[:, {}]", 0, level, flags)
    facts = {
        "inputs": [each.name for each in model.inputs],
        "input_units": [each.unit for each in model.inputs],
        "categories": {each.name: each.categories for each in model.inputs if each.categories},
        "outputs": interface.output_names(model),
        "output_units": model.target_units or [""] * len(model.targets),
        "labels": interface.labels(model),
    }
    inputs = [declared("x", graph.type, len(model.inputs))]
    return document(graph, inputs, outputs, lines + (["", rounding] if rounding else []), facts)


def result(graph: Graph, tensor: str, name: str) -> str:
    """Make the tensor an output of this name.

    OpenCV and OpenVINO load a double graph and run it in floats without a word. Neither reads a
    constant that is text, so a double graph multiplies by a 1 written as text, and they refuse it.
    """
    if graph.single:
        return graph.op("Identity", tensor, name=name)
    text = graph.op("Constant", value_strings=["1"], name=f"{name}_needs_double_precision")
    return graph.op("Mul", tensor, graph.op("Cast", text, to=graph.type), name=name)


def declared(name: str, kind: int, *shape: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, ["batch", *shape])


def document(
    graph: Graph,
    inputs: Sequence[ValueInfoProto],
    outputs: Sequence[ValueInfoProto],
    lines: list[str],
    facts: Mapping[str, Any],
) -> bytes:
    """The file, with `lines` as its description and `facts` as JSON metadata."""
    model = helper.make_model(
        helper.make_graph(graph.nodes, "model", inputs, outputs, list(graph.constants.values())),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="shallownet",
        doc_string="\n".join(lines),
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    return bytes(model.SerializeToString())


def _label(graph: Graph, model: Model, tensors: dict[str, str]) -> ValueInfoProto:
    """Where y is NaN, the label is NaN or empty. Small runtimes have no text, so in single
    precision a text label gives way to its index, or -1."""
    if interface.by_sign(model):
        index = graph.op("Cast", tensors["deciding"], to=TensorProto.INT64)
    else:
        index = graph.op("ArgMax", tensors["deciding"], axis=1)
    index = graph.op("Reshape", graph.op("Where", tensors["undefined"], [-1], index), [-1])
    if (numbers := interface.numeric_labels(model)) is not None:
        labels, kind = np.append(numbers, np.nan), graph.type
    elif graph.single:
        index = graph.op("Cast", index, to=TensorProto.INT32, name="index")
        return declared(index, TensorProto.INT32)
    else:
        labels, kind = np.array([*interface.labels(model), ""], dtype=object), TensorProto.STRING
    return declared(graph.op("Gather", labels, index, name="label"), kind)
