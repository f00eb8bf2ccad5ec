"""Handwriting texture descriptors, classifiers and experiments."""

__version__ = "0.1.0"
