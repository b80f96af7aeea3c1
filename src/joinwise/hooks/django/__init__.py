"""Serves pins to a Django project: add "joinwise.hooks.django" to INSTALLED_APPS.

The setting JOINWISE is a dictionary of `Options`.
"""
