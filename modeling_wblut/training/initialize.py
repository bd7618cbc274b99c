"""The model that training starts from."""

from dataclasses import asdict
from inspect import signature
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional as F

from modeling_wblut.backbone import Backbone
from modeling_wblut.configuration_wblut import WBLUTConfig
from modeling_wblut.encoders import VotingEncoder
from modeling_wblut.errors import WBLUTError
from modeling_wblut.methods import DEFAULT_CHECKPOINT, load_checkpoint
from modeling_wblut.modeling_wblut import WBLUTModel
from modeling_wblut.simulation.simulator import Simulator

from .recipe import TrainingRecipe


def load_model(name: str) -> WBLUTModel:
    return load_checkpoint(DEFAULT_CHECKPOINT if name == "default" else name)


def build_model(recipe: TrainingRecipe, simulator: Simulator, resumes: bool = False) -> WBLUTModel:
    """A run that resumes starts from its own best model, as `init_from` may have changed since, or be gone."""
    source = str(Path(recipe.output_dir).absolute()) if resumes else recipe.init_from
    model = load_model(source) if source else _new_model(recipe, simulator)
    if model.light_mapper is not None:  # it has a training of its own, and suits any global weights
        model.light_mapper.requires_grad_(False)
    if isinstance(model.encoder, VotingEncoder):
        model.encoder.backbone.requires_grad_(recipe.backbone_rate > 0)
    return model


def _new_model(recipe: TrainingRecipe, simulator: Simulator) -> WBLUTModel:
    shape = {name: value for name, value in asdict(recipe).items() if name in signature(WBLUTConfig).parameters}
    try:
        model = WBLUTModel(WBLUTConfig(**shape))
    except ValueError as error:
        raise WBLUTError(str(error)) from error
    if recipe.fusion == "residual" and recipe.lut_space == "rgb":
        changes = torch.from_numpy(simulator.principal_changes(recipe.num_luts)).movedim(-1, 1)
        tables = F.interpolate(changes, size=recipe.lut_size, mode="trilinear", align_corners=True).movedim(1, -1)
        model.bases.tables.data[: len(tables)] = tables
    if isinstance(model.encoder, VotingEncoder) and recipe.backbone:
        load_dinov2(model.encoder.backbone, recipe.backbone)
    return model


def load_dinov2(backbone: Backbone, source: str) -> None:
    """Fill a backbone from the first layers of facebook/dinov2-small, as a Hub id or a folder."""
    from transformers.utils import cached_file

    try:
        stored = load_file(str(cached_file(source, "model.safetensors")))
    except OSError as error:
        raise WBLUTError(f"backbone {source} cannot be loaded: {str(error).splitlines()[0]}") from error
    positions = stored["embeddings.position_embeddings"][0].float()
    old_side, side = (round((len(table) - 1) ** 0.5) for table in (positions, backbone.positions))
    grid = F.interpolate(positions[1:].T.reshape(1, -1, old_side, old_side), size=side, mode="bicubic")
    weights = {
        "positions": torch.cat([positions[:1] + stored["embeddings.cls_token"][0], grid[0].flatten(1).T]),
        "embed.weight": stored["embeddings.patch_embeddings.projection.weight"].flatten(1),
        "embed.bias": stored["embeddings.patch_embeddings.projection.bias"],
        **{f"norm.{kind}": stored[f"layernorm.{kind}"] for kind in ("weight", "bias")},
    }
    attention = {"widen": [f"attention.attention.{part}" for part in ("query", "key", "value")]}
    attention |= {"narrow": ["attention.output.dense"], "norm": ["norm1"]}
    mlp = {"widen": ["mlp.fc1"], "narrow": ["mlp.fc2"], "norm": ["norm2"]}
    for index in range(len(backbone.branches)):
        layer, half = f"encoder.layer.{index // 2}", index % 2
        weights[f"branches.{index}.scale"] = stored[f"{layer}.layer_scale{half + 1}.lambda1"]
        for ours, theirs in (attention, mlp)[half].items():
            for kind in ("weight", "bias"):
                weights[f"branches.{index}.{ours}.{kind}"] = torch.cat([stored[f"{layer}.{n}.{kind}"] for n in theirs])
    backbone.load_state_dict(weights)
