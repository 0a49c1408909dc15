"""ShellOps: tasks in a file tree, composed from pieces that each have an oracle, bash and words."""

from taskmill.generators.shellops.generator import SHELLOPS

__all__ = ["SHELLOPS"]
