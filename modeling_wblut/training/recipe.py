"""A training recipe's fields, and the values that each takes."""

import math
import os
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args, get_origin

from modeling_wblut.errors import UsageError

PURPOSES = {
    "new": "training a new model",
    "tune": "fine-tuning",
    "judge": "training the judge",
    "light_map": "training the light map",
    "taste": "learning a taste",
}
SOURCES = ("photos", "daylight", "scenery", "neutral", "pairs", "synthetic_photos")  # of truths
_ALL, _NETWORKS = tuple(PURPOSES), ("new", "tune", "judge", "light_map")
_JUDGED, _MODEL, _NEW, _TUNE = ("new", "tune", "judge"), ("new", "tune"), ("new",), ("tune",)
_AT_LEAST_ONE = ("epochs", "batch_size", "gradient_accumulation_steps", "checkpoint_steps", "cast_count", "load_size")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _field(default: Any, meaning: str, purposes: tuple[str, ...] = _NETWORKS) -> Any:
    return field(default=default, metadata={"help": meaning, "purposes": purposes})


@dataclass(frozen=True)
class TrainingRecipe:
    """The fields that `train` takes. Each has its `help`, and the `purposes` that it serves, as metadata.

    Stored runs lack the fields added since, so a new field's default must leave training as it was.

    >>> TrainingRecipe(init_from="default").purpose
    'tune'
    """

    # Data
    photos: tuple[str, ...] = _field((), "folders of everyday correct photos; with edits, the originals", _ALL)
    daylight: tuple[str, ...] = _field(
        (), "the same, taken outdoors: they get no lamps' casts, and keep their own white"
    )
    scenery: tuple[str, ...] = _field((), "the same, of streets and parks: these are also given a raw converter's look")
    neutral: tuple[str, ...] = _field((), "the same, but balanced by measurement; name one twice to weigh it up")
    pairs: tuple[str, ...] = _field((), "folders or Hub data sets of input/truth pairs")
    casts: tuple[str, ...] = _field((), "folders of photos with real casts, whose truths the teacher makes")
    intended: tuple[str, ...] = _field((), "folders of photos whose coloured light is meant, to be left alone", _JUDGED)
    graphics: tuple[str, ...] = _field((), "folders of pictures that are not photos, to be left alone", _JUDGED)
    edits: tuple[str, ...] = _field((), "output folders of `wblut review`, to learn a taste from", ("taste",))
    keep: tuple[str, ...] = _field((), "folders of any photos, whose results fine-tuning should not change", _TUNE)
    drawn_graphics: int = _field(0, "generated screenshots, charts and drawings, to be left alone", _JUDGED)
    balance: bool = _field(False, "draw less often from folders of more than 300 photos, so that none dominates")
    synthetic_photos: int = _field(0, "generated pictures, for trying the pipeline without data")
    max_pairs: int = _field(0, "train on a random choice of this many pairs; 0 takes all")
    load_size: int = _field(256, "longest side that pictures are stored at")
    validation_share: float = _field(0.05, "share of scenes held out")
    cast_count: int = _field(4096, "simulated casts in the bank")
    everyday_share: float = _field(0.0, "share of them that are lamps and mild mistakes, rather than wrong presets")
    uncast_share: float = _field(0.18, "share of simulated samples left correct")
    warmth: float = _field(0.0, "mireds by which `photos` are warmed under a wrong preset", _MODEL)
    teacher: str = _field("", "checkpoint that makes truths: it corrects `casts`, and `photos` half of the way")
    settle_whites: bool = _field(False, "make the nearly gray surfaces of such truths gray")
    patch_size: int = _field(0, "crop squares of this side, as the paper does; 0 crops at random scales")
    augment: bool = _field(True, "picture styles, collages, black masks and noise, beyond crops and flips")
    # Model (see WBLUTConfig)
    part: Literal["model", "judge", "light_map"] = _field("model", "what is trained: light_map is for --local", _ALL)
    init_from: str = _field("", "checkpoint to fine-tune, or 'default' for the shipped one", _ALL)
    encoder: Literal["histogram", "paper", "voting"] = _field("histogram", "scene classifier", _NEW)
    backbone: str = _field("facebook/dinov2-small", "Hub id or folder that a voting encoder starts from, or ''", _NEW)
    thumbnail_size: int = _field(64, "side of the encoder's input", _NEW)
    num_luts: int = _field(16, "basis LUTs", _NEW)
    lut_size: int = _field(9, "nodes on each axis of a basis LUT", _NEW)
    lut_space: Literal["rgb", "lab"] = _field("rgb", "colour space of the basis LUTs", _NEW)
    fusion: Literal["residual", "plain"] = _field("residual", "how basis LUTs are blended", _NEW)
    head_size: int = _field(256, "hidden width of the weight generator", _NEW)
    # Losses
    positive: Literal["same_cast", "hard", "easy"] = _field("same_cast", "how the positive is made", _MODEL)
    pixel_loss: Literal["delta_e", "l2"] = _field("delta_e", "a ΔE-like distance, or Eq. 3", _MODEL)
    loss_pixels: int = _field(256, "pixels of a thumbnail that the pixel loss samples; 0 takes all", _MODEL)
    supervise_triplet: bool = _field(True, "apply the pixel loss to positives and negatives too", _MODEL)
    triplet_weight: float = _field(0.1, "weight of the triplet loss in the first half of training", _MODEL)
    late_triplet_weight: float = _field(0.01, "and in the second half", _MODEL)
    triplet_margin: float = _field(0.5, "hinge of the triplet loss on unit features; 2 is no hinge", _MODEL)
    steadiness_weight: float = _field(
        0.0, "weight of the difference between a picture's and its crop's result", _JUDGED
    )
    keep_weight: float = _field(0.0, "weight of staying as `init_from` on other pictures; 0 lets it forget", _TUNE)
    smoothness_weight: float = _field(1.0, "weight of the smoothness loss", _MODEL)
    monotonicity_weight: float = _field(10.0, "weight of the monotonicity loss", _MODEL)
    # Optimisation
    epochs: int = _field(100, "passes over the anchors")
    batch_size: int = _field(32, "triplets in a batch, on each process")
    optimizer: Literal["muon", "adam"] = _field("muon", "muon uses AdamW for all but the weight matrices")
    learning_rate: float = _field(2e-3, "peak learning rate")
    backbone_rate: float = _field(0.01, "the backbone's share of it; 0 freezes the backbone", _MODEL)
    schedule: Literal["cosine", "constant"] = _field("cosine", "learning rate schedule")
    weight_decay: float = _field(0.05, "decoupled weight decay")
    max_gradient_norm: float = _field(5.0, "gradients are clipped to this norm; 0 leaves them")
    gradient_accumulation_steps: int = _field(1, "batches in an optimiser step")
    mixed_precision: Literal["auto", "no", "bf16", "fp16"] = _field(
        "auto", "auto takes accelerate's own setting; a CPU without bf16 does without"
    )
    seed: int = _field(0, "seeds the model, the order and every random draw of the data")
    # Running
    output_dir: str = _field("runs/default", "gets the model, and a checkpoint that a rerun resumes from", _ALL)
    save: Literal["best", "last"] = _field("best", "which model that is: the best on held-out scenes, or the last")
    checkpoint_steps: int = _field(1000, "steps between validations and checkpoints")
    num_workers: int = _field(0, "processes that decode pictures and make triplets")
    report_to: tuple[str, ...] = _field((), "accelerate trackers, such as tensorboard or wandb")

    @property
    def purpose(self) -> str:
        """A key of `PURPOSES`."""
        if self.part != "model":
            return self.part
        return "taste" if self.edits else "tune" if self.init_from else "new"

    def uses(self, name: str) -> bool:
        """Whether a field has any effect on this kind of run."""
        return self.purpose in _FIELDS[name].metadata["purposes"]


_FIELDS = {entry.name: entry for entry in fields(TrainingRecipe)}


def field_value(name: str, value: object) -> Any:
    """A field's checked value, from text or from a Python value."""
    if name not in _FIELDS:
        raise UsageError(f"{name} is not a field of a recipe: `wblut train --help` lists them")
    kind: Any = _FIELDS[name].type
    if get_origin(kind) is tuple:
        return tuple(_text(name, item) for item in (value if isinstance(value, list | tuple) else [value]))
    text = _text(name, value)
    if get_origin(kind) is Literal and text not in get_args(kind):
        raise UsageError(f"{name} must be one of {', '.join(get_args(kind))}, not {text!r}")
    if kind is bool:
        if text.lower() not in _BOOLEANS:
            raise UsageError(f"{name} must be true or false, not {text!r}")
        return _BOOLEANS[text.lower()]
    return _number(name, kind, text) if kind in (int, float) else text


def _text(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike) and not hasattr(value, "__float__"):
        raise UsageError(f"{name} cannot be {value!r}")
    return str(value)


def _number(name: str, kind: type, text: str) -> float:
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UsageError(f"{name} must be a {'whole ' if kind is int else ''}number, not {text!r}")
    if name != "warmth" and number < (least := int(name in _AT_LEAST_ONE)):
        raise UsageError(f"{name} must be at least {least}")
    if name.endswith("_share") and number > 1:
        raise UsageError(f"{name} must be at most 1")
    if name == "uncast_share" and number == 1:  # an anchor and its negative must differ
        raise UsageError(f"{name} must be below 1")
    return number
