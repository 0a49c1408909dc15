"""Runs agents' SQL, Python, bash and searches, compares results with expected ones, and calls models."""
