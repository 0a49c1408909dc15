"""Copies versions to and from the Hugging Face Hub."""
