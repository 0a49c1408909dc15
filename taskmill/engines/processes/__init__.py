"""Worker processes: pools, messages and resource limits."""
