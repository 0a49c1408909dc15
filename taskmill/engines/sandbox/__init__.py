"""Where agents' programs run: no network, no host files or variables, and limits on what they can use."""

from taskmill.engines.sandbox.jobs import Job, Sandbox
from taskmill.engines.sandbox.support import require_sandbox, sandbox_problem, will_isolate

__all__ = ["Job", "Sandbox", "require_sandbox", "sandbox_problem", "will_isolate"]
