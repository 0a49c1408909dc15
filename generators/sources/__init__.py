"""Reads users' databases and tables, and makes the built-in worlds."""

from taskmill.generators.sources.read_recipe_sources import read_sources, recognise

__all__ = ["read_sources", "recognise"]
