"""The CUDA lookup beside grid_sample, and the whole model, on a 3840×2160 frame: python -m benchmarks.gpu"""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel, apply_lut
from modeling_wblut.color import identity_lut
from modeling_wblut.lookup import describe_backend
from modeling_wblut.thumbnail import thumbnail_batch
from modeling_wblut.training.losses import compute_losses
from modeling_wblut.training.optimizer import build_optimizer, set_learning_rate
from modeling_wblut.training.recipe_files import load_recipe

from .grid_sample import forward_and_backward, grid_sample_lookup
from .timing import print_table, race

_CALLS = 20


def make_frames(height: int, width: int, device: str) -> dict[str, Tensor]:
    """Gradients with grain, whose neighbours share cells as a photo's do; and noise, which is the worst case."""
    torch.manual_seed(0)
    noise = torch.rand(1, 3, height, width, device=device)
    smooth = torch.nn.functional.interpolate(torch.rand(1, 3, 18, 32, device=device), (height, width), mode="bilinear")
    return {"photo-like": smooth * 0.96 + noise * 0.04, "noise": noise}


def cases(height: int, width: int, device: str) -> Iterator[tuple[str, Callable[[], object]]]:
    frames = make_frames(height, width, device)
    luts = {size: torch.tensor(identity_lut(size) ** 1.2, device=device)[None] for size in (9, 33)}
    for name, frame in frames.items():
        packed = (frame * 255).byte().contiguous(memory_format=torch.channels_last)
        for size, lut in luts.items():
            yield f"uint8 interleaved, {size}³, {name}", partial(apply_lut, packed, lut)
            yield f"float32 planar, {size}³, {name}", partial(apply_lut, frame, lut)
        yield f"grid_sample, 9³, {name}", partial(grid_sample_lookup, frame, luts[9])
        yield f"forward and backward, 9³, {name}", forward_and_backward(apply_lut, frame, luts[9])
        yield f"grid_sample forward and backward, 9³, {name}", forward_and_backward(grid_sample_lookup, frame, luts[9])

    model, frame = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT).to(device).requires_grad_(False), frames["photo-like"]
    packed = (frame * 255).byte().contiguous(memory_format=torch.channels_last)
    yield "thumbnail, uint8", partial(thumbnail_batch, packed, model.thumbnail_size)
    yield "whole model, uint8", partial(model, packed)
    yield "whole model, float32", partial(model, frame)


def training_step(triplets: int, device: str) -> Callable[[], object]:
    """One step of the default recipe from the shipped weights, on pictures that are on the device already."""
    recipe = load_recipe("default", synthetic_photos=1)
    model = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT).to(device).train()
    model.light_mapper = None
    optimizer = build_optimizer(model, recipe)
    set_learning_rate(optimizer, recipe, 0.99)
    pictures = torch.rand(2, 3 * triplets, 3, model.thumbnail_size, model.thumbnail_size, device=device)
    batch = {"thumbnails": pictures[0], "truths": pictures[1], "left_alone": pictures.new_zeros(3 * triplets, 2)}
    batch["had_cast"] = pictures.new_zeros(triplets)

    def step() -> None:
        losses = compute_losses(torch.autocast(device, torch.bfloat16)(model), batch, recipe, 0)
        torch.stack(list(losses.values())).sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def milliseconds(function: Callable[[], object], calls: int = _CALLS) -> float:
    def batch() -> None:
        for _ in range(calls):
            function()
        torch.cuda.synchronize()

    return race({"": batch})[""] * 1e3 / _CALLS


def measure(name: str, function: Callable[[], object]) -> list[str]:
    """The time with Python's launch costs, and the GPU's own, from replaying a CUDA graph."""
    eager, graph = milliseconds(function), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        for _ in range(_CALLS):
            function()
    return [name, f"{eager:.3f}", f"{milliseconds(graph.replay, calls=1):.3f}"]


def main() -> None:
    print(describe_backend("cuda"))
    with torch.cuda.stream(torch.cuda.Stream()):  # the default stream cannot be captured
        print_table(
            ["3840×2160", "ms, eager", "ms, CUDA graph"], (measure(*case) for case in cases(2160, 3840, "cuda"))
        )
    model = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT).to("cuda")
    frame = (make_frames(2160, 3840, "cuda")["photo-like"] * 255).byte().contiguous(memory_format=torch.channels_last)
    print(f"\nmodel.correct, uint8: {milliseconds(partial(model.correct, frame)):.2f} ms")
    print(f"A training step on 96 triplets: {milliseconds(training_step(96, 'cuda')):.1f} ms")


if __name__ == "__main__":
    main()
