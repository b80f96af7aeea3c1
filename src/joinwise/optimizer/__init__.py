"""From a statement and its cardinalities to ranked plans."""
