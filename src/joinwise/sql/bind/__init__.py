"""From a syntax tree to a logical plan, with every name resolved. The binder applies no rule."""
