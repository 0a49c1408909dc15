"""What takes a corpus to a trainer, and what a model's runs say about it."""
