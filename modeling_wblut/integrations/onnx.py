"""Export to ONNX: a thumbnail in, a LUT out, with standard operators only."""

import copy
import logging
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from modeling_wblut.errors import MissingExtraError
from modeling_wblut.modeling_wblut import WBLUTModel

OPSET = 18


class _ThumbnailToLUT(nn.Module):
    def __init__(self, model: WBLUTModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, thumbnail: Tensor) -> Any:
        return self.model.assess_tensors(thumbnail)


class _ThumbnailToLightMap(_ThumbnailToLUT):
    def forward(self, thumbnail: Tensor) -> Any:
        return self.model.light_mapper(thumbnail)[:2]  # type: ignore[misc]


def export_onnx(model: WBLUTModel, opset: int = OPSET) -> bytes:
    """An ONNX file. Input `thumbnail`: (batch, 3, S, S) sRGB in 0..1. The outputs are those of an `Assessment`."""
    return _export(_ThumbnailToLUT, model, ["lut", "forced_lut", "remarks"], opset)


def export_light_map(model: WBLUTModel) -> bytes:
    """A second graph, for mixed light: from the globally corrected `thumbnail` to a `LightMap`'s `grid` and `tint`."""
    return _export(_ThumbnailToLightMap, model, ["grid", "tint"])


def _export(wrapper: type[nn.Module], model: WBLUTModel, outputs: list[str], opset: int = OPSET) -> bytes:
    try:
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise MissingExtraError("ONNX export", "export") from error
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the torchvision operators that it lacks
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            wrapper(copy.deepcopy(model)).to("cpu", torch.float32).eval(),
            (torch.rand(2, 3, model.thumbnail_size, model.thumbnail_size),),
            input_names=["thumbnail"],
            output_names=outputs,
            dynamic_shapes=({0: "batch"},),
            opset_version=opset,
            verbose=False,
        )
    proto = program.model_proto  # type: ignore[union-attr]
    graph = proto.graph
    # The exporter's notes hold stack traces, with the paths of the machine that exported.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
    return proto.SerializeToString()
