from tests.sql.conftest import open_database

__all__ = ["open_database"]
