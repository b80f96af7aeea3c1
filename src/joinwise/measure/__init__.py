"""Runs plans, compares their rows and times them against each other."""
