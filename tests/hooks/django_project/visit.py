"""Opens one page in each way that Django can be connected, and prints the answers."""

import os

import django
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.test import Client

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()

connections["local"].cursor().execute("SELECT 1")
print(Client().get("/books/").json())
with transaction.atomic():
    print(Client().get("/books/").json())
connections[DEFAULT_DB_ALIAS] = connections["pooled"]
print(Client().get("/books/").json())
