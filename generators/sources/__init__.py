"""Reads users' databases and tables, and makes the built-in worlds."""

from taskmill.generators.sources.read import read_sources, recognise

__all__ = ["read_sources", "recognise"]
