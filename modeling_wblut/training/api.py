"""What `wblut train` runs."""

import os
from importlib.util import find_spec

from modeling_wblut.errors import MissingExtraError


def train(config: str | os.PathLike[str] | None = None, **fields: object) -> dict[str, float]:
    """Train or fine-tune a model, or resume the run in `output_dir`. It prints its progress.

    Args:
        config: a recipe's name, such as "paper", or a YAML file. Without one, it is "taste" if there are `edits`,
            "tune" if there is an `init_from`, and otherwise "default".
        fields: those of `TrainingRecipe`, in place of the recipe's own.

    Returns:
        The step and the held-out scores of the best model, which is in `output_dir`.

    >>> scores = train("smoke", synthetic_photos=8, epochs=1, cast_count=4, output_dir="run")  # doctest: +ELLIPSIS
    7 anchors, 1 held out...
    >>> wb.load_method("run").thumbnail_size
    64
    """
    if not all(map(find_spec, ("accelerate", "datasets", "yaml"))):
        raise MissingExtraError("Training", "train")
    from .recipe_files import load_recipe

    recipe = load_recipe(config, **fields)  # before PyTorch loads, so that a mistake shows at once
    if recipe.purpose == "taste":
        from .edits import learn_taste

        return learn_taste(recipe)
    from .loop import run

    return run(recipe)
