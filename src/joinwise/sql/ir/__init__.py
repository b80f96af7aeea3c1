"""The logical plan, and the properties that are derived from it."""
