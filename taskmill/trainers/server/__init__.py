"""Episodes over HTTP, for trainers that cannot run a sandbox of their own."""
