"""Splits, metrics and leak checks."""
