"""Sources of sub-join sizes."""
