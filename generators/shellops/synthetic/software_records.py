"""What surrounds code: contributors, documentation, packages, builds and tickets."""

from taskmill.generators.shellops.project import Comparison
from taskmill.generators.shellops.synthetic.record_specs import (
    HANDLES,
    TABLES,
    Topic,
    category,
    faked,
    moment,
    number,
    refers,
    remark,
    serial,
    unique,
    words,
)

PEOPLE = Topic(
    "contributor",
    "contributors",
    "Contributors are listed in {files}.",
    ("meta/contributors", "people/contributors"),
    ("table",),
    TABLES,
    (
        unique("handle", "handle", HANDLES),
        unique("surname", "surname", faked("last_name")),
        category("group", "group", "in the {} group", "core support design community tooling release"),
        moment("joined_on", "joining date", "who joined {}"),
    ),
    ("I'm refreshing the credits.",),
)

PAGES = Topic(
    "page",
    "pages",
    "The pages are {files}, and their details are in their front matter.",
    ("docs/{}", "site/content/{}"),
    ("documents",),
    ("front matter",),
    (
        unique(
            "slug",
            "slug",
            words(
                "access-control alerts backups billing caching clusters deploying exports "
                "getting-started glossary imports limits logging migrating networking plugins "
                "quotas scaling upgrading webhooks"
            ),
        ),
        category(
            "status", "status", "marked {}", "draft review published outdated", settable=True, renamed="stage"
        ),
        category(
            "audience",
            "audience",
            "written for {}",
            "admins developers analysts newcomers",
            settable=True,
            renamed="readers",
        ),
        moment("reviewed_on", "review date", "reviewed {}"),
        number(
            "weight",
            "menu weight",
            "with a menu weight of {}",
            range(15, 400, 5),
            settable=True,
            renamed="order",
        ),
    ),
    ("We're giving the docs a spring clean.", "The docs site is moving to a new theme."),
    refers("author", "author", "written by {}", "written by {}"),
)

VISITS = Topic(
    "visit",
    "visits",
    "Visits to the site are in {files}.",
    ("analytics/visits", "stats/traffic"),
    ("events",),
    ("csv", "tsv", "jsonl", "log"),
    (
        serial("visit_id", "visit id", "v"),
        moment("time", "timestamp", "made {}", timed=True),
        category(
            "source", "traffic source", "coming from {}", "search newsletter forum social chat bookmarks"
        ),
        category("device", "device", "made on a {}", "phone tablet laptop desktop"),
        number("seconds", "reading time in seconds", "lasting {} seconds", range(6, 900), additive=True),
    ),
    ("I'm working out which docs people really read.",),
    refers("page", "page", "to the {} page", "made to {}"),
)

PACKAGES = Topic(
    "package",
    "packages",
    "The packages' manifests are {files}.",
    ("packages/{}/package",),
    ("documents",),
    ("json",),
    (
        unique(
            "name",
            "name",
            words(
                "analytics button charts client config dialog editor forms grid hooks icons "
                "layout locale logger router store tables theme tooltip utils"
            ),
        ),
        category("license", "licence", "licensed under {}", "MIT ISC Apache-2.0 MPL-2.0", settable=True),
        category(
            "engines.node", "Node version", "asking for Node `{}`", "16.x 18.x 20.x 22.x", settable=True
        ),
        number(
            "config.budget_kb",
            "size budget in kB",
            "with a size budget of {} kB",
            range(40, 400, 5),
            settable=True,
            additive=True,
            renamed="max_kb",
        ),
        number(
            "config.coverage", "coverage target", "with a coverage target of {}", range(55, 99), settable=True
        ),
    ),
    (
        "We're preparing the next release of the monorepo.",
        "Legal and security are both auditing the monorepo.",
    ),
    refers("maintainer", "maintainer", "maintained by {}", "maintained by {}"),
)

BUILDS = Topic(
    "build",
    "builds",
    "CI records each build as one line in {files}.",
    ("ci/builds", "artifacts/history"),
    ("events",),
    ("jsonl", "log", "csv"),
    (
        serial("build_id", "build id", "b"),
        moment("time", "start time", "started {}", timed=True),
        category("result", "result", "with the result `{}`", "passed failed flaky cancelled"),
        category("runner", "runner", "on the {} runner", "linux macos windows arm64 alpine"),
        number("bundle_kb", "bundle size in kB", "with a bundle of {} kB", range(20, 440), additive=True),
        number("seconds", "duration in seconds", "that took {} seconds", range(25, 1500), additive=True),
        remark("title", "bump deps", "fix failed import, again", "retry: passed locally"),
    ),
    ("CI has been painful lately.", "I'm making the case for more runners."),
    refers(
        "package",
        "package",
        "of the {} package",
        "made for {}",
        Comparison("bundle_kb", ">", "config.budget_kb", "whose bundle is over the package's size budget"),
    ),
)

TICKETS = Topic(
    "ticket",
    "tickets",
    "The tracker's tickets are in {files}.",
    ("tracker/tickets", "triage/export"),
    ("events",),
    TABLES,
    (
        serial("ticket_id", "ticket id", "T-"),
        moment("opened_at", "opening time", "opened {}", timed=True),
        remark(
            "title", "crash on start, sometimes", "slow import", "closed socket, no retry", "typo in help"
        ),
        category("state", "state", "marked {}", "open triaged blocked closed duplicate", settable=True),
        category(
            "component",
            "component",
            "filed under {}",
            "api core storage workers cli packaging",
            settable=True,
        ),
        number("votes", "number of votes", "with {} votes", range(0, 240), additive=True),
    ),
    ("We have triage tomorrow.", "I'm drafting the roadmap."),
    refers("assignee", "assignee", "assigned to {}", "assigned to {}"),
)
