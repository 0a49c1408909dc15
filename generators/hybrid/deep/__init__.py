"""The hybrid kinds that take many dependent steps, and need no source questions."""
