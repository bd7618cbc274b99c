"""Join a voting model and a histogram model into one: python -m training.ensemble VOTING HISTOGRAM -o FOLDER"""

import argparse

import torch
from torch.nn import functional as F

from modeling_wblut import WBLUTConfig, WBLUTModel
from modeling_wblut.encoders import EnsembleEncoder


def join(first: WBLUTModel, second: WBLUTModel, share: float, gate_share: float) -> WBLUTModel:
    """A model whose blend, and whose log odds of a cast, are weighted means of the two's. The shares are `second`'s."""
    kinds = [(c.encoder, c.fusion, c.lut_space, c.lut_size) for c in (first.config, second.config)]
    wanted = [(encoder, "residual", "rgb", first.config.lut_size) for encoder in ("voting", "histogram")]
    if kinds != wanted or second.thumbnail_size != EnsembleEncoder.second_size or first.taste is not None:
        raise ValueError("join a voting model without a taste and a 64-pixel histogram model, with like residual LUTs")
    sizes = {name: getattr(first.config, name) + getattr(second.config, name) for name in ("num_luts", "head_size")}
    model = WBLUTModel(WBLUTConfig.from_dict(first.config.to_diff_dict() | sizes | {"encoder": "ensemble"})).eval()

    ours, theirs = first.state_dict(), second.state_dict()
    state = ours | {f"encoder.second.{name}": value for name, value in second.encoder.state_dict().items()}
    for name in ("bases.tables", "weight_generator.0.bias"):
        state[name] = torch.cat([ours[name], theirs[name]])
    for name in ("projector.0.weight", "judge.head.0.weight"):  # these go on reading only the first's features
        state[name] = F.pad(ours[name], (0, second.encoder.channels))
    hidden, last = (
        torch.block_diag(ours[name].flatten(1), theirs[name].flatten(1))
        for name in ("weight_generator.0.weight", "weight_generator.2.weight")
    )
    mix = _mix(first.config.num_luts, second.config.num_luts, share, gate_share)
    state["weight_generator.0.weight"] = hidden[..., None, None]
    state["weight_generator.2.weight"] = (mix @ last)[..., None, None]
    state["weight_generator.2.bias"] = mix @ torch.cat([each["weight_generator.2.bias"] for each in (ours, theirs)])
    model.load_state_dict(state)
    return model


def _mix(first_count: int, second_count: int, share: float, gate_share: float) -> torch.Tensor:
    """From the two heads' outputs, each a logit and then weights, to one logit and all the weights."""
    first, second = torch.eye(first_count + second_count + 2).split([first_count + 1, second_count + 1])
    return torch.cat([first[:1].lerp(second[:1], gate_share), first[1:] * (1 - share), second[1:] * share])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voting")
    parser.add_argument("histogram")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--share", type=float, default=0.3, help="the histogram model's share of each correction")
    parser.add_argument("--gate_share", type=float, default=0.45, help="and of the log odds of a cast")
    arguments = parser.parse_args()
    first, second = map(WBLUTModel.from_pretrained, (arguments.voting, arguments.histogram))
    try:
        model = join(first, second, arguments.share, arguments.gate_share)
    except ValueError as error:
        parser.error(str(error))
    model.save_pretrained(arguments.output)


if __name__ == "__main__":
    main()
