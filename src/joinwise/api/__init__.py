"""The public functions. Each has the command of the same name in front of it."""
