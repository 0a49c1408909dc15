"""Where agents' programs run: no network, no host files or variables, and limits on what they can use."""

from taskmill.engines.sandbox.availability import require_sandbox, sandbox_problem, will_isolate
from taskmill.engines.sandbox.client import Job, Sandbox

__all__ = ["Job", "Sandbox", "require_sandbox", "sandbox_problem", "will_isolate"]
