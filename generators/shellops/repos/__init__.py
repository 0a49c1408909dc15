"""Makes ShellOps projects from users' repositories."""
