"""All that a package needs to add a task family. docs/families.md has a worked example."""

from taskmill.engines.compare.answers import Expected, Strictness, matches
from taskmill.episodes.shared_tools import RUN_SQL, run_sql
from taskmill.episodes.tool_schemas import budget_sentence, tool
from taskmill.gates.base import gate
from taskmill.gates.shared import cheats as cheats_fail
from taskmill.gates.shared import reference as reference_succeeds
from taskmill.generators.base import Environment, Generator, Propose, Shard, Target
from taskmill.schemas.database import pack_tables
from taskmill.schemas.family import Family, Grade
from taskmill.schemas.recipe import FamilyOptions
from taskmill.schemas.rejection import Reject, Unsupported
from taskmill.schemas.source import Sources
from taskmill.schemas.task import Asset, draft_task, submit

__all__ = [
    "RUN_SQL",
    "Asset",
    "Environment",
    "Expected",
    "Family",
    "FamilyOptions",
    "Generator",
    "Grade",
    "Propose",
    "Reject",
    "Shard",
    "Sources",
    "Strictness",
    "Target",
    "Unsupported",
    "budget_sentence",
    "cheats_fail",
    "draft_task",
    "gate",
    "matches",
    "pack_tables",
    "reference_succeeds",
    "run_sql",
    "submit",
    "tool",
]
