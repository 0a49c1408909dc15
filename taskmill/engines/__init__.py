"""What runs agents' code, and compares what it returns."""
