"""A model as a complete Hub repository: weights, config, processor, code and card."""

import copy
import os
import shutil
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from huggingface_hub import CommitInfo, CommitOperationAdd, HfApi, ModelCard
from safetensors.torch import load_file
from transformers.dynamic_module_utils import get_relative_import_files

from .image_processing_wblut import WBLUTImageProcessor
from .pipeline_wblut import TASK

_HERE = Path(__file__).parent
# For a task that transformers has or had, the Hub shows `pipeline(TAG, ...)`, and "image-to-image" is gone from it.
# With no tag the Hub guesses one. For "other" it shows only `AutoModel` (huggingface.js, model-libraries-snippets).
_CARD_OF_OTHER_WEIGHTS = """\
---
library_name: transformers
pipeline_tag: other
tags: [wblut, white-balance, 3d-lut]
---

# A wblut white balance model

It corrects a photo's white balance with one image-adaptive 3D LUT. Load it with
`pipeline("white-balance", model=THIS_REPOSITORY, trust_remote_code=True)`, or with `AutoModel`.

The code here needs NumPy, Pillow, PyTorch and transformers. It uses the kernels of the wblut package if that is
installed, and otherwise a slower PyTorch lookup, in strips of bounded size.

Training data, terms and results of these weights are for their author to add.
"""


def write_repository(model: Any, folder: str | os.PathLike[str], **saving: Any) -> None:
    """Write a folder that `AutoModel` and `pipeline` load with `trust_remote_code=True`, without this package."""
    Path(folder).mkdir(parents=True, exist_ok=True)  # on a file, `save_pretrained` would only log an error
    published = copy.deepcopy(model)
    published.config.auto_map = {}  # which asks `save_companions` for the code
    published.save_pretrained(folder, **saving)
    Path(folder, "README.md").write_text(card_of(model), encoding="utf-8")


def save_companions(config: Any, folder: str | os.PathLike[str]) -> None:
    """Write the processor's settings, and the code if the config has an `auto_map`, which is pointed at that code."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    processor = WBLUTImageProcessor(config.thumbnail_size)
    if hasattr(config, "auto_map"):
        config.auto_map = {"AutoConfig": "configuration_wblut.WBLUTConfig", "AutoModel": "modeling_wblut.WBLUTModel"}
        config.custom_pipelines = {
            TASK: {"impl": "pipeline_wblut.WhiteBalancePipeline", "pt": ["AutoModel"], "type": "image"}
        }
        processor.auto_map = {"AutoImageProcessor": "image_processing_wblut.WBLUTImageProcessor"}  # type: ignore[attr-defined]
        if (model_file := _HERE / "modeling_wblut.py").exists():  # remote code is copied by transformers itself
            for source in {model_file, *map(Path, get_relative_import_files(model_file))}:
                shutil.copyfile(source, Path(folder, source.name))
    processor.to_json_file(Path(folder, "preprocessor_config.json"))


def card_of(model: Any) -> str:
    """The project's card describes the shipped weights. Other weights get a short one that claims nothing."""
    if not _is_shipped(model):
        return _CARD_OF_OTHER_WEIGHTS
    if (in_checkout := _HERE.parent / "model_card.md").exists():
        return in_checkout.read_text(encoding="utf-8")
    # It states the weights' terms, so a wheel carries it among its licence files.
    return metadata.distribution("wblut").read_text("licenses/model_card.md") or _CARD_OF_OTHER_WEIGHTS


def push_repository(
    model: Any,
    repo_id: str,
    *,
    commit_message: str | None = None,
    commit_description: str | None = None,
    private: bool | None = None,
    token: bool | str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    max_shard_size: int | str | None = "50GB",
    tags: Sequence[str] | str | None = None,
) -> CommitInfo:
    """Upload what `write_repository` writes, in one commit. A card that the repository already has is kept.

    The arguments are those of `push_to_hub` in transformers.
    """
    tags = [*(model.model_tags or []), *([tags] if isinstance(tags, str) else tags or [])]
    api = HfApi(token=token)
    with TemporaryDirectory() as folder:
        write_repository(model, folder, max_shard_size=max_shard_size or "50GB")
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        if revision and not create_pr and not revision.startswith("refs/pr/"):
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        readme = Path(folder, "README.md")
        if api.file_exists(repo_id, readme.name, revision=revision):
            shutil.copyfile(api.hf_hub_download(repo_id, readme.name, revision=revision), readme)
        if tags:
            card = ModelCard.load(readme)
            card.data.tags = list(dict.fromkeys([*(card.data.tags or []), *tags]))
            card.save(readme)
        return api.create_commit(
            repo_id,
            [CommitOperationAdd(path.name, path) for path in sorted(Path(folder).iterdir())],
            commit_message=commit_message or "Upload model",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )


def _is_shipped(model: Any) -> bool:
    if not (path := _HERE / "pretrained" / "model.safetensors").exists():  # as in remote code
        return False
    shipped, weights = load_file(path), model.state_dict()
    return shipped.keys() == weights.keys() and all(
        torch.equal(value.cpu(), shipped[name].to(value.dtype)) for name, value in weights.items()
    )
