import os
from pathlib import Path
from urllib.parse import urlsplit

BASE_DIR = Path(__file__).parent
SECRET_KEY = "for the tests"
ALLOWED_HOSTS = ["testserver"]
ROOT_URLCONF = "shop.urls"
INSTALLED_APPS = ["shop"]

url = urlsplit(os.environ["DATABASE_URL"])
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": url.path[1:],
        "USER": url.username,
        "PASSWORD": url.password,
        "HOST": url.hostname,
        "PORT": url.port,
    },
}
DATABASES["pooled"] = DATABASES["default"] | {"OPTIONS": {"pool": {"min_size": 1}, "server_side_binding": True}}
DATABASES["local"] = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
