"""Propose plans, race them, verify the winner and pin it."""
