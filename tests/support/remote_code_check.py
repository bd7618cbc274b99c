"""Run in a fresh process, in a folder with photo.png and expected.png: HUB_ID EXPORTED_FOLDER."""

import pickle
import sys
from importlib.util import find_spec

import numpy as np
from PIL import Image
from transformers import AutoModel, pipeline
from transformers.models.auto.image_processing_auto import AutoImageProcessor

hub_id, folder = sys.argv[1:]
photo, expected = Image.open("photo.png"), np.asarray(Image.open("expected.png"), int)
is_installed = find_spec("modeling_wblut") is not None


def check(image):
    assert np.abs(np.asarray(image) - expected).max() <= 1


def backend(model):
    return sys.modules[type(model).__module__.rpartition(".")[0] + ".lookup"].describe_backend()


sys.modules.update(dict.fromkeys(["modeling_wblut", "numba", "onnxruntime", "torchvision"]))  # as if not installed
alone = AutoModel.from_pretrained(hub_id, trust_remote_code=True)
assert "reference" in backend(alone)
check(pickle.loads(pickle.dumps(alone)).correct(photo))
processor = AutoImageProcessor.from_pretrained(hub_id, trust_remote_code=True)
check(processor.post_process_white_balance(alone(**processor(photo)), photo)[0])
check(pipeline("white-balance", model=hub_id, trust_remote_code=True)("photo.png"))

pipeline(model=folder, trust_remote_code=True).save_pretrained("again")
check(pipeline(model="again", trust_remote_code=True)(["photo.png"] * 3, batch_size=2)[2])

if is_installed:
    del sys.modules["modeling_wblut"], sys.modules["numba"]
    alone.save_pretrained("beside")
    beside = AutoModel.from_pretrained("beside", trust_remote_code=True)
    assert type(beside).__module__.startswith("transformers_modules") and "reference" not in backend(beside)

    from modeling_wblut import WBLUTModel

    for model in alone, beside, WBLUTModel.from_pretrained(folder):
        check(model.correct(photo))
        assert model(**processor(photo)).reconstruction.isfinite().all()
