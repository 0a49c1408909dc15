"""The pieces that read files. Each reads twice over: with a parser in Python, and with awk."""
