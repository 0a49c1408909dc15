"""Hybrid: tasks that neither a database nor a pool of documents can answer alone."""

from taskmill.generators.hybrid.generator import HYBRID

__all__ = ["HYBRID"]
