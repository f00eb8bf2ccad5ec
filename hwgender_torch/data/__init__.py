"""Finding, reading and cleaning pages; label tables."""
