"""The records that every layer shares, and their stored forms."""
