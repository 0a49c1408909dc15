"""Reads a recipe's sources: databases, tables, question files, repositories and agents' logs."""

from taskmill.generators.sources.read_recipe_sources import read_sources, recognise, require_paths

__all__ = ["read_sources", "recognise", "require_paths"]
