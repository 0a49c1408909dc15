"""Hybrid: tasks that neither a database nor a pool of documents can answer alone."""
