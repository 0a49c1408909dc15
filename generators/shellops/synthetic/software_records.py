"""Made-up software collections: contributors, pages, visits, packages, builds and tickets."""

from taskmill.generators.shellops.project import ParentComparison
from taskmill.generators.shellops.synthetic.record_specs import (
    USERNAMES,
    CollectionSpec,
    category,
    date_column,
    faked,
    foreign_key,
    free_text,
    number,
    serial,
    setting,
    unique,
)

PEOPLE = CollectionSpec(
    noun="contributor",
    location="Contributors are listed in {files}.",
    paths=("meta/contributors", "people/contributors"),
    layouts=("table",),
    columns=(
        unique("handle", "handle", USERNAMES),
        unique("surname", "surname", faked("last_name")),
        category("group", "in the {} group", "core support design community tooling release"),
        date_column("joined_on", "joining date", "who joined {}"),
    ),
    motives=("I'm refreshing the credits.",),
)

PAGES = CollectionSpec(
    noun="page",
    location="The pages are {files}, and their details are in their front matter.",
    paths=("docs/{}", "site/content/{}"),
    layouts=("documents",),
    formats=("front matter",),
    columns=(
        unique(
            "slug",
            "slug",
            "access-control alerts backups billing caching clusters deploying exports getting-started "
            "glossary imports limits logging migrating networking plugins quotas scaling upgrading "
            "webhooks",
        ),
        category("status", "marked {}", "draft review published outdated", settable=True, new_name="stage"),
        category(
            "audience",
            "written for {}",
            "admins developers analysts newcomers",
            settable=True,
            new_name="readers",
        ),
        date_column("reviewed_on", "review date", "reviewed {}"),
        setting("weight", "menu weight", range(15, 400, 5), new_name="order"),
    ),
    motives=("We're giving the docs a spring clean.", "The docs site is moving to a new theme."),
    parent=foreign_key("author", "author", "written by {}", "written by {}"),
)

VISITS = CollectionSpec(
    noun="visit",
    location="Visits to the site are in {files}.",
    paths=("analytics/visits", "stats/traffic"),
    layouts=("events",),
    formats=("csv", "tsv", "jsonl", "log"),
    columns=(
        serial("visit_id", "v"),
        date_column("time", "timestamp", "made {}", timed=True),
        category(
            "source", "coming from {}", "search newsletter forum social chat bookmarks", noun="traffic source"
        ),
        category("device", "made on a {}", "phone tablet laptop desktop"),
        number("seconds", "reading time in seconds", range(6, 900), "lasting {} seconds", additive=True),
    ),
    motives=("I'm working out which docs people really read.",),
    parent=foreign_key("page", "page", "to the {} page", "made to {}"),
)

PACKAGES = CollectionSpec(
    noun="package",
    location="The packages' manifests are {files}.",
    paths=("packages/{}/package",),
    layouts=("documents",),
    formats=("json",),
    columns=(
        unique(
            "name",
            "name",
            "analytics button charts client config dialog editor forms grid hooks icons layout locale "
            "logger router store tables theme tooltip utils",
        ),
        category("license", "licensed under {}", "MIT ISC Apache-2.0 MPL-2.0", noun="licence", settable=True),
        category(
            "engines.node", "asking for Node `{}`", "16.x 18.x 20.x 22.x", noun="Node version", settable=True
        ),
        setting("config.budget_kb", "size budget in kB", range(40, 400, 5), additive=True, new_name="max_kb"),
        setting("config.coverage", "coverage target", range(55, 99)),
    ),
    motives=(
        "We're preparing the next release of the monorepo.",
        "Legal and security are both auditing the monorepo.",
    ),
    parent=foreign_key("maintainer", "maintainer", "maintained by {}", "maintained by {}"),
)

BUILDS = CollectionSpec(
    noun="build",
    location="CI records each build as one line in {files}.",
    paths=("ci/builds", "artifacts/history"),
    layouts=("events",),
    formats=("jsonl", "log", "csv"),
    columns=(
        serial("build_id", "b"),
        date_column("time", "start time", "started {}", timed=True),
        category("result", "with the result `{}`", "passed failed flaky cancelled"),
        category("runner", "on the {} runner", "linux macos windows arm64 alpine"),
        number("bundle_kb", "bundle size in kB", range(20, 440), "with a bundle of {} kB", additive=True),
        number("seconds", "duration in seconds", range(25, 1500), "that took {} seconds", additive=True),
        free_text("title", "bump deps", "fix failed import, again", "retry: passed locally"),
    ),
    motives=("CI has been painful lately.", "I'm making the case for more runners."),
    parent=foreign_key(
        "package",
        "package",
        "of the {} package",
        "made for {}",
        ParentComparison(
            "bundle_kb", ">", "config.budget_kb", "whose bundle is over the package's size budget"
        ),
    ),
)

TICKETS = CollectionSpec(
    noun="ticket",
    location="The tracker's tickets are in {files}.",
    paths=("tracker/tickets", "triage/export"),
    layouts=("events",),
    columns=(
        serial("ticket_id", "T-"),
        date_column("opened_at", "opening time", "opened {}", timed=True),
        free_text(
            "title", "crash on start, sometimes", "slow import", "closed socket, no retry", "typo in help"
        ),
        category("state", "marked {}", "open triaged blocked closed duplicate", settable=True),
        category("component", "filed under {}", "api core storage workers cli packaging", settable=True),
        number("votes", "number of votes", range(0, 240), "with {} votes", additive=True),
    ),
    motives=("We have triage tomorrow.", "I'm drafting the roadmap."),
    parent=foreign_key("assignee", "assignee", "assigned to {}", "assigned to {}"),
)
