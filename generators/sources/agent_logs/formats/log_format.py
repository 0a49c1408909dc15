"""What a format's module gives, and what its parser is given."""

from collections.abc import Callable
from dataclasses import dataclass

from taskmill.generators.sources.agent_logs.log_events import AgentLog
from taskmill.generators.sources.agent_logs.log_files import LogFiles
from taskmill.schemas.task import Json

PART_OF_A_RUN = "part of a run"
SUB_AGENTS_LOG = PART_OF_A_RUN, "it is a sub-agent's log, which is read only with the session that started it"


@dataclass(frozen=True)
class RecordedRun:
    document: Json  # empty if the run is only a list of records
    records: list[Json]  # its lines, messages or events
    files: LogFiles


@dataclass(frozen=True)
class LogFormat:
    name: str
    sign: str  # a regular expression that the start of such a file matches
    parse: Callable[[RecordedRun, AgentLog], None]  # adds the run's events to the log; may raise `Reject`
    is_record: Callable[[Json], bool] = lambda record: False  # whether this is one record of such a run
    is_document: Callable[[Json], bool] = lambda document: False  # whether this is a whole one
