"""A reader for each file format. Each gives raw tables, and leaves types, keys and roles alone."""
