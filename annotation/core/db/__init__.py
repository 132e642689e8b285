"""Django's SQLite and PostgreSQL backends, extended to stay correct while a database is busy, restarted or restored."""
