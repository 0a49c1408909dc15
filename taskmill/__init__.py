"""Verifiable tasks for RL trainers."""
