"""Encodings and networks, as a `Planner` and an `Estimator`. Nothing here imports JAX."""
