"""Reads records from files. Each format is written twice, in Python and in awk, to check one by the other."""
