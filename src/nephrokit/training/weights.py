"""Weights are stored once, as half-precision ONNX that keeps torch's parameter names."""

import logging
import warnings
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import numpy_helper

from nephrokit.errors import TrainingError, one_line
from nephrokit.inference.card import Model
from nephrokit.training.network import Network

_HALF = ".half"


def to_onnx(network: Network) -> bytes:
    """Export unfolded, so that `to_torch` can undo it. ONNX Runtime folds when it loads."""
    example = torch.zeros(2, 64, 96, 3, dtype=torch.uint8)
    free = torch.export.Dim.DYNAMIC
    network = network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    model = export(network, example, "probabilities", ({0: free, 1: free, 2: free},))
    _drop_zero_biases(model)
    _halve(model.graph)
    return bytes(model.SerializeToString())


def export(
    network: torch.nn.Module, example: torch.Tensor, output: str, dynamic_shapes: Any = None
) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (example,),
            input_names=["pixels"],
            output_names=[output],
            dynamic_shapes=dynamic_shapes,
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip_provenance(model.graph)
    return model


def to_torch(model: Model) -> Network:
    """A model's network in torch, for a GPU or for fine-tuning."""
    network = Network(len(model.card.decoding.classes), model.card.blocks)
    stored = {
        tensor.name.removesuffix(_HALF): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(model.weights).graph.initializer
    }
    names = [name for name in network.state_dict() if not name.endswith("num_batches_tracked")]
    network.load_state_dict({name: stored[name] for name in names})
    return network.eval()


def load_encoder(network: Network, repository: str) -> None:
    """Start the encoder from a ResNet on Hugging Face."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        network.load_state_dict(
            load_file(hf_hub_download(repository, "model.safetensors")), strict=False
        )
    except Exception as error:  # the hub's client has many kinds
        raise TrainingError(
            f"The encoder {repository} cannot be loaded ({one_line(error)}). "
            "Without a network, start from a shipped model with --model."
        ) from error


def _drop_zero_biases(model: onnx.ModelProto) -> None:
    """The exporter computes them at run time, which keeps ONNX Runtime from fusing layers."""
    stored = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Conv" and node.input[-1] not in stored:
            del node.input[2:]
    onnxscript.optimizer.remove_unused_nodes(model)


def _halve(graph: onnx.GraphProto) -> None:
    """Kernels only: they are nearly all of the size, and variances can overflow."""
    for tensor in graph.initializer:
        if len(tensor.dims) == 4:
            name = tensor.name
            half = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, name + _HALF))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def _strip_provenance(graph: onnx.GraphProto) -> None:
    """The exporter records stack traces, with the paths of the machine that trained."""
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
