"""From a physical plan to a tree that has the shape of its SQL."""
