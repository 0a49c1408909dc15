"""Helpers that sources and several families share."""
