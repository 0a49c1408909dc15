"""Reads a database on a server, through SQLAlchemy, which is imported only when one is read."""
