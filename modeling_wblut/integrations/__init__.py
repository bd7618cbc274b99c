"""Ties to other libraries: transformers' Auto classes, and export to the Hub and to ONNX."""
