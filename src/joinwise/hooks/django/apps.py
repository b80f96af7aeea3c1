"""Hooks each of a Django project's psycopg connections."""

from typing import Any

import psycopg
from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.db.backends.signals import connection_created

from joinwise.core.errors import UsageError
from joinwise.hooks.postgres.cursor import Attacher
from joinwise.serving.options import Options
from joinwise.serving.router import Router


class JoinwiseConfig(AppConfig):  # type: ignore[misc]
    name = "joinwise.hooks.django"
    label = "joinwise"  # the default, "django", is also that of other libraries' integrations

    def ready(self) -> None:
        try:
            self._attach = Attacher(Router("postgresql", Options(**getattr(settings, "JOINWISE", {}))))
        except (TypeError, UsageError) as error:
            raise ImproperlyConfigured(f"the setting JOINWISE: {error}") from None
        connection_created.connect(self._hook)
        for connection in connections.all(initialized_only=True):  # another app may have run a query already
            self._hook(connection)

    def _hook(self, connection: Any, **signal: object) -> None:
        if isinstance(connection.connection, psycopg.Connection):
            self._attach(connection.connection)
