"""Decides what runs in a statement's place. It knows no driver."""
