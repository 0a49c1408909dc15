"""Writes what TRL, verl, Harbor and fine-tuning libraries read."""
