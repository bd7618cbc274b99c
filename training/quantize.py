"""The package's ONNX graph, with the backbone's products in 8 bits: a third of the size, and under half the time."""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from modeling_wblut import WBLUTModel
from modeling_wblut.backbone import WIDTH, Branch
from modeling_wblut.integrations.onnx import export_onnx

_LEVELS = 127  # on each side of zero
_GELU_DIP, _DIP_LEVELS = 0.17, 24  # how far GELU goes below zero, and the levels that this gets
_OPSET = 20  # the first with GELU as one operator
_RUNTIME_DOMAIN = "com.microsoft"  # onnxruntime's own operators


@torch.no_grad()
def _even_out(model: WBLUTModel, thumbnails: Tensor) -> None:
    """Move part of each channel's size from activations to weights (Xiao et al., 2023). The results stay the same.

    A few channels are twenty times as large as the rest, which 8 bits would leave with a dozen levels.
    """
    branches = [module for module in model.modules() if isinstance(module, Branch)]
    sizes: dict[nn.Module, Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda layer, inputs: sizes.update({layer: inputs[0].abs().amax(1).mean(0)}))
        for branch in branches
        for layer in (branch.widen, branch.narrow)
    ]
    model.estimate(thumbnails)
    for hook in hooks:
        hook.remove()

    def move(weight: Tensor, bias: Tensor, layer: nn.Linear) -> None:
        factors = (sizes[layer] / layer.weight.abs().amax(0)).sqrt()
        weight.movedim(0, -1).div_(factors)
        bias.div_(factors)
        layer.weight.mul_(factors)

    for branch in branches:
        move(branch.norm.weight, branch.norm.bias, branch.widen)
        if branch.attends:  # attention is linear in the values, where GELU is not
            move(branch.widen.weight[-WIDTH:], branch.widen.bias[-WIDTH:], branch.narrow)


@torch.no_grad()
def round_backbone(model: WBLUTModel, thumbnails: Tensor) -> None:
    """Put the backbone's matrices on the 8-bit grid, fitted to a few typical (B, 3, S, S) thumbnails.

    PyTorch and the 8-bit graph then share that rounding, and differ only by that of the activations.
    """
    _even_out(model, thumbnails)
    for branch in (module for module in model.modules() if isinstance(module, Branch)):
        for weight in (branch.widen.weight, branch.narrow.weight):
            step = weight.abs().amax(1, keepdim=True) / _LEVELS
            weight.div_(step).round_().mul_(step)


def halve_tables(data: bytes) -> bytes:
    """An ONNX file with its large tables stored as float16. onnxruntime widens them as it loads."""
    proto = onnx.load_from_string(data)
    for table in proto.graph.initializer:
        values = numpy_helper.to_array(table)
        if values.dtype == np.float32 and values.size > 2048:
            name = table.name
            table.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}_half"))
            proto.graph.node.insert(0, helper.make_node("Cast", [table.name], [name], to=onnx.TensorProto.FLOAT))
    return proto.SerializeToString()


def _product_in_8_bits(product: onnx.NodeProto, table: onnx.TensorProto, follows_gelu: bool) -> onnx.GraphProto:
    """The nodes and constants that replace a MatMul with a table.

    Each token gets its own range. onnxruntime's quantiser takes one for all, which DINOv2's few large tokens would set.
    """
    tokens, out, matrix = product.input[0], product.output[0], numpy_helper.to_array(table)
    steps, zero = np.abs(matrix).max(0) / _LEVELS, _DIP_LEVELS if follows_gelu else _LEVELS + 1
    constants = {
        "table": (matrix / steps).round().astype(np.int8),
        "table_zero": np.array(0, np.int8),  # optional, but onnxruntime 1.23 aborts without it on a CPU without VNNI
        "steps": steps,
        "last": np.array([-1]),
        "level": np.array(1 / (255 - zero), np.float32),
        "zero": np.array(zero, np.uint8),
    }
    if follows_gelu:
        constants["least"] = np.array(_GELU_DIP * (255 - zero) / zero, np.float32)
        plan: list[tuple[str, ...]] = [("tops", "ReduceMax", "tokens", "last"), ("peaks", "Max", "tops", "least")]
    else:
        plan = [("sizes", "Abs", "tokens"), ("peaks", "ReduceMax", "sizes", "last")]
    plan += [
        ("shares", "Div", "tokens", "peaks"),
        ("bytes", "QuantizeLinear", "shares", "level", "zero"),
        ("columns", "MatMulIntegerToFloat", "bytes", "table", "level", "steps", "zero", "table_zero"),
        ("out", "Mul", "columns", "peaks"),
    ]
    names = {name: f"{out}_{name}" for name in (*constants, *(step[0] for step in plan))}
    names |= {"tokens": tokens, "out": out}
    domains = {"MatMulIntegerToFloat": _RUNTIME_DOMAIN}
    nodes = [
        helper.make_node(kind, [names[name] for name in inputs], [names[result]], domain=domains.get(kind))
        for result, kind, *inputs in plan
    ]
    return onnx.GraphProto(node=nodes, initializer=[numpy_helper.from_array(v, names[n]) for n, v in constants.items()])


def export_quantized(model: WBLUTModel) -> bytes:
    """`export_onnx`, for a model from `round_backbone`. Only onnxruntime runs it."""
    proto = onnx.load_from_string(export_onnx(model, _OPSET))
    proto.opset_import.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))
    graph, rewritten = proto.graph, onnx.GraphProto()
    # The patches' own layer stays in float: its input is the colours.
    tables = {table.name: table for table in graph.initializer if not any(n % WIDTH for n in table.dims)}
    gelus = {node.output[0] for node in graph.node if node.op_type == "Gelu"}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in tables:
            rewritten.MergeFrom(_product_in_8_bits(node, tables[node.input[1]], node.input[0] in gelus))
        else:
            rewritten.node.append(node)
    used = {name for node in rewritten.node for name in node.input}
    rewritten.initializer.extend(table for table in graph.initializer if table.name in used)
    for field in ("node", "initializer", "value_info"):
        graph.ClearField(field)
    graph.MergeFrom(rewritten)
    return proto.SerializeToString()
