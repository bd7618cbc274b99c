"""A model as files for use elsewhere: an ONNX graph, or a Hub repository."""

from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory

from modeling_wblut.errors import UsageError
from modeling_wblut.media.atomic import write_atomic
from modeling_wblut.methods import DEFAULT_CHECKPOINT, load_checkpoint


def export(output: str | PathLike[str], model: str | PathLike[str] | None = None, *, overwrite: bool = False) -> None:
    """Export a model, as `wblut export` does.

    Args:
        output: a name that ends in .onnx, or else a folder for a complete Hub repository.
        model: a checkpoint folder or Hub id. The default is the shipped model.
        overwrite: replace files that exist.

    >>> export("wblut-hub")
    >>> Path("wblut-hub/modeling_wblut.py").exists()
    True
    """
    output = Path(output)
    is_onnx = output.suffix.lower() == ".onnx"
    if output.exists():
        if output.is_dir() == is_onnx:
            raise UsageError(f"{output} is a {'folder' if is_onnx else 'file'}: name a MODEL.onnx file, or a folder")
        if not overwrite and (is_onnx or any(output.iterdir())):
            raise UsageError(f"{output} {'exists' if is_onnx else 'is not empty'}: --overwrite replaces its content")
    loaded = load_checkpoint(fspath(model or DEFAULT_CHECKPOINT))
    if is_onnx:
        from .onnx import export_onnx

        write_atomic(output, export_onnx(loaded))
        return
    from modeling_wblut.hub import write_repository

    with TemporaryDirectory() as scratch:  # `model` may be `output` itself
        write_repository(loaded, scratch)
        for path in sorted(Path(scratch).iterdir()):
            write_atomic(output / path.name, path.read_bytes())
