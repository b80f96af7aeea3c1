"""A learned join-order optimizer for stock PostgreSQL and DuckDB."""
