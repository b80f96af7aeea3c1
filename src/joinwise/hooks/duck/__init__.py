"""Serves pins through DuckDB's Python client."""
