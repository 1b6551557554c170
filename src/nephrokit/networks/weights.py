"""Weights are stored once, as half-precision ONNX that keeps torch's parameter names."""

import io
import logging
import warnings
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import numpy_helper
from torch import nn

from nephrokit.errors import ModelError, TrainingError, one_line
from nephrokit.inference.card import Description, Model
from nephrokit.networks import building
from nephrokit.networks.slim import Network

_HALF = ".half"
_UNLIKELY = -2.0


def to_bytes(network: nn.Module, described: Description) -> bytes:
    if not described.is_panoptic:
        return to_onnx(network, described.input_px)
    file = io.BytesIO()  # as Detectron2 saves it, so that it also loads there
    torch.save({"model": network.get_submodule("body").state_dict()}, file)
    return file.getvalue()


def to_onnx(network: nn.Module, input_px: int | None = None) -> bytes:
    """Export unfolded, so that `to_torch` can undo it. ONNX Runtime folds when it loads."""
    network = network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    shape, free = (1, input_px, input_px) if input_px else (2, 64, 96), torch.export.Dim.DYNAMIC
    example = torch.zeros(*shape, 3, dtype=torch.uint8)
    any_size = None if input_px else ({0: free, 1: free, 2: free},)
    model = export(network, example, "probabilities", any_size)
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


def to_torch(model: Model) -> nn.Module:
    """A model's network in torch, for a GPU or for fine-tuning."""
    card = model.card
    stored = _checkpoint(model) if card.is_panoptic else _initializers(model)
    network = building.assembled([building.new_member(card) for _ in range(card.members)], card)
    try:
        missing = network.load_state_dict(stored, strict=False).missing_keys
    except RuntimeError as error:
        raise ModelError(f"{card.name} is another network: {one_line(error)[:300]}") from error
    # An export leaves out what the network never uses, but it runs as it was exported.
    if missing and card.is_panoptic:
        raise ModelError(f"{card.name} is another network: it lacks {missing[0]}.")
    return network.eval()


def _initializers(model: Model) -> dict[str, torch.Tensor]:
    return {
        tensor.name.removesuffix(_HALF): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(model.weights).graph.initializer
    }


def _checkpoint(model: Model) -> dict[str, torch.Tensor]:
    """Not by Detectron2's own loader, which runs whatever a file tells it to."""
    try:
        saved = torch.load(io.BytesIO(model.weights), "cpu", weights_only=True)
        return {f"body.{name}": value for name, value in saved.get("model", saved).items()}
    except Exception as error:  # an unpickler has many kinds
        raise ModelError(
            f"{model.card.name} is refused: it is damaged, or holds more than weights and could "
            "run code when it is loaded."
        ) from error


def inherit(network: Network, parent: Network) -> None:
    """Take over a network's weights. A channel that it lacks starts out unlikely."""
    body = {name: w for name, w in parent.state_dict().items() if not name.startswith("head.")}
    network.load_state_dict(body, strict=False)
    known = parent.head_by_channel()
    for name, (weight, bias) in network.head_by_channel().items():
        weight[:], bias[:] = known.get(name, (0, _UNLIKELY))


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
