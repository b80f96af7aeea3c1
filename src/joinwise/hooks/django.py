"""Serves pins to a Django project: add "joinwise.hooks.django" to INSTALLED_APPS.

The setting JOINWISE is a dictionary of `Options`.
"""

from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.signals import connection_created

from joinwise.hooks.hook import Hook
from joinwise.hooks.options import Options
from joinwise.hooks.postgres.cursor import Attacher


def _hook_connection(connection: Any, **signal: object) -> None:
    if isinstance(connection.connection, psycopg.Connection):
        _attach(connection.connection)


# Django imports this module while it starts, so a mistake in the options shows then.
_attach = Attacher(Hook("postgresql", Options(**getattr(settings, "JOINWISE", {}))))
connection_created.connect(_hook_connection)
