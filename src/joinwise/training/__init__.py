"""Environment, replay, targets, exploration and the loop. The only importer of JAX."""
