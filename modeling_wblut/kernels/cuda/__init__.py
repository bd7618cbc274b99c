"""The CUDA kernels: their source, the driver that compiles and loads it, and their launch on tensors."""
