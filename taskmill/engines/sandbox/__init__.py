"""Where agents' programs run: no network, no host files or variables, and limits on what they can use."""

from taskmill.engines.sandbox.availability import require_sandbox, sandbox_problem, will_isolate

__all__ = ["require_sandbox", "sandbox_problem", "will_isolate"]
