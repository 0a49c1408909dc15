"""Services and their requests; hosts and their backups."""

from taskmill.generators.shellops.project import Comparison
from taskmill.generators.shellops.synthetic.record_specs import (
    CITIES,
    SETTINGS,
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

TEAMS = Topic(
    "team",
    "teams",
    "The teams are listed in {files}.",
    ("org/teams", "meta/teams"),
    ("table",),
    TABLES,
    (
        unique(
            "team",
            "name",
            words(
                "atlas beacon cobalt delta ember falcon granite harbor indigo juniper kestrel "
                "lumen meridian nimbus onyx pioneer quartz raven summit tundra"
            ),
        ),
        unique("lead", "lead", faked("name")),
        category("office", "office", "based in {}", CITIES),
        category(
            "division", "division", "in the {} division", "platform product growth finance security research"
        ),
        number("headcount", "headcount", "with a headcount of {}", range(6, 48), additive=True),
    ),
    ("We're reviewing who looks after what.", "I'm updating the org chart."),
)

SERVICES = Topic(
    "service",
    "services",
    "The services are configured in {files}.",
    ("services/{}", "deploy/{}/service", "config/services/{}"),
    ("documents", "table"),
    SETTINGS,
    (
        unique(
            "name",
            "name",
            words(
                "auth billing catalog checkout gateway inventory ledger mailer media notifier "
                "payments pricing profiles reports routing scheduler search shipping sync uploads"
            ),
        ),
        category(
            "region",
            "region",
            "running in {}",
            "eu-west eu-north us-east us-west ap-south ap-east sa-east ca-central",
            settable=True,
            renamed="location",
        ),
        category(
            "channel", "release channel", "on the {} channel", "stable beta canary nightly", settable=True
        ),
        number(
            "replicas",
            "replica count",
            "with {} replicas",
            range(2, 25),
            settable=True,
            additive=True,
            renamed="instances",
        ),
        number(
            "http.timeout_ms",
            "HTTP timeout in ms",
            "with an HTTP timeout of {} ms",
            range(400, 3000, 50),
            settable=True,
            renamed="deadline_ms",
        ),
        number(
            "database.timeout_ms",
            "database timeout in ms",
            "with a database timeout of {} ms",
            range(100, 6000, 100),
            settable=True,
            renamed="wait_ms",
        ),
        number(
            "database.pool_size",
            "pool size",
            "with a pool size of {}",
            range(6, 80),
            settable=True,
            additive=True,
            renamed="connections",
        ),
    ),
    (
        "We're planning capacity for next quarter.",
        "I'm tidying up before the migration.",
        "This came up in the on-call handover.",
    ),
    refers("team", "team", "owned by team {}", "owned by {}"),
)

REQUESTS = Topic(
    "request",
    "requests",
    "Each request is logged as one line in {files}.",
    ("logs/requests", "var/log/gateway", "logs/edge/access"),
    ("events",),
    ("log", "jsonl"),
    (
        serial("request_id", "request id", "req-"),
        moment("time", "timestamp", "logged {}", timed=True),
        category("level", "level", "logged at level {}", "DEBUG INFO WARN ERROR"),
        category(
            "route", "route", "to `{}`", "/login /cart /orders /search /health /export /upload /profile"
        ),
        number("duration_ms", "duration in ms", "that took {} ms", range(8, 3200), additive=True),
        number(
            "bytes_out",
            "response size in bytes",
            "with a response of {} bytes",
            range(120, 90_000),
            additive=True,
        ),
        remark(
            "msg",
            "done",
            "served from cache",
            "recovered from ERROR, retried once",
            "slow upstream, no WARN sent",
        ),
    ),
    (
        "I'm writing up last week's incident.",
        "Support says things have felt slow.",
        "We're tuning the alerts.",
    ),
    refers(
        "service",
        "service",
        "handled by the {} service",
        "handled by {}",
        Comparison(
            "duration_ms", ">", "http.timeout_ms", "that took longer than the handling service's HTTP timeout"
        ),
    ),
)

SITES = Topic(
    "data centre",
    "data centres",
    "The data centres are listed in {files}.",
    ("inventory/centres", "facilities/centres"),
    ("table",),
    TABLES,
    (
        unique(
            "code",
            "code",
            words(
                "ams1 ams2 bom1 cdg1 dub1 fra1 fra2 gru1 hkg1 iad1 iad2 lhr1 mad1 nrt1 ord1 "
                "sin1 sjc1 syd1 waw1 yyz1"
            ),
        ),
        unique("contact", "contact", faked("name")),
        category("provider", "provider", "run by {}", "Northwire Helix Corvid Stackhaus Bluepeak Ironleaf"),
        number("racks", "rack count", "with {} racks", range(8, 140), additive=True),
    ),
    ("The hosting contracts are up for renewal.",),
)

HOSTS = Topic(
    "host",
    "hosts",
    "The hosts are described in {files}.",
    ("hosts/{}", "fleet/hosts/{}", "machines/{}/host"),
    ("documents", "table"),
    SETTINGS,
    (
        unique("hostname", "hostname", faked("last_name", lambda name: f"{name.lower()}-{len(name):02}")),
        category(
            "role",
            "role",
            "with the {} role",
            "database cache proxy builder storage monitor",
            renamed="purpose",
        ),
        category(
            "os",
            "OS",
            "running {}",
            "debian ubuntu alpine rocky fedora freebsd",
            settable=True,
            renamed="distro",
        ),
        number(
            "hardware.disk_gb", "disk size in GB", "with {} GB of disk", range(120, 4000, 40), additive=True
        ),
        number(
            "backup.quota_mb",
            "backup quota in MB",
            "with a backup quota of {} MB",
            range(2000, 9000, 250),
            settable=True,
            additive=True,
            renamed="limit_mb",
        ),
        number(
            "backup.keep_days",
            "retention in days",
            "with a retention of {} days",
            range(7, 120),
            settable=True,
            renamed="retention_days",
        ),
    ),
    ("We're getting ready for the patch window.", "I'm going through the fleet inventory."),
    refers("centre", "data centre", "housed in {}", "housed in {}"),
)

BACKUPS = Topic(
    "backup run",
    "backup runs",
    "Backup runs are recorded, one a line, in {files}.",
    ("reports/backups", "var/backups/runs"),
    ("events",),
    ("log", "csv", "tsv", "jsonl"),
    (
        serial("run_id", "run id", "bk"),
        moment("time", "start time", "started {}", timed=True),
        category("result", "result", "with the result `{}`", "ok failed partial skipped timeout"),
        category("dataset", "dataset", "of the {} dataset", "mail home postgres media metrics wiki"),
        number("size_mb", "size in MB", "that wrote {} MB", range(40, 9500), additive=True),
        number("seconds", "duration in seconds", "that ran for {} seconds", range(12, 5400), additive=True),
        remark("detail", "scheduled", "manual, after the last one failed", "ok to prune, says ops"),
    ),
    ("The storage bill jumped last month.", "We have a restore drill coming up."),
    refers(
        "host",
        "host",
        "on {}",
        "made on {}",
        Comparison("size_mb", ">", "backup.quota_mb", "that wrote more than the host's backup quota"),
    ),
)
