"""ShellOps: questions and edits in a file tree, made of pieces that each have an oracle, bash and words.

Another family may import the names below, and nothing else from here.
"""

from taskmill.generators.shellops.generator import SHELLOPS
from taskmill.generators.shellops.scripted_runs import ScriptedRun, scripted_run

__all__ = ["SHELLOPS", "ScriptedRun", "scripted_run"]
