"""Training the model itself, on triplets."""

import math
from collections.abc import Iterator

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor, nn
from torch.utils.data import DataLoader

from modeling_wblut.modeling_wblut import WBLUTModel

from .initialize import load_model
from .losses import compute_losses
from .rehearsal import Rehearsal, keep_loss
from .triplets import Triplets, collate, unpack
from .validation import Validation

# Harm to correct photos counts, or a bolder model would always win.
_SHARES = {"cast": 1, "real": 1, "correct": 1 / 4, "drift": 1 / 4, "intended": 1 / 8, "graphics": 1 / 8}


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


class KeepingTask(ModelTask):
    """Fine-tuning that also holds the model to its old answers on other pictures."""

    def __init__(self, model: WBLUTModel, triplets: Triplets, accelerator: Accelerator) -> None:
        super().__init__(model, triplets, accelerator)
        self.rehearsal = Rehearsal(triplets, load_model(self.recipe.init_from).to(accelerator.device))

    def losses(self, network: nn.Module, batch: dict[str, Tensor], share_done: float) -> dict[str, Tensor]:
        for part in self.model.children():  # a few pictures must not replace the norms' statistics
            part.eval()
        rehearsed, answers = self.rehearsal.draw(self.recipe.batch_size)
        results: dict[str, Tensor] = {}

        def with_rehearsal(thumbnails: Tensor, samples: Tensor) -> dict[str, Tensor]:
            """One pass for both, as distributed training expects."""
            count = len(thumbnails)
            output = network(torch.cat([thumbnails, rehearsed]), torch.cat([samples, samples[: len(rehearsed)]]))
            results.update({name: value[count:] for name, value in output.items()})
            return {name: value[:count] for name, value in output.items()}

        losses = compute_losses(with_rehearsal, batch, self.recipe, share_done)
        return losses | {"keep": self.recipe.keep_weight * keep_loss(rehearsed, results, answers)}

    def validate(self) -> dict[str, float]:
        return super().validate() | {"drift_delta_e": self.rehearsal.drift(self.model)}
