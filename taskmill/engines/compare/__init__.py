"""Compares what an agent gave with what was expected: text answers, tables, files and file trees."""
