"""Average models that were fine-tuned from one start: python -m training.average FOLDER... -o FOLDER

Their mean is steadier than any of them (Wortsman et al., 2022). Name one twice to weigh it up.
"""

import argparse
import copy

import torch

from modeling_wblut import WBLUTModel


def average(models: list[WBLUTModel]) -> WBLUTModel:
    """A model with the mean of their weights, and the first one's settings."""
    states = [model.state_dict() for model in models]
    shapes = [{name: value.shape for name, value in state.items()} for state in states]
    if any(shape != shapes[0] for shape in shapes):
        raise ValueError("only models of one shape can be averaged")
    mean = copy.deepcopy(models[0])
    for name, value in mean.state_dict().items():
        if value.is_floating_point():
            value.copy_(torch.stack([state[name] for state in states]).mean(0))
    return mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("-o", "--output", required=True)
    arguments = parser.parse_args()
    try:
        model = average(list(map(WBLUTModel.from_pretrained, arguments.models)))
    except ValueError as error:
        parser.error(str(error))
    model.save_pretrained(arguments.output)


if __name__ == "__main__":
    main()
