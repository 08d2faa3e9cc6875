"""torch networks as ONNX graphs whose matrix products are int8."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import nn

from icdseq.corpora.arrays import Array
from icdseq.seq2seq.model.runtime import Graph

_WEIGHT_LIMIT = 63  # With all eight bits, processors without VNNI saturate and give other codes.
_HEADROOM = 1.1


class Recorder:
    """Runs a module on arrays, as a Graph does, and keeps the inputs as samples to quantise by."""

    def __init__(self, module: nn.Module, inputs: Mapping[str, Sequence[str]]) -> None:
        """`inputs` names each input, and its leading axes whose size varies."""
        self._module, self._inputs = module, inputs
        self._samples: list[Sequence[Array]] = []

    def __call__(self, *inputs: Array) -> list[Array]:
        self._samples.append(inputs)
        with torch.no_grad():
            outputs = self._module(*self._tensors(inputs))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    def export(self) -> Graph:
        return Graph(_quantise(self._trace(), self._samples))

    def _tensors(self, arrays: Sequence[Array]) -> tuple[torch.Tensor, ...]:
        return tuple(torch.from_numpy(array).to(next(self._module.parameters()).device) for array in arrays)

    def _trace(self) -> onnx.ModelProto:
        file = io.BytesIO()
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # The tracing exporter is deprecated, but twenty times as fast as its heir.
            torch.onnx.export(
                self._module,
                self._tensors(self._samples[0]),
                file,  # type: ignore[arg-type]
                input_names=list(self._inputs),
                dynamic_axes={name: dict(enumerate(axes)) for name, axes in self._inputs.items()},
                opset_version=17,
                dynamo=False,
            )
        graph = onnx.load_from_string(file.getvalue())
        for node in graph.graph.node:
            node.doc_string = ""  # It holds paths of the machine.
        return graph


def _quantise(model: onnx.ModelProto, samples: Sequence[Sequence[Array]]) -> bytes:
    """Scales are fixed from the samples. Scaling by each batch would let a line's neighbours change its codes.

    onnxruntime's `quantize_static` leaves the biases out of the products, which makes coding a tenth slower.
    """
    graph = model.graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    products = [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in weights]
    ranges = _ranges(model, sorted({node.input[0] for node in products}), samples)
    nodes = []
    for node in graph.node:
        if node not in products:
            nodes.append(node)
            continue
        source, matrix = node.input
        if f"{source}/scale" not in weights:
            low, high = ranges[source]
            weights[f"{source}/scale"] = np.array((high - low) / 255, np.float32)
            weights[f"{source}/zero"] = np.array(round(-low / (high - low) * 255), np.uint8)
            nodes.append(
                helper.make_node("QuantizeLinear", [source, f"{source}/scale", f"{source}/zero"], [f"{source}/int8"])
            )
        scale = np.maximum(np.abs(weights[matrix]).max(0), 1e-8) / _WEIGHT_LIMIT
        weights |= {f"{matrix}/int8": np.rint(weights[matrix] / scale).astype(np.int8), f"{matrix}/scale": scale}
        inputs = [f"{source}/int8", f"{matrix}/int8", f"{source}/scale", f"{matrix}/scale", f"{source}/zero"]
        nodes.append(helper.make_node("MatMulIntegerToFloat", inputs, node.output, domain="com.microsoft"))
    nodes = _fold_biases(nodes, set(weights))
    used = {name for node in nodes for name in node.input}
    kept = [numpy_helper.from_array(array, name) for name, array in weights.items() if name in used]
    opsets = [*model.opset_import, helper.make_opsetid("com.microsoft", 1)]
    quantised = helper.make_graph(nodes, graph.name, graph.input, graph.output, kept)
    return bytes(helper.make_model(quantised, opset_imports=opsets, ir_version=model.ir_version).SerializeToString())


def _fold_biases(nodes: list[onnx.NodeProto], weights: set[str]) -> list[onnx.NodeProto]:
    products = {node.output[0]: node for node in nodes if node.op_type == "MatMulIntegerToFloat"}
    kept = []
    for node in nodes:
        if node.op_type == "Add" and node.input[0] in weights and node.input[1] in products:
            products[node.input[1]].input.extend(["", node.input[0]])
            products[node.input[1]].output[0] = node.output[0]
        else:
            kept.append(node)
    return kept


def _ranges(
    model: onnx.ModelProto, names: list[str], samples: Sequence[Sequence[Array]]
) -> dict[str, tuple[float, float]]:
    probe = onnx.load_from_string(model.SerializeToString())
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    inputs = [each.name for each in model.graph.input]
    low, high = np.zeros(len(names)), np.full(len(names), 1e-3)
    for sample in samples:
        values = session.run(names, dict(zip(inputs, sample, strict=True)))
        low, high = np.minimum(low, [each.min() for each in values]), np.maximum(high, [each.max() for each in values])
    return dict(zip(names, zip((low * _HEADROOM).tolist(), (high * _HEADROOM).tolist(), strict=True), strict=True))
