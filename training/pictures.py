"""The training pictures, decoded once into a memory-mapped `datasets` table, and split by scene."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset, Features, Value, concatenate_datasets
from datasets.exceptions import DatasetGenerationError

from modeling_wblut import WBLUTModel
from modeling_wblut.errors import WBLUTError, naming
from modeling_wblut.evaluation.pairs import Pair, find_pairs, find_photos
from modeling_wblut.media.photo import open_photo
from modeling_wblut.methods import load_checkpoint
from training.recipe import Recipe

# `input` is empty for a correct photo, whose casts the simulator makes. `scene` is a checksum of the truth, so that
# copies of one scene under several names land on one side of the split. `rebalanced` is the truth after a teacher.
FEATURES = Features(
    scene=Value("int64"),
    height=Value("int32"),
    width=Value("int32"),
    truth=Value("large_binary"),
    input=Value("large_binary"),
    rebalanced=Value("large_binary"),
)
_TEACHER_STRENGTH = 0.5  # the teacher errs too, so a truth goes only part of the way
_OPEN_GATE = [-1001.0, -1000.0]  # these photos look right, so a gate would leave most of them as they are


def _row(
    scene: int, truth: np.ndarray, cast: np.ndarray | None = None, rebalanced: np.ndarray | None = None
) -> dict[str, Any]:
    pictures = {"truth": truth, "input": cast, "rebalanced": rebalanced}
    pixels = {column: b"" if picture is None else picture.tobytes() for column, picture in pictures.items()}
    return {"scene": scene, "height": truth.shape[0], "width": truth.shape[1], **pixels}


def _decode(
    items: tuple[Path | Pair, ...], load_size: int, teacher: WBLUTModel | None, versions: int
) -> Iterator[dict[str, Any]]:
    """`versions` only enters the cache's fingerprint, so that edited files are read again."""
    for item in items:
        with naming(path := item.truth if isinstance(item, Pair) else item):
            truth = open_photo(path).preview(load_size)
        scene, cast = zlib.crc32(truth.tobytes()), None
        if isinstance(item, Pair):
            with naming(item.input):
                photo = open_photo(item.input)
                cast, truth = item.align(photo.preview(load_size), truth, photo.size)
        yield _row(scene, truth, cast, teacher.correct(truth, _TEACHER_STRENGTH) if teacher else None)


def _load(items: list[Path] | list[Pair], load_size: int, teacher: WBLUTModel | None) -> Dataset:
    files = [path for item in items for path in ((item.input, item.truth) if isinstance(item, Pair) else (item,))]
    versions = zlib.crc32(repr([(path.stat().st_mtime_ns, path.stat().st_size) for path in files]).encode())
    arguments = {"items": tuple(items), "load_size": load_size, "teacher": teacher, "versions": versions}
    try:
        return Dataset.from_generator(_decode, FEATURES, gen_kwargs=arguments, writer_batch_size=64)
    except DatasetGenerationError as error:
        raise error.__cause__ or error from None


def _synthetic(count: int) -> Dataset:
    """Patchworks of muted colours, lit by white light."""
    rng = np.random.default_rng(0)
    patches = rng.uniform(30, 220, (count, 8, 8, 1)) * np.exp(rng.normal(0, 0.15, (count, 8, 8, 3)))
    pictures = patches.clip(0, 255).astype(np.uint8).repeat(8, 1).repeat(8, 2)
    return Dataset.from_list([_row(zlib.crc32(picture), picture) for picture in pictures], FEATURES)


class Pictures:
    """All sources of a recipe. `training` and `validation` hold row numbers, and share no scene."""

    def __init__(self, recipe: Recipe) -> None:
        # Every source is listed before any is decoded, so that a mistake shows at once.
        found: list[tuple[str, Any]] = [
            (kind, find_pairs(source) if kind == "pairs" else find_photos(Path(source).resolve()))
            for kind in ("photos", "neutral", "pairs")
            for source in getattr(recipe, kind)
        ]
        teacher = None
        if recipe.teacher:
            teacher = load_checkpoint(recipe.teacher)
            teacher.config.gate_logits = _OPEN_GATE
        parts = [(kind, _load(items, recipe.load_size, teacher if kind == "photos" else None)) for kind, items in found]
        if recipe.synthetic_photos:
            parts.append(("neutral", _synthetic(recipe.synthetic_photos)))
        self.dataset = concatenate_datasets([part for _, part in parts])
        self.kinds = np.concatenate([[kind] * len(part) for kind, part in parts])

        table = self.dataset.data
        self.scenes = table["scene"].to_numpy()
        self._shapes = list(zip(table["height"].to_pylist(), table["width"].to_pylist(), strict=True))
        self.paired = self.kinds == "pairs"
        self.rebalanced = (self.kinds == "photos") & bool(teacher)

        scenes = np.unique(self.scenes)
        if len(scenes) < 3:
            raise WBLUTError(f"training needs at least 3 different scenes, and found {len(scenes)}")
        # The lowest checksums are held out, so that a scene keeps its side when sources are added.
        held_out = np.clip((scenes < recipe.validation_share * 2**32).sum(), 1, len(scenes) - 2)
        is_held_out = self.scenes < scenes[held_out]
        self.training, self.validation = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        if recipe.max_pairs:
            pairs = np.random.default_rng(recipe.seed).permutation(self.training[self.paired[self.training]])
            self.training = np.setdiff1d(self.training, pairs[recipe.max_pairs :])

    def read(self, row: int, column: str) -> Any:
        """A row's picture as a uint8 HWC view of the table, or None if it has none in that column."""
        pixels = np.frombuffer(self.dataset.data[column][row].as_buffer(), np.uint8)
        return pixels.reshape(*self._shapes[row], 3) if pixels.size else None
