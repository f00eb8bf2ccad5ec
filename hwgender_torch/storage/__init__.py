"""Atomic writes, the model file and the feature store."""
