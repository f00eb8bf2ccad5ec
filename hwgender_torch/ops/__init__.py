"""Tensors in, tensors out: taps, mappings, pooling and kernels."""
