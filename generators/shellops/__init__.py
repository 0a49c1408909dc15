"""ShellOps: makes questions and edits over a file tree, from pieces that each have Python, bash and English.

Start at generator.py. Another family may import the names below, and nothing else from here.
"""

from taskmill.generators.shellops.generator import SHELLOPS
from taskmill.generators.shellops.scripted_agent_runs import scripted_edit
from taskmill.generators.shellops.task_as_job import ShellTask, shell_task
from taskmill.generators.shellops.whole.faults_in_a_file import faulty_versions
from taskmill.generators.shellops.whole.run_suites import drafted_suite, measured_suite
from taskmill.generators.shellops.whole.scripted_repairs import scripted_repair

__all__ = [
    "SHELLOPS",
    "ShellTask",
    "drafted_suite",
    "faulty_versions",
    "measured_suite",
    "scripted_edit",
    "scripted_repair",
    "shell_task",
]
