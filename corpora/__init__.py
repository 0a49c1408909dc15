"""Versions on disk and on the Hub: writing, checking, reading and summarising them."""
