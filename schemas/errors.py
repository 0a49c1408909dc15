"""Errors that a user can act on. Each message names the file, the cause and the fix."""


class TaskmillError(Exception):
    """A check or a run failed. The command line exits with 1."""


class InputError(TaskmillError):
    """Bad input or usage. The command line exits with 2."""


class EngineError(TaskmillError):
    """Our own machinery failed, not the agent's code. An episode ends with the status `error`."""


class Interrupted(EngineError):
    """A worker was lost, or the machine was short of something. The same work may well succeed next time."""
