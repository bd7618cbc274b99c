"""Make a run's model the package's own: python -m training.ship RUN_FOLDER"""

import argparse
import json
from pathlib import Path

from PIL import Image
from safetensors.torch import save

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTImageProcessor, WBLUTModel
from modeling_wblut.gate import ramp
from modeling_wblut.integrations.onnx import export_light_map
from training.quantize import export_quantized, halve_tables, round_backbone

_EXAMPLES = Path(__file__).parents[1] / "space" / "examples"
_LAMPLIT_SKIN = (0.125, 0.375)  # red less blue. The boost fades over these colours, or faces would come out pale.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="a model without a light map gets the shipped one, which suits any weights")
    parser.add_argument("--boost", type=float, default=1.0, help="scale corrections, if they fall short")
    parser.add_argument("--settings", type=json.loads, default={}, help='of the config: {"gate_logits": [0, 2]}')
    arguments = parser.parse_args()
    model = WBLUTModel.from_pretrained(arguments.checkpoint, **arguments.settings)
    if arguments.boost != 1 and (not model.bases.residual or model.bases.lab):
        parser.error("--boost needs a model with residual fusion of RGB LUTs")
    red, _, blue = model.bases.identity(model.config.lut_size).split(1, -1)
    model.bases.tables.data *= 1 + (arguments.boost - 1) * (1 - ramp(red - blue, _LAMPLIT_SKIN))
    if not model.abilities.maps_light:
        model.light_mapper = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT).light_mapper
        model.config.maps_light = True
    photos: list[Image.Image] = [Image.open(path) for path in sorted(_EXAMPLES.glob("*.jpg"))]
    round_backbone(model, WBLUTImageProcessor(model.thumbnail_size)(photos).pixel_values)
    # Large tables are stored in half precision, which halves the wheel. They are loaded as float32.
    stored = {
        name: value.half() if value.numel() > 2048 else value.clone() for name, value in model.state_dict().items()
    }
    model.load_state_dict(stored)
    files = {
        "model.onnx": halve_tables(export_quantized(model)),
        "light_map.onnx": halve_tables(export_light_map(model)),
        "model.safetensors": save(stored, {"format": "pt"}),
    }
    model.save_pretrained(DEFAULT_CHECKPOINT)
    for name, data in files.items():
        Path(DEFAULT_CHECKPOINT, name).write_bytes(data)


if __name__ == "__main__":
    main()
