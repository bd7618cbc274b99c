"""Importing this registers the package's classes with transformers. Hub remote code has `auto_map` instead."""

from transformers import AutoConfig, AutoModel
from transformers.models.auto.image_processing_auto import AutoImageProcessor  # 5.17's top-level one needs torchvision
from transformers.pipelines import PIPELINE_REGISTRY

from modeling_wblut.configuration_wblut import WBLUTConfig
from modeling_wblut.image_processing_wblut import WBLUTImageProcessor
from modeling_wblut.methods import DEFAULT_CHECKPOINT
from modeling_wblut.modeling_wblut import WBLUTModel
from modeling_wblut.pipeline_wblut import TASK, WhiteBalancePipeline

AutoConfig.register(WBLUTConfig.model_type, WBLUTConfig)
AutoModel.register(WBLUTConfig, WBLUTModel)
AutoImageProcessor.register(WBLUTConfig, image_processor_classes={"pil": WBLUTImageProcessor})
PIPELINE_REGISTRY.register_pipeline(
    TASK, WhiteBalancePipeline, pt_model=AutoModel, default={"model": (DEFAULT_CHECKPOINT, None)}, type="image"
)
