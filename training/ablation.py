"""The paper's Table 2: five variants of one recipe at one budget. Takes the arguments of `wblut train`.

python -m training.ablation --photos FOLDER
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from modeling_wblut.cli.train import add_arguments, fields_from
from modeling_wblut.errors import WBLUTError
from modeling_wblut.training.loop import run
from modeling_wblut.training.recipe_files import load_recipe

_NO_TRIPLETS = {"triplet_weight": 0.0, "late_triplet_weight": 0.0}
VARIANTS: dict[str, dict[str, Any]] = {
    "base": {"lut_space": "rgb", **_NO_TRIPLETS},
    "easy-positive": {"lut_space": "rgb", "positive": "easy"},
    "hard-positive": {"lut_space": "rgb", "positive": "hard"},
    "lab": {"lut_space": "lab", **_NO_TRIPLETS},
    "full": {"lut_space": "lab", "positive": "hard"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add_arguments(parser)
    arguments = parser.parse_args()
    try:
        recipe = load_recipe(arguments.config or "ablation", **fields_from(arguments))
        results = {
            name: run(replace(recipe, output_dir=str(Path(recipe.output_dir, name)), **changes))
            for name, changes in VARIANTS.items()
        }
    except WBLUTError as error:
        sys.exit(f"ablation: {error}")
    print("\n| Variant | ΔE2000 | Angular error | ΔE2000 on correct photos |\n|---|---|---|---|")
    for name, scores in results.items():
        figures = (scores[measure] for measure in ("cast_delta_e", "cast_angle", "correct_delta_e"))
        print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
