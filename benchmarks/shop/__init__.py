"""A stock Oscar shop with generated data, as a Django project. `benchmarks.application` runs it."""

import os

import django


def start() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "benchmarks.shop.settings"
    django.setup()
