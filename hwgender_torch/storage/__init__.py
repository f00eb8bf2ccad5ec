"""The model file and the feature store."""
