"""The built-in sorts of project: a chain of topics, each pointing at the one before, and maybe code."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from taskmill.generators.shellops.project import Project, Scene
from taskmill.generators.shellops.repos.index_records import discover
from taskmill.generators.shellops.synthetic import (
    commerce_records,
    fake_code,
    operations_records,
    software_records,
)
from taskmill.generators.shellops.synthetic.record_specs import Topic
from taskmill.generators.shellops.synthetic.write_files import Site
from taskmill.schemas.workspace import Workspace


@dataclass(frozen=True)
class Sort:
    topics: tuple[Topic, ...]
    code: Callable[[random.Random, bool], dict[str, str]] | None = None

    def project(self, rng: random.Random, pro: bool) -> Project:
        site = Site(rng, pro)
        for topic in self.topics:
            site.add(topic)
        sources = self.code(rng, pro) if self.code else {}
        pages = {path: text for path, text in site.files.items() if path.endswith(".md")}
        found = discover(Workspace(sources | pages), rng)
        workspace = Workspace({**site.files, **sources, **fake_code.odds_and_ends(rng)})
        scene = Scene(workspace, tuple(dict.fromkeys([*site.skips, *found.scene.skips])))
        return Project(scene, (*site.collections, *found.collections))


SORTS = {
    "service-stack": Sort(
        (operations_records.TEAMS, operations_records.SERVICES, operations_records.REQUESTS)
    ),
    "sales-exports": Sort((commerce_records.MANAGERS, commerce_records.CUSTOMERS, commerce_records.ORDERS)),
    "server-fleet": Sort(
        (operations_records.SITES, operations_records.HOSTS, operations_records.BACKUPS),
        fake_code.shell_scripts,
    ),
    "delivery-records": Sort(
        (commerce_records.DEPOTS, commerce_records.VEHICLES, commerce_records.DELIVERIES)
    ),
    "docs-site": Sort((software_records.PEOPLE, software_records.PAGES, software_records.VISITS)),
    "js-monorepo": Sort(
        (software_records.PEOPLE, software_records.PACKAGES, software_records.BUILDS),
        fake_code.script_package,
    ),
    "python-package": Sort((software_records.PEOPLE, software_records.TICKETS), fake_code.python_package),
}
