"""Plays a corpus against a chat model, and keeps every episode."""
