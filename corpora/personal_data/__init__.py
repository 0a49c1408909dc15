"""Finds personal data in texts, columns and stored versions. It says where, and never gives a value."""
