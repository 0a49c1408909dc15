"""Runs agents' pandas code in the sandbox."""
