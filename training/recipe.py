"""A training recipe: its fields, read from a YAML file and the command line."""

import argparse
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml

from modeling_wblut.errors import WBLUTError

CONFIGS = Path(__file__).with_name("configs")


def _field(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Recipe:
    # Data
    photos: tuple[str, ...] = _field((), "folders of everyday correct photos, for the simulator")
    daylight: tuple[str, ...] = _field((), "the same, taken outdoors: they get no lamps' casts, and a warmer truth")
    neutral: tuple[str, ...] = _field((), "the same, but balanced by measurement; name one twice to weigh it up")
    pairs: tuple[str, ...] = _field((), "folders or Hub data sets of input/truth pairs")
    casts: tuple[str, ...] = _field((), "folders of photos with real casts, whose truths the teacher makes")
    intended: tuple[str, ...] = _field((), "folders of photos whose coloured light is meant, to be left alone")
    graphics: tuple[str, ...] = _field((), "folders of pictures that are not photos, to be left alone")
    drawn_graphics: int = _field(0, "generated screenshots, charts and drawings, to be left alone")
    balance: bool = _field(False, "draw less often from folders of more than 300 photos, so that none dominates")
    synthetic_photos: int = _field(0, "generated pictures, for trying the pipeline without data")
    max_pairs: int = _field(0, "train on a random choice of this many pairs; 0 takes all")
    load_size: int = _field(256, "longest side that pictures are stored at")
    validation_share: float = _field(0.05, "share of scenes held out")
    cast_count: int = _field(4096, "simulated casts in the bank")
    everyday_share: float = _field(0.0, "share of them that are lamps and mild mistakes, rather than wrong presets")
    uncast_share: float = _field(0.18, "share of simulated samples left correct")
    warmth: float = _field(0.0, "mireds by which `photos` are warmed under a wrong preset")
    teacher: str = _field("", "checkpoint that makes truths: it corrects `casts`, and `photos` half of the way")
    settle_whites: bool = _field(False, "make the nearly gray surfaces of such truths gray")
    patch_size: int = _field(0, "crop squares of this side, as the paper does; 0 crops at random scales")
    augment: bool = _field(True, "picture styles, collages, black masks and noise, beyond crops and flips")
    # Model (see WBLUTConfig)
    init_from: str = _field("", "checkpoint to fine-tune, or 'default' for the shipped one; it sets the model's shape")
    encoder: Literal["histogram", "paper", "voting"] = _field("histogram", "scene classifier")
    backbone: str = _field("facebook/dinov2-small", "Hub id or folder that a new voting encoder starts from, or ''")
    thumbnail_size: int = _field(64, "side of the encoder's input")
    num_luts: int = _field(16, "basis LUTs")
    lut_size: int = _field(9, "nodes on each axis of a basis LUT")
    lut_space: Literal["rgb", "lab"] = _field("rgb", "colour space of the basis LUTs")
    fusion: Literal["residual", "plain"] = _field("residual", "how basis LUTs are blended")
    head_size: int = _field(256, "hidden width of the weight generator")
    # Losses
    positive: Literal["same_cast", "hard", "easy"] = _field("same_cast", "how the positive is made")
    pixel_loss: Literal["delta_e", "l2"] = _field("delta_e", "a ΔE-like distance, or Eq. 3")
    loss_pixels: int = _field(256, "pixels of a thumbnail that the pixel loss samples; 0 takes all")
    supervise_triplet: bool = _field(True, "apply the pixel loss to positives and negatives too")
    triplet_weight: float = _field(0.1, "weight of the triplet loss in the first half of training")
    late_triplet_weight: float = _field(0.01, "and in the second half")
    triplet_margin: float = _field(0.5, "hinge of the triplet loss on unit features; 2 is no hinge")
    steadiness_weight: float = _field(0.0, "weight of the difference between an anchor's result and its crop's")
    smoothness_weight: float = _field(1.0, "weight of the smoothness loss")
    monotonicity_weight: float = _field(10.0, "weight of the monotonicity loss")
    # Optimisation
    epochs: int = _field(100, "passes over the anchors")
    batch_size: int = _field(32, "triplets in a batch, on each process")
    optimizer: Literal["muon", "adam"] = _field("muon", "muon uses AdamW for all but the weight matrices")
    learning_rate: float = _field(2e-3, "peak learning rate")
    backbone_rate: float = _field(0.01, "the backbone's share of it; 0 freezes the backbone")
    schedule: Literal["cosine", "constant"] = _field("cosine", "learning rate schedule")
    weight_decay: float = _field(0.05, "decoupled weight decay")
    max_gradient_norm: float = _field(5.0, "gradients are clipped to this norm; 0 leaves them")
    gradient_accumulation_steps: int = _field(1, "batches in an optimiser step")
    mixed_precision: Literal["auto", "no", "bf16", "fp16"] = _field("auto", "auto takes accelerate's own setting")
    seed: int = _field(0, "seeds the model, the order and every random draw of the data")
    # Running
    output_dir: str = _field("runs/default", "gets the best model, and a checkpoint that a rerun resumes from")
    checkpoint_steps: int = _field(1000, "steps between validations and checkpoints")
    num_workers: int = _field(0, "data loader processes")
    report_to: tuple[str, ...] = _field((), "accelerate trackers, such as tensorboard or wandb")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> Any:
        raise WBLUTError(message)


def _boolean(text: str) -> bool:
    if not isinstance(value := yaml.safe_load(text), bool):
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return value


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="accelerate launch training/train.py", description="Train a wblut model.", allow_abbrev=False)
    parser.add_argument("--config", type=Path, default=CONFIGS / "default.yaml", help="YAML file of the fields below")
    for entry in fields(Recipe):
        options: dict[str, Any] = {"type": _boolean if entry.type is bool else entry.type}
        if get_origin(entry.type) is tuple:
            options = {"nargs": "*"}
        elif get_origin(entry.type) is Literal:
            options = {"choices": get_args(entry.type)}
        parser.add_argument(f"--{entry.name}", default=entry.default, help=entry.metadata["help"], **options)
    return parser


def parse_recipe(arguments: list[str]) -> Recipe:
    """The fields of `--config`, then those of the command line on top."""
    parser = _build_parser()
    path = parser.parse_args(arguments).config
    try:
        # Every value stays text, and gets the same checks as on the command line: YAML would misread `no` and `1e-4`.
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
        if not isinstance(settings, dict):
            raise WBLUTError("should hold lines of `field: value`")
        words = [
            word
            for name, value in settings.items()
            for word in ([f"--{name}", *map(str, value)] if isinstance(value, list) else [f"--{name}={value}"])
        ]
        values = parser.parse_args(words)
    except (OSError, yaml.YAMLError, WBLUTError) as error:
        raise WBLUTError(f"{path}: {' '.join(str(error).split())}") from error
    chosen = vars(parser.parse_args(arguments, values))
    del chosen["config"]
    chosen |= {name: tuple(value) for name, value in chosen.items() if isinstance(value, list)}
    recipe = Recipe(**chosen)
    for name in ("epochs", "batch_size", "gradient_accumulation_steps", "checkpoint_steps", "cast_count", "load_size"):
        if getattr(recipe, name) < 1:
            raise WBLUTError(f"{name} must be at least 1")
    if not (recipe.photos or recipe.daylight or recipe.neutral or recipe.pairs or recipe.synthetic_photos):
        raise WBLUTError(
            "no training data. Pass --photos FOLDER (correct photos) or --pairs FOLDER_OR_HUB_ID (inputs and truths), "
            f"or try the pipeline with --config {CONFIGS / 'smoke.yaml'}"
        )
    if recipe.casts and not recipe.teacher:
        raise WBLUTError("--casts needs a --teacher to make their truths, such as 'default'")
    return recipe
