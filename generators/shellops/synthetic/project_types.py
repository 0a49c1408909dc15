"""The seven built-in types of project, by the name of their environment."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from taskmill.generators.shellops.project import Project, WorkspaceView
from taskmill.generators.shellops.repos.index_records import index_records
from taskmill.generators.shellops.synthetic import commerce_records as commerce
from taskmill.generators.shellops.synthetic import fake_code
from taskmill.generators.shellops.synthetic import operations_records as operations
from taskmill.generators.shellops.synthetic import software_records as software
from taskmill.generators.shellops.synthetic.record_specs import CollectionSpec
from taskmill.generators.shellops.synthetic.write_files import ProjectWriter
from taskmill.schemas.workspace import Workspace


@dataclass(frozen=True)
class ProjectType:
    """What a built-in project consists of: linked collections of records, and maybe source code."""

    specs: tuple[CollectionSpec, ...]  # each is the parent of the next
    code: Callable[[random.Random, bool], dict[str, str]] | None = None  # writes source files, by path

    def project(self, rng: random.Random, pro: bool) -> Project:
        """Makes up a new project of this type, a larger one if `pro`."""
        writer = ProjectWriter(rng, pro)
        for spec in self.specs:
            writer.add(spec)
        sources = self.code(rng, pro) if self.code else {}
        pages = {path: text for path, text in writer.files.items() if path.endswith(".md")}
        found = index_records(Workspace(sources | pages), rng)
        workspace = Workspace({**writer.files, **sources, **fake_code.unrelated_files(rng)})
        view = WorkspaceView(workspace, tuple(dict.fromkeys([*writer.skips, *found.view.skips])))
        return Project(view, (*writer.collections, *found.collections))


PROJECT_TYPES = {
    "service-stack": ProjectType((operations.TEAMS, operations.SERVICES, operations.REQUESTS)),
    "sales-exports": ProjectType((commerce.MANAGERS, commerce.CUSTOMERS, commerce.ORDERS)),
    "server-fleet": ProjectType(
        (operations.DATA_CENTRES, operations.HOSTS, operations.BACKUPS), fake_code.shell_scripts
    ),
    "delivery-records": ProjectType((commerce.DEPOTS, commerce.VEHICLES, commerce.DELIVERIES)),
    "docs-site": ProjectType((software.PEOPLE, software.PAGES, software.VISITS)),
    "js-monorepo": ProjectType(
        (software.PEOPLE, software.PACKAGES, software.BUILDS), fake_code.javascript_package
    ),
    "python-package": ProjectType((software.PEOPLE, software.TICKETS), fake_code.python_package),
}
