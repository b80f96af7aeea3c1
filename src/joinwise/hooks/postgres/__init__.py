"""Serves pins through psycopg."""
