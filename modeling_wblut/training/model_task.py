"""Training the model itself, on triplets."""

import math
from collections.abc import Iterator

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor, nn
from torch.utils.data import DataLoader

from modeling_wblut.modeling_wblut import WBLUTModel

from .losses import compute_losses
from .triplets import Triplets, collate, unpack
from .validation import Validation

# Harm to correct photos counts, or a bolder model would always win.
_SHARES = {"cast": 1, "real": 1, "correct": 1 / 4, "intended": 1 / 8, "graphics": 1 / 8}


class ModelTask:
    """A `Task` that trains everything but the light map."""

    def __init__(self, model: WBLUTModel, triplets: Triplets, accelerator: Accelerator) -> None:
        self.model = self.network = model
        self.triplets, self.recipe, self.accelerator = triplets, triplets.recipe, accelerator
        self.validation = Validation(triplets.pictures, model.thumbnail_size)
        self.step_size = self.recipe.batch_size * self.recipe.gradient_accumulation_steps * accelerator.num_processes
        self.steps = math.ceil(len(triplets.pictures.training) / self.step_size) * self.recipe.epochs

    def batches(self, step: int) -> Iterator[dict[str, Tensor]]:
        """Each process makes only its own."""
        recipe, accelerator, total = self.recipe, self.accelerator, self.steps * self.step_size
        loader = DataLoader(
            self.triplets.dataset(total // recipe.epochs, recipe.epochs),
            batch_size=recipe.batch_size,
            sampler=range(step * self.step_size + accelerator.process_index, total, accelerator.num_processes),
            collate_fn=collate,
            num_workers=recipe.num_workers,
            pin_memory=accelerator.device.type == "cuda",
            generator=torch.Generator(),  # leaves the global generator as a checkpoint restored it
        )
        return (unpack(send_to_device(batch, accelerator.device, non_blocking=True)) for batch in loader)

    def losses(self, network: nn.Module, batch: dict[str, Tensor], share_done: float) -> dict[str, Tensor]:
        return compute_losses(network, batch, self.recipe, share_done)

    def validate(self) -> dict[str, float]:
        return self.validation.score(self.model)

    def rank(self, scores: dict[str, float]) -> float:
        return sum(share * scores.get(f"{group}_delta_e", 0) for group, share in _SHARES.items())
