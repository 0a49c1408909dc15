"""The built-in sorts of project: a chain of topics, each pointing at the one before, and maybe code."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from taskmill.generators.shellops.model import Project, Scene
from taskmill.generators.shellops.projects import code, commerce, operations, software
from taskmill.generators.shellops.projects.discover import discover
from taskmill.generators.shellops.projects.layout import Site
from taskmill.generators.shellops.projects.topics import Topic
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
        workspace = Workspace({**site.files, **sources, **code.odds_and_ends(rng)})
        scene = Scene(workspace, tuple(dict.fromkeys([*site.skips, *found.scene.skips])))
        return Project(scene, (*site.collections, *found.collections))


SORTS = {
    "service-stack": Sort((operations.TEAMS, operations.SERVICES, operations.REQUESTS)),
    "sales-exports": Sort((commerce.MANAGERS, commerce.CUSTOMERS, commerce.ORDERS)),
    "server-fleet": Sort((operations.SITES, operations.HOSTS, operations.BACKUPS), code.shell_scripts),
    "delivery-records": Sort((commerce.DEPOTS, commerce.VEHICLES, commerce.DELIVERIES)),
    "docs-site": Sort((software.PEOPLE, software.PAGES, software.VISITS)),
    "js-monorepo": Sort((software.PEOPLE, software.PACKAGES, software.BUILDS), code.script_package),
    "python-package": Sort((software.PEOPLE, software.TICKETS), code.python_package),
}
