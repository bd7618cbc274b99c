"""Make a run's model the package's own: python -m training.ship RUN_FOLDER"""

import argparse
from pathlib import Path

from modeling_wblut import DEFAULT_CHECKPOINT, WBLUTModel
from modeling_wblut.integrations.onnx import export_light_map, export_onnx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="a model without a light map gets the shipped one, which suits any weights")
    parser.add_argument("--boost", type=float, default=1.0, help="scale every correction, if they fall short")
    arguments = parser.parse_args()
    model = WBLUTModel.from_pretrained(arguments.checkpoint)
    if arguments.boost != 1 and not model.bases.residual:
        parser.error("--boost needs a model with residual fusion")
    model.bases.tables.data *= arguments.boost
    if not model.abilities.maps_light:
        model.light_mapper = WBLUTModel.from_pretrained(DEFAULT_CHECKPOINT).light_mapper
        model.config.maps_light = True
    graphs = {"model.onnx": export_onnx(model), "light_map.onnx": export_light_map(model)}
    model.save_pretrained(DEFAULT_CHECKPOINT)
    for name, graph in graphs.items():
        Path(DEFAULT_CHECKPOINT, name).write_bytes(graph)


if __name__ == "__main__":
    main()
