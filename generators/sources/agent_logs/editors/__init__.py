"""Rewrites the calls of agents' editors as shell commands that need only bash and Python."""
