"""Runs agents' bash in the sandbox."""
