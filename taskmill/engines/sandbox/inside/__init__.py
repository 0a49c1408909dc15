"""The processes that make and supervise sandboxes. They import nothing of the caller's side."""
