"""The WB LUTs model: a scene classifier weighs basis LUTs, and their blend corrects the picture."""

import copy
import os
import pickle
from dataclasses import dataclass
from multiprocessing.context import get_spawning_popen
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .backbone import Backbone, Branch
from .color import lab_to_srgb, srgb_to_lab
from .configuration_wblut import WBLUTConfig
from .correction import correct_images
from .encoders import ENCODERS
from .errors import WBLUTError
from .estimation import Abilities, Assessment
from .gate import Judge, find_gate, find_remarks
from .hub import push_repository, save_companions
from .images import check_range, peak_of
from .light_map import LightMapper
from .lookup import apply_lut
from .losses import supervised_loss
from .taste import Taste, cues, shift_luts
from .thumbnail import thumbnail_batch

# The box of Lab that a Lab LUT spans; it holds the sRGB gamut, and has the gray axis in its middle.
LAB_LOW, LAB_RANGE = (0.0, -110.0, -110.0), (100.0, 220.0, 220.0)
_PUSH_OPTIONS = {"commit_message", "create_pr", "private", "token"}
_MIN_BAKED_SIZE = 17

# torch's OpenMP threads do not survive a fork, and a child that asks for them waits forever. DataLoader's workers
# guard against that in the same way; those of `datasets.map` and `multiprocessing` do not.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@dataclass
class WBLUTOutput(ModelOutput):
    """
    Args:
        loss: With `labels`: about the mean ΔE2000 plus 0.3 of the angular error, and the gate's and LUTs' terms.
        reconstruction: (B, 3, H, W), the corrected pictures. `WBLUTModel.estimate` leaves it out.
        lut: (B, M, M, M, 3), each picture's correction from sRGB to sRGB in 0..1, indexed [blue, green, red].
        weights: (B, N), the share of each basis LUT.
        fused_lut: (B, M, M, M, 3), the blend in the model's own colour space and before clipping, for regularisers.
        cast_logit: (B,), the log odds that a picture has a cast at all. Only with residual fusion.
        projection: (B, projection_size), the features that the triplet loss compares. Only in training mode.
        judgement: (B, 3): the log odds of intended colour and of a graphic, and the log of the colour error that the
            ungated correction is expected to leave. Only with the voting encoder.
        forced_weights: (B, N), the weights before the gate.
        gate: (B,), the share of those that `weights` has. Only with residual fusion, and not in training mode.
        surfaces, light: The voting encoder's guesses (see `Reading`), which have losses. Only in training mode.
        cues, taste: (B, C), what a `Taste` goes by, and (B, 2), the mireds and tint that it added. Only with one.
    """

    loss: Tensor | None = None
    reconstruction: Tensor | None = None
    lut: Tensor | None = None
    weights: Tensor | None = None
    fused_lut: Tensor | None = None
    cast_logit: Tensor | None = None
    projection: Tensor | None = None
    judgement: Tensor | None = None
    forced_weights: Tensor | None = None
    gate: Tensor | None = None
    surfaces: Tensor | None = None
    light: Tensor | None = None
    cues: Tensor | None = None
    taste: Tensor | None = None


class BasisLUTs(nn.Module):
    """N learned LUTs, their blend (Eq. 1), and that blend as an sRGB LUT."""

    def __init__(self, config: WBLUTConfig) -> None:
        super().__init__()
        self.residual = config.fusion == "residual"
        self.lab = config.lut_space == "lab"
        self.tables = nn.Parameter(torch.empty(config.num_luts, *(config.lut_size,) * 3, 3))

    def identity(self, size: int) -> Tensor:
        """`color.identity_lut`, made on the device: a copy from the host could not be captured in a CUDA graph."""
        levels = torch.arange(size, device=self.tables.device) / (size - 1)
        return torch.stack(torch.meshgrid(levels, levels, levels, indexing="ij")[::-1], dim=-1)

    def forward(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        size = self.tables.shape[1]
        fused = (weights @ self.tables.float().flatten(1)).unflatten(1, self.tables.shape[1:])
        if self.residual:
            fused = fused + self.identity(size)
        lut = (self._bake(fused) if self.lab else fused).clamp(0, 1)
        if self.residual:
            nodes = self.identity(lut.shape[1])
            lut = torch.where((nodes.sum(-1, keepdim=True) - 1.5).abs() == 1.5, nodes, lut)  # black and white
        return fused, lut

    def _bake(self, fused: Tensor) -> Tensor:
        """Run the nodes of an sRGB lattice through Lab LUTs, so that pixels are never converted."""
        low, span = fused.new_tensor([LAB_LOW, LAB_RANGE])
        size = max(fused.shape[1], _MIN_BAKED_SIZE)
        nodes = ((srgb_to_lab(self.identity(size)) - low) / span).flatten(0, 1).permute(2, 0, 1)
        mapped = apply_lut(nodes.expand(fused.shape[0], -1, -1, -1), fused).permute(0, 2, 3, 1)
        return lab_to_srgb(mapped * span + low).unflatten(1, (size, size))


@dataclass
class _ByValue:
    """A tensor that reaches another process as a copy, rather than through shared memory."""

    tensor: Tensor

    def __reduce__(self) -> tuple:
        return pickle.loads, (pickle.dumps(self.tensor),)


class WBLUTModel(PreTrainedModel):
    """Corrects white balance with one 3D LUT for each picture. `correct` takes images; `forward` takes batches."""

    config_class = WBLUTConfig
    config: WBLUTConfig
    base_model_prefix = "wblut"
    main_input_name = "pixel_values"
    input_modalities = "image"

    def __init__(self, config: WBLUTConfig) -> None:
        super().__init__(config)
        self.encoder = ENCODERS[config.encoder](config.thumbnail_size)
        self.bases = BasisLUTs(config)
        self.weight_generator = nn.Sequential(
            nn.Conv2d(self.encoder.channels, config.head_size, self.encoder.side),
            nn.LeakyReLU(0.2),
            nn.Conv2d(config.head_size, config.num_luts + self.bases.residual, 1),
        )
        self.projector = nn.Sequential(
            nn.Linear(self.encoder.channels, config.projection_size),
            nn.ReLU(),
            nn.Linear(config.projection_size, config.projection_size),
        )
        self.judge = Judge(self.encoder) if self.encoder.subject_channels else None
        self.light_mapper = LightMapper() if config.maps_light else None
        self.taste = self.new_taste() if config.has_taste else None
        self.post_init()

    def __getstate__(self) -> dict[str, Any]:
        """A new process gets a file descriptor for each tensor, and a fork server takes only 250.

        So buffers go as copies, unless they are shared on purpose. Parameters cannot: an optimiser may hold them.
        """
        if not get_spawning_popen():
            return super().__getstate__()
        kept = {id(tensor): tensor for tensor in (*self.parameters(), *self.buffers())}
        copied = {id(buffer): _ByValue(buffer) for buffer in self.buffers() if not buffer.is_shared()}
        return copy.deepcopy(super().__getstate__(), kept | copied)

    def new_taste(self) -> Taste:
        """One that fits this model, and changes nothing yet."""
        return Taste(self.encoder.subject_channels or self.encoder.channels)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        """A new model starts close to the identity."""
        if isinstance(module, BasisLUTs):
            tables = torch.randn_like(module.tables) * 1e-3
            if not module.residual:
                tables[0] = module.identity(self.config.lut_size)
            init.copy_(module.tables, tables)
        elif isinstance(module, nn.Conv2d | nn.Linear):
            gives_weights = module is self.weight_generator[-1]
            init.normal_(module.weight, std=0.01 if gives_weights else module.weight[0].numel() ** -0.5)
            if module.bias is not None:
                init.constant_(module.bias, float(gives_weights and not self.bases.residual))
        elif isinstance(module, Backbone):
            init.normal_(module.positions, std=0.02)
        elif isinstance(module, Branch):
            init.constant_(module.scale, 0.1)
        elif isinstance(module, nn.BatchNorm2d | nn.InstanceNorm2d | nn.LayerNorm):
            for name, values in (*module.named_parameters(), *module.named_buffers()):
                init.constant_(values, int(name in ("weight", "running_var")))

    @classmethod
    def from_pretrained(cls, source: Any, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        """Load a folder or Hub id. Missing weights are an error, where transformers would go on with random ones."""
        model, report = cast(tuple, super().from_pretrained(source, *args, output_loading_info=True, **kwargs))
        if (missing := report["missing_keys"]) and not kwargs.get("ignore_mismatched_sizes"):
            raise WBLUTError(f"model {source} is not a wblut checkpoint: {len(missing)} weights are missing")
        return (model, report) if output_loading_info else model

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike,
        is_main_process: bool = True,
        *,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Also saves the image processor, and the code of a model that came from a Hub repository."""
        if is_main_process:
            save_companions(self.config, save_directory)
        super().save_pretrained(save_directory, is_main_process, **kwargs)
        if push_to_hub:  # transformers would upload only the files that it wrote itself
            options = {name: kwargs[name] for name in kwargs.keys() & _PUSH_OPTIONS}
            self.push_to_hub(kwargs.get("repo_id", Path(save_directory).name), **options)

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        """Upload a complete repository, as `wblut export` writes it. See `hub.push_repository`."""
        return push_repository(self, repo_id, **options)

    @property
    def thumbnail_size(self) -> int:
        return self.config.thumbnail_size

    @property
    def abilities(self) -> Abilities:
        return Abilities(maps_light=self.light_mapper is not None, assesses=True)

    def weigh(self, features: Tensor) -> tuple[Tensor, Tensor | None]:
        """From the encoder's features to an output's `forced_weights` and `cast_logit`."""
        outputs = self.weight_generator(features).flatten(1).float()
        return (outputs[:, 1:], outputs[:, 0]) if self.bases.residual else (outputs, None)

    def estimate(self, thumbnails: Tensor) -> WBLUTOutput:
        """The correction for (B, 3, S, S) sRGB thumbnails in 0..1, without applying it."""
        features, subject, surfaces, light = self.encoder.read(thumbnails.to(self.dtype))
        output = {}
        if self.training:
            output = {"projection": self.projector(features.mean((2, 3))), "surfaces": surfaces, "light": light}
        # Half precision is too coarse for colours.
        with torch.autocast(thumbnails.device.type, enabled=False):
            features = features.to(self.dtype)
            weights, cast_logit = self.weigh(features)
            judgement = None
            if self.judge is not None and subject is not None:
                judgement = self.judge(subject.to(self.dtype), features).float()
            output |= {"cast_logit": cast_logit, "judgement": judgement, "forced_weights": weights}
            # The weights learn the best guess for every picture, however unsure.
            if cast_logit is not None and not self.training:
                gate = output["gate"] = find_gate(self.config, thumbnails, cast_logit, judgement)
                weights = weights * gate[:, None]
            fused, lut = self.bases(weights)
            if self.taste is not None:
                seen = cues(features.mean((2, 3)) if subject is None else subject, lut)
                taste = self.taste(seen) * self.taste_share(thumbnails, judgement)[:, None]
                output |= {"cues": seen, "taste": taste}
                lut = self.with_taste(lut, taste)
        return WBLUTOutput(lut=lut, weights=weights, fused_lut=fused, **output)

    def taste_share(self, thumbnails: Tensor, judgement: Tensor | None) -> Tensor:
        """(B,): a taste holds for correct photos too, but not for greyscale ones, graphics or intended colour."""
        sure_of_a_cast = torch.full_like(thumbnails[:, 0, 0, 0], self.config.gate_logits[1], dtype=torch.float32)
        return find_gate(self.config, thumbnails, sure_of_a_cast, judgement)

    def with_taste(self, luts: Tensor, taste: Tensor | None) -> Tensor:
        """(B, M, M, M, 3) LUTs after an output's `taste`, if it has one."""
        return luts if taste is None else shift_luts(luts, taste, self.bases.identity(luts.shape[1]))

    def assess_tensors(self, thumbnails: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The fields of an `Assessment`, for (B, 3, S, S) sRGB thumbnails in 0..1."""
        output = self.estimate(thumbnails)
        with torch.autocast(thumbnails.device.type, enabled=False):
            forced_luts = self.with_taste(self.bases(output["forced_weights"])[1], output.taste)
        if output.gate is None or output.judgement is None:
            return output["lut"], forced_luts, thumbnails.new_zeros(thumbnails.shape[0], 4, dtype=torch.bool)
        return output["lut"], forced_luts, find_remarks(self.config, output.gate, output.judgement, forced_luts)

    def forward(
        self,
        pixel_values: Tensor,
        samples: Tensor | None = None,
        labels: Tensor | None = None,
        return_dict: bool | None = None,
    ) -> Any:
        """Correct (B, 3, H, W) sRGB pictures in 0..1, of any size.

        Args:
            pixel_values: The pictures.
            samples: (B, 3, h, w) pixels to correct in their place, such as a few for a loss or the full-size pictures
                behind thumbnails.
            labels: What the corrected pixels should be, in their shape. Black ones do not count. With labels,
                `reconstruction` is float even if the pictures are not.
            return_dict: False gives a tuple. The default is the config's.

        Returns:
            A `WBLUTOutput`, which has a `loss` if there are `labels`.
        """
        if pixel_values.ndim != 4 or pixel_values.shape[1] != 3:
            raise ValueError(f"pixel_values must be (batch, 3, height, width), not {tuple(pixel_values.shape)}")
        pixels, loss = pixel_values if samples is None else samples, None
        if labels is not None:
            if labels.shape != pixels.shape:
                raise ValueError(f"labels must be {tuple(pixels.shape)} as the pictures are, not {tuple(labels.shape)}")
            check_range(labels)
            pixels = pixels if pixels.is_floating_point() else pixels / peak_of(pixels)  # integers have no gradient
        output = self.estimate(thumbnail_batch(pixel_values, self.thumbnail_size))
        results = apply_lut(pixels, output["lut"])
        if labels is not None:
            loss = supervised_loss(pixels, results, labels, output["fused_lut"], output.cast_logit)
        output = WBLUTOutput(loss=loss, reconstruction=results, **output)
        return output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()

    @torch.inference_mode()
    def predict_luts(self, thumbnails: np.ndarray) -> np.ndarray:
        """(B, S, S, 3) float32 sRGB thumbnails to (B, M, M, M, 3) LUTs."""
        return self.estimate(self._as_batch(thumbnails))["lut"].cpu().numpy()

    @torch.inference_mode()
    def assess(self, thumbnails: np.ndarray) -> Assessment:
        """`predict_luts`, with the ungated LUTs and the model's remarks from the same pass."""
        return Assessment(*(part.cpu().numpy() for part in self.assess_tensors(self._as_batch(thumbnails))))

    @torch.inference_mode()
    def predict_light_maps(self, corrected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(B, S, S, 3) float32 thumbnails, after their LUTs, to the `grid` and `tint` of a `LightMap`."""
        if self.light_mapper is None:
            raise ValueError("this model was trained without a light map")
        with torch.autocast(self.device.type, enabled=False):
            grid, tint, _ = self.light_mapper(self._as_batch(corrected))
        return grid.cpu().numpy(), tint.cpu().numpy()

    def _as_batch(self, thumbnails: np.ndarray) -> Tensor:
        return torch.from_numpy(thumbnails).permute(0, 3, 1, 2).contiguous().to(self.device)

    def correct(self, image: Any, strength: float = 1.0, **controls: Any) -> Any:
        """Correct a PIL image, an HWC array, a CHW or BCHW tensor, or a list of them.

        The same kind, type and size comes back. `controls` are those of `correction.correct_images`.
        """
        return correct_images(image, self, strength=strength, **controls)
