from collections import Counter

from taskmill.families.shellops import ShellOpsOptions
from taskmill.generators.base import Shard
from taskmill.generators.builder.run_shard import run_shard
from taskmill.generators.shellops.generator import SHELLOPS
from taskmill.generators.shellops.sample_plan import KINDS
from taskmill.schemas.rejection import CRASH
from taskmill.schemas.source import Sources

NO_SOURCES = Sources(())


def make(name, each, tier="standard", sources=NO_SOURCES):
    """Runs a shard for `each` tasks of every kind in the environment `name`. Gives (task, assets) pairs."""
    options = ShellOpsOptions(count=each, tier=tier)
    environment = next(found for found in SHELLOPS.environments(sources, options) if found.name == name)
    levels = (3, 4) if tier == "pro" else (1, 3, 2, 4)
    wanted = Counter(f"{kind} {levels[n % len(levels)]}" for kind in KINDS for n in range(each))
    result = run_shard(Shard("shellops", environment, 0, 7, options, wanted))
    assert not [rejection for rejection in result.rejections if rejection.gate == CRASH]
    tasks = [accepted.task for accepted in result.accepted]
    return [(task, {ref["name"]: result.assets[ref["sha256"]] for ref in task.assets}) for task in tasks]
