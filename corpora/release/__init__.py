"""Writes a version, checks it, and makes it visible."""
