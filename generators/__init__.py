"""Reads sources and proposes candidate tasks from them."""
