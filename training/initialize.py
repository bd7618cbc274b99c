"""The model that training starts from."""

from dataclasses import asdict
from inspect import signature

import torch
from safetensors.torch import load_file
from torch.nn import functional as F
from transformers.utils import cached_file

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTConfig, WBLUTModel
from modeling_wblut.encoders import ConvNorm, MobileNet
from modeling_wblut.errors import WBLUTError
from training.recipe import Recipe
from training.simulator import Simulator


def load_backbone(backbone: MobileNet, source: str) -> None:
    """Copy timm's weights, which come in the same order under other names."""
    weights = load_file(str(cached_file(source, "model.safetensors")))
    names = [("conv_stem", "bn1")]
    names += [(f"blocks.{stage}.{n}.conv", f"blocks.{stage}.{n}.bn1") for stage in (0, 1) for n in (0, 1)]
    parts = (f"blocks.2.{n}.{part}" for n in range(6) for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"))
    names += [(f"{part}.conv", f"{part}.bn") for part in parts if f"{part}.conv.weight" in weights]
    layers = [module for module in backbone.modules() if isinstance(module, ConvNorm)]
    for layer, sources in zip(layers, names, strict=True):
        for module, name in zip((layer.conv, layer.norm), sources, strict=True):
            module.load_state_dict({key: weights[f"{name}.{key}"] for key in module.state_dict()})


def build_model(recipe: Recipe, simulator: Simulator) -> WBLUTModel:
    if recipe.init_from:
        model = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT if recipe.init_from == "default" else recipe.init_from)
        if model.light_mapper is not None:  # it has a training of its own, and suits any global weights
            model.light_mapper.requires_grad_(False)
        return model
    shape = {name: value for name, value in asdict(recipe).items() if name in signature(WBLUTConfig).parameters}
    try:
        model = WBLUTModel(WBLUTConfig(**shape))
    except ValueError as error:
        raise WBLUTError(str(error)) from error
    if recipe.backbone:
        for module in model.modules():
            if isinstance(module, MobileNet):
                load_backbone(module, recipe.backbone)
    if recipe.fusion == "residual" and recipe.lut_space == "rgb":
        changes = torch.from_numpy(simulator.principal_changes(recipe.num_luts)).movedim(-1, 1)
        tables = F.interpolate(changes, size=recipe.lut_size, mode="trilinear", align_corners=True).movedim(1, -1)
        model.bases.tables.data[: len(tables)] = tables
    return model
