"""The training pictures, decoded once into a memory-mapped `datasets` table, and split by scene."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from datasets import Dataset, Features, Value, concatenate_datasets
from datasets.exceptions import DatasetGenerationError
from datasets.fingerprint import Hasher

from modeling_wblut.errors import WBLUTError, naming
from modeling_wblut.evaluation.pairs import Pair, find_pairs, find_photos
from modeling_wblut.media.photo import open_photo
from modeling_wblut.simulation.graphics import draw_graphic

from .initialize import load_model
from .recipe import TrainingRecipe
from .truths import Teacher, settle_whites

# `input` is empty for a correct photo, whose casts the simulator makes. `scene` is a checksum of the truth, so that
# copies of one scene under several names land on one side of the split. `rebalanced` is a better truth, made here.
# Of the pairs that share a truth, only the first holds it.
FEATURES = Features(
    scene=Value("int64"),
    height=Value("int32"),
    width=Value("int32"),
    truth=Value("large_binary"),
    input=Value("large_binary"),
    rebalanced=Value("large_binary"),
)
LEFT_ALONE = {"intended": 0.035, "graphics": 0.07}  # kinds without a truth, and their share of a balanced draw
_SMALL_FOLDER = 300
_OUTDOORS = {"daylight": 1.2, "scenery": 2.2}  # kinds, and their weights: open photos are mostly of food and rooms
_HELD_OUT_PAIRS = (32, 1000)  # the least and the most that are decoded, where there are so many


def _row(truth: np.ndarray, cast: np.ndarray | None = None, scene: int | None = None) -> dict[str, Any]:
    pixels = {"truth": truth.tobytes(), "input": b"" if cast is None else cast.tobytes(), "rebalanced": b""}
    scene = zlib.crc32(pixels["truth"]) if scene is None else scene
    return {"scene": scene, "height": truth.shape[0], "width": truth.shape[1], **pixels}


def _read(path: Path, load_size: int) -> dict[str, Any]:
    with naming(path):
        return _row(open_photo(path).preview(load_size))


def _read_pair(item: tuple[Pair, bool], load_size: int) -> dict[str, Any]:
    pair, holds_truth = item
    with naming(pair.input):
        cast, truth = pair.read(load_size)
    return _row(truth, cast, pair.scene) | ({} if holds_truth else {"truth": b""})


def _draw(material: Path, load_size: int) -> dict[str, Any]:
    with naming(material):
        photo = open_photo(material).preview(load_size)
    return _row(draw_graphic(np.random.default_rng(zlib.crc32(photo.tobytes())), photo))


def _decode(items: list[Any], make_row: Callable, load_size: int, versions: int) -> Iterator[dict[str, Any]]:
    """`versions` only enters the cache's fingerprint, so that edited files are read again."""
    return (make_row(item, load_size) for item in items)


def _workers(recipe: TrainingRecipe, count: int) -> int | None:
    return min(recipe.num_workers, count // 256) or None


def _load(items: list[Any], make_row: Callable, recipe: TrainingRecipe) -> Dataset:
    files = [
        path for item in items for path in ((item[0].input, item[0].truth) if isinstance(item, tuple) else (item,))
    ]
    versions = zlib.crc32(repr([(path.stat().st_mtime_ns, path.stat().st_size) for path in files]).encode())
    arguments = {"items": items, "make_row": make_row, "load_size": recipe.load_size, "versions": versions}
    workers = _workers(recipe, len(items))
    try:
        return Dataset.from_generator(_decode, FEATURES, gen_kwargs=arguments, writer_batch_size=16, num_proc=workers)
    except DatasetGenerationError as error:
        raise error.__cause__ or error from None


def _rebalance(photos: Dataset, change: Callable[[list], list], key: object, workers: int | None = None) -> Dataset:
    """Fill `rebalanced` with what `change` makes of a batch of the best truths so far. `key` names it in the cache."""

    def changed(given: list[bytes], better: list[bytes], heights: list[int]) -> dict[str, list[bytes]]:
        rows = zip(given, better, heights, strict=True)
        truths = [np.frombuffer(new or old, np.uint8).reshape(height, -1, 3) for old, new, height in rows]
        return {"rebalanced": [truth.tobytes() for truth in change(truths)]}

    columns, fingerprint = ["truth", "rebalanced", "height"], Hasher.hash([photos._fingerprint, key])
    return photos.map(changed, input_columns=columns, batched=True, new_fingerprint=fingerprint, num_proc=workers)


def _synthetic(count: int) -> Dataset:
    """Patchworks of muted colours, lit by white light."""
    rng = np.random.default_rng(0)
    patches = rng.uniform(30, 220, (count, 8, 8, 1)) * np.exp(rng.normal(0, 0.15, (count, 8, 8, 3)))
    pictures = patches.clip(0, 255).astype(np.uint8).repeat(8, 1).repeat(8, 2)
    return Dataset.from_list([_row(picture) for picture in pictures], FEATURES)


def _weights(kinds: np.ndarray, folders: list[str]) -> np.ndarray:
    """How often a balanced draw takes each row. Large folders count by the root of their size."""
    sizes = Counter(folders)
    weights = np.array([max(sizes[folder], _SMALL_FOLDER) ** -0.5 for folder in folders])
    weights *= [_OUTDOORS.get(kind, 1) for kind in kinds]
    weights /= weights[~np.isin(kinds, list(LEFT_ALONE))].sum()
    for kind, share in LEFT_ALONE.items():
        weights[kinds == kind] = share / max(1, (kinds == kind).sum())
    return weights


class _Part(NamedTuple):
    """One source's rows, the folder of each, and the row that holds each one's truth."""

    kind: str
    rows: Dataset
    folders: list[str]
    truth_rows: tuple[int, ...] = ()


def _photo_parts(recipe: TrainingRecipe, device: Any, rebalanced_kinds: list[str]) -> Iterator[_Part]:
    # Every source is listed before any is decoded, so that a mistake shows at once.
    found: list[tuple[str, list[Path], Callable]] = [
        (kind, find_photos(Path(source).resolve()), _read)
        for kind in ("photos", *_OUTDOORS, "neutral", "casts", *LEFT_ALONE)
        if recipe.uses(kind)
        for source in getattr(recipe, kind)
    ]
    material = [path for kind, paths, _ in found if kind == "photos" for path in paths]
    if recipe.uses("drawn_graphics") and (count := min(recipe.drawn_graphics, len(material))):
        found.append(("graphics", [material[n * len(material) // count] for n in range(count)], _draw))
    teacher = Teacher(load_model(recipe.teacher).to(device)) if recipe.teacher else None
    for kind, paths, make_row in found:
        rows = _load(paths, make_row, recipe)
        if teacher and kind in rebalanced_kinds:
            rows = _rebalance(rows, partial(teacher.correct, has_cast=kind == "casts"), (teacher.checksum, kind))
        if recipe.settle_whites and kind in rebalanced_kinds:
            rows = _rebalance(rows, settle_whites, "settled", _workers(recipe, len(rows)))
        yield _Part(kind, rows, [str(path.parent) for path in paths])
    if recipe.synthetic_photos:
        yield _Part("neutral", _synthetic(recipe.synthetic_photos), [""] * recipe.synthetic_photos)


def _first_trained_scene(scenes: np.ndarray, validation_share: float) -> int:
    """The lowest checksums are held out, so that a scene keeps its side when sources are added."""
    scenes = np.unique(scenes)
    if len(scenes) < 3:
        raise WBLUTError(f"training needs at least 3 different scenes, and found {len(scenes)}")
    return scenes[np.clip((scenes < validation_share * 2**32).sum(), 1, len(scenes) - 2)]


def _pair_part(pairs: list[Pair], is_held_out: np.ndarray, recipe: TrainingRecipe) -> _Part:
    """Decode only the pairs that are used."""
    least, most = _HELD_OUT_PAIRS
    scored = np.clip(round(recipe.max_pairs * recipe.validation_share), least, most) if recipe.max_pairs else most
    trained = np.random.default_rng(recipe.seed).permutation(np.flatnonzero(~is_held_out))[: recipe.max_pairs or None]
    held_out = np.random.default_rng(0).permutation(np.flatnonzero(is_held_out))[:scored]
    chosen = [pairs[index] for index in np.union1d(trained, held_out)]
    holders: dict[tuple, int] = {}
    truth_rows = tuple(holders.setdefault((pair.truth, pair.chart), row) for row, pair in enumerate(chosen))
    rows = _load([(pair, row == truth_rows[row]) for row, pair in enumerate(chosen)], _read_pair, recipe)
    return _Part("pairs", rows, [str(pair.input.parent) for pair in chosen], truth_rows)


class Pictures:
    """All sources of a recipe. `training` and `validation` hold row numbers, and share no scene."""

    def __init__(self, recipe: TrainingRecipe, device: Any = "cpu") -> None:
        pairs = [pair for source in recipe.pairs for pair in find_pairs(source)]
        self.unmasked_charts = sum(pair.may_show_chart for pair in pairs)
        # Outdoors a camera's own white is nearly right, and a teacher would bleach cream walls and sand.
        rebalanced_kinds = ["photos", "casts"] if recipe.teacher or recipe.settle_whites else []
        parts = list(_photo_parts(recipe, device, rebalanced_kinds))
        pair_scenes = np.array([pair.scene for pair in pairs], np.int64)
        scenes = np.concatenate([pair_scenes, *(part.rows.data["scene"].to_numpy() for part in parts)])
        first_trained = _first_trained_scene(scenes, recipe.validation_share)
        if pairs:  # they come first, so their rows keep their numbers
            parts.insert(0, _pair_part(pairs, pair_scenes < first_trained, recipe))
        self.dataset = concatenate_datasets([part.rows for part in parts])
        self.kinds = np.concatenate([[part.kind] * len(part.rows) for part in parts])
        folders = [folder for part in parts for folder in part.folders]
        self.weights = _weights(self.kinds, folders) if recipe.balance else None

        table = self.dataset.data
        self.scenes = table["scene"].to_numpy()
        self.shapes = list(zip(table["height"].to_pylist(), table["width"].to_pylist(), strict=True))
        self.paired = self.kinds == "pairs"
        self.rebalanced = np.isin(self.kinds, rebalanced_kinds)
        self.outdoors = np.isin(self.kinds, list(_OUTDOORS))
        self.left_alone = np.isin(self.kinds, list(LEFT_ALONE))
        self._truth_rows = np.arange(len(self.kinds))
        if pairs:
            self._truth_rows[self.paired] = parts[0].truth_rows

        is_held_out = self.scenes < first_trained
        self.training, self.validation = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        if len(np.unique(self.scenes[self.training[~self.left_alone[self.training]]])) < 2:
            raise WBLUTError("training needs at least 2 different scenes with a truth")

    def draw(self, rng: np.random.Generator, rows: np.ndarray, count: int) -> np.ndarray:
        """`count` of `rows`: in a shuffled order, or by their weights."""
        if self.weights is None:
            return np.resize(rng.permutation(rows), count)
        return rng.choice(rows, count, p=self.weights[rows] / self.weights[rows].sum())

    def marks(self, rows: int | np.ndarray) -> np.ndarray:
        """For each kind in `LEFT_ALONE`, on a last axis, whether a row is of that kind."""
        return self.kinds[rows, None] == np.array(list(LEFT_ALONE))

    def read(self, row: int, column: str) -> Any:
        """A row's picture as a uint8 HWC view of the table, or None if it has none in that column."""
        holder = self._truth_rows[row] if column == "truth" else row
        pixels = np.frombuffer(self.dataset.data[column][holder].as_buffer(), np.uint8)
        return pixels.reshape(*self.shapes[row], 3) if pixels.size else None
