"""`pipeline("white-balance")`."""

import base64
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps
from torch.utils.data import DataLoader, Dataset, Subset
from transformers import Pipeline
from transformers.image_utils import load_image
from transformers.pipelines.pt_utils import PipelineDataset

TASK = "white-balance"
_BATCH_SIZE, _BATCH_PIXELS = 32, 1 << 25  # batches speed up only small images, and large ones would fill the memory
_BASE64 = re.compile(r"(?:data:image/[^,]*,)?([A-Za-z0-9+/=\s]{32,})")
_ONE_IMAGE = (str, os.PathLike, bytes, Mapping, Image.Image, np.ndarray, torch.Tensor)


class WhiteBalancePipeline(Pipeline):
    """Corrects the white balance of images at their full size.

    A path, a URL, a file's bytes or Base64, a PIL image or a data set's row gives an upright PIL image in its own
    colour profile; an array or tensor gives its own kind. A list gives a list, and a data set or other iterable gives
    an iterator. The keyword arguments are `batch_size`, `num_workers`, `timeout` (seconds to wait for a URL), and the
    controls of `WBLUTModel.correct`. Images go in batches of up to 32 by default, and an iterable is read one batch
    ahead. For a live camera, whose next image does not exist yet, pass `batch_size=1`.

    >>> from transformers import pipeline
    >>> pipeline("white-balance", model=wb.DEFAULT_CHECKPOINT)("photo.jpg", strength=0.8).size
    (451, 300)
    """

    # `correct` makes its own thumbnails, so any checkpoint folder will do.
    _load_image_processor = _load_processor = _load_video_processor = False  # type: ignore[assignment]
    _load_feature_extractor = _load_tokenizer = False  # type: ignore[assignment]

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        kwargs.setdefault("batch_size", self._batch_size or _BATCH_SIZE)
        if isinstance(inputs, list | tuple):
            return super().__call__(list(inputs), **kwargs) if inputs else []
        if not isinstance(inputs, (*_ONE_IMAGE, Dataset)) and isinstance(inputs, Iterable):
            # The base class streams only torch's data sets and generators.
            inputs = Subset(inputs, range(len(inputs))) if _is_indexed(inputs) else (item for item in inputs)  # type: ignore[arg-type]
        return super().__call__(inputs, **kwargs)

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        """Upload the model's complete repository, code included."""
        return self.model.push_to_hub(repo_id, **options)

    def _sanitize_parameters(self, timeout: float | None = None, **controls: Any) -> tuple[dict, dict, dict]:
        for loading_option in ("local_files_only", "code_revision"):  # `pipeline` passes these on
            controls.pop(loading_option, None)
        if controls.get("like") is not None:
            controls["like"] = _open(controls["like"], timeout)
        return {} if timeout is None else {"timeout": timeout}, controls, {}

    def preprocess(self, input_: Any, **loading: Any) -> Any:
        return _open(input_, **loading)

    def _forward(self, images: Any, **controls: Any) -> Any:  # type: ignore[override]
        return self.model.correct(images, **controls)  # type: ignore[operator]

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        return model_outputs

    def get_iterator(
        self, inputs: Any, num_workers: int, batch_size: int, loading: dict, controls: dict, _: dict
    ) -> Iterator[Any]:
        """Batches are plain lists: the base class would pad images of different sizes into one tensor."""
        images: Iterable[Any]
        if is_indexed := _is_indexed(inputs):
            data = PipelineDataset(inputs, _open, loading)
            images = DataLoader(data, None, num_workers=num_workers, collate_fn=_as_it_is)
        else:
            images = map(partial(_open, **loading), inputs)
        held = _as_it_is if is_indexed else _copied
        for batch in [list(map(held, images))] if controls.get("series") else _batches(images, batch_size, held):
            yield from self.forward(batch, **controls)


def _batches(images: Iterable[Any], size: int, held: Callable[[Any], Any]) -> Iterator[list[Any]]:
    """`held` makes an image fit to wait for the next. One that cannot be read fails after those before it are done."""
    batch: list[Any] = []
    try:
        for image in images:
            is_last = len(batch) + 1 >= size or sum(map(_pixel_count, [*batch, image])) >= _BATCH_PIXELS
            batch.append(image if is_last else held(image))
            if is_last:
                yield batch
                batch = []
    except Exception:
        yield batch
        raise
    if batch:
        yield batch


def _pixel_count(image: Any) -> int:
    return prod(image.size) if isinstance(image, Image.Image) else prod(getattr(image, "shape", ())) // 3


def _copied(image: Any) -> Any:
    """A stream may fill the same buffer again, or close its file, as soon as it is asked for the next image."""
    if isinstance(image, torch.Tensor):
        return image.clone()
    return image.copy() if isinstance(image, Image.Image | np.ndarray) else image


def _is_indexed(inputs: Any) -> bool:
    return hasattr(inputs, "__len__") and hasattr(inputs, "__getitem__")


def _as_it_is(image: Any) -> Any:
    return image


def _open(source: Any, timeout: float | None = None) -> Any:
    if isinstance(source, Mapping):
        return _open(_image_of(source), timeout)
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        return load_image(source, timeout)
    # `Path.exists` would raise on so long a name.
    if isinstance(source, str) and (text := _BASE64.fullmatch(source)) and not os.path.exists(source):  # noqa: PTH110
        source = base64.b64decode(text[1])  # `load_image` would drop its transparency
    if isinstance(source, str | os.PathLike | bytes):
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as file:
            return ImageOps.exif_transpose(file)
    if isinstance(source, Image.Image) and source.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        return ImageOps.exif_transpose(source)
    return source


def _image_of(row: Mapping[str, Any]) -> Any:
    if set(row) == {"bytes", "path"}:  # an image that `datasets` has not decoded
        return row["bytes"] or row["path"]
    names = ["image"] if "image" in row else [name for name, value in row.items() if isinstance(value, Image.Image)]
    if len(names) != 1:
        raise ValueError(f"cannot tell which of the columns {', '.join(row)} to correct: pass dataset[COLUMN]")
    return row[names[0]]
