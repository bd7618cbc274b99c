"""Ties to other libraries: transformers' Auto classes, and ONNX."""
