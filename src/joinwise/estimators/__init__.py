"""Sources of sub-join cardinalities."""
