"""Made-up operations collections: teams, services and requests; data centres, hosts and backups."""

from taskmill.generators.shellops.project import ParentComparison
from taskmill.generators.shellops.synthetic.record_specs import (
    CITIES,
    SETTINGS_FORMATS,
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

TEAMS = CollectionSpec(
    noun="team",
    location="The teams are listed in {files}.",
    paths=("org/teams", "meta/teams"),
    layouts=("table",),
    columns=(
        unique(
            "team",
            "name",
            "atlas beacon cobalt delta ember falcon granite harbor indigo juniper kestrel lumen "
            "meridian nimbus onyx pioneer quartz raven summit tundra",
        ),
        unique("lead", "lead", faked("name")),
        category("office", "based in {}", CITIES),
        category("division", "in the {} division", "platform product growth finance security research"),
        number("headcount", "headcount", range(6, 48), additive=True),
    ),
    motives=("We're reviewing who looks after what.", "I'm updating the org chart."),
)

SERVICES = CollectionSpec(
    noun="service",
    location="The services are configured in {files}.",
    paths=("services/{}", "deploy/{}/service", "config/services/{}"),
    layouts=("documents", "table"),
    formats=SETTINGS_FORMATS,
    columns=(
        unique(
            "name",
            "name",
            "auth billing catalog checkout gateway inventory ledger mailer media notifier payments "
            "pricing profiles reports routing scheduler search shipping sync uploads",
        ),
        category(
            "region",
            "running in {}",
            "eu-west eu-north us-east us-west ap-south ap-east sa-east ca-central",
            settable=True,
            new_name="location",
        ),
        category(
            "channel",
            "on the {} channel",
            "stable beta canary nightly",
            noun="release channel",
            settable=True,
        ),
        setting(
            "replicas", "replica count", range(2, 25), "with {} replicas", additive=True, new_name="instances"
        ),
        setting(
            "http.timeout_ms",
            "HTTP timeout in ms",
            range(400, 3000, 50),
            "with an HTTP timeout of {} ms",
            new_name="deadline_ms",
        ),
        setting("database.timeout_ms", "database timeout in ms", range(100, 6000, 100), new_name="wait_ms"),
        setting("database.pool_size", "pool size", range(6, 80), additive=True, new_name="connections"),
    ),
    motives=(
        "We're planning capacity for next quarter.",
        "I'm tidying up before the migration.",
        "This came up in the on-call handover.",
    ),
    parent=foreign_key("team", "team", "owned by team {}", "owned by {}"),
)

REQUESTS = CollectionSpec(
    noun="request",
    location="Each request is logged as one line in {files}.",
    paths=("logs/requests", "var/log/gateway", "logs/edge/access"),
    layouts=("events",),
    formats=("log", "jsonl"),
    columns=(
        serial("request_id", "req-"),
        date_column("time", "timestamp", "logged {}", timed=True),
        category("level", "logged at level {}", "DEBUG INFO WARN ERROR"),
        category("route", "to `{}`", "/login /cart /orders /search /health /export /upload /profile"),
        number("duration_ms", "duration in ms", range(8, 3200), "that took {} ms", additive=True),
        number(
            "bytes_out",
            "response size in bytes",
            range(120, 90_000),
            "with a response of {} bytes",
            additive=True,
        ),
        free_text(
            "msg",
            "done",
            "served from cache",
            "recovered from ERROR, retried once",
            "slow upstream, no WARN sent",
        ),
    ),
    motives=(
        "I'm writing up last week's incident.",
        "Support says things have felt slow.",
        "We're tuning the alerts.",
    ),
    parent=foreign_key(
        "service",
        "service",
        "handled by the {} service",
        "handled by {}",
        ParentComparison(
            "duration_ms", ">", "http.timeout_ms", "that took longer than the handling service's HTTP timeout"
        ),
    ),
)

DATA_CENTRES = CollectionSpec(
    noun="data centre",
    location="The data centres are listed in {files}.",
    paths=("inventory/centres", "facilities/centres"),
    layouts=("table",),
    columns=(
        unique(
            "code",
            "code",
            "ams1 ams2 bom1 cdg1 dub1 fra1 fra2 gru1 hkg1 iad1 iad2 lhr1 mad1 nrt1 ord1 sin1 sjc1 syd1 "
            "waw1 yyz1",
        ),
        unique("contact", "contact", faked("name")),
        category("provider", "run by {}", "Northwire Helix Corvid Stackhaus Bluepeak Ironleaf"),
        number("racks", "rack count", range(8, 140), "with {} racks", additive=True),
    ),
    motives=("The hosting contracts are up for renewal.",),
)

HOSTS = CollectionSpec(
    noun="host",
    location="The hosts are described in {files}.",
    paths=("hosts/{}", "fleet/hosts/{}", "machines/{}/host"),
    layouts=("documents", "table"),
    formats=SETTINGS_FORMATS,
    columns=(
        unique("hostname", "hostname", faked("last_name", lambda name: f"{name.lower()}-{len(name):02}")),
        category(
            "role", "with the {} role", "database cache proxy builder storage monitor", new_name="purpose"
        ),
        category(
            "os",
            "running {}",
            "debian ubuntu alpine rocky fedora freebsd",
            noun="OS",
            settable=True,
            new_name="distro",
        ),
        number(
            "hardware.disk_gb", "disk size in GB", range(120, 4000, 40), "with {} GB of disk", additive=True
        ),
        setting(
            "backup.quota_mb",
            "backup quota in MB",
            range(2000, 9000, 250),
            additive=True,
            new_name="limit_mb",
        ),
        setting("backup.keep_days", "retention in days", range(7, 120), new_name="retention_days"),
    ),
    motives=("We're getting ready for the patch window.", "I'm going through the fleet inventory."),
    parent=foreign_key("centre", "data centre", "housed in {}", "housed in {}"),
)

BACKUPS = CollectionSpec(
    noun="backup run",
    location="Backup runs are recorded, one a line, in {files}.",
    paths=("reports/backups", "var/backups/runs"),
    layouts=("events",),
    formats=("log", "csv", "tsv", "jsonl"),
    columns=(
        serial("run_id", "bk"),
        date_column("time", "start time", "started {}", timed=True),
        category("result", "with the result `{}`", "ok failed partial skipped timeout"),
        category("dataset", "of the {} dataset", "mail home postgres media metrics wiki"),
        number("size_mb", "size in MB", range(40, 9500), "that wrote {} MB", additive=True),
        number("seconds", "duration in seconds", range(12, 5400), "that ran for {} seconds", additive=True),
        free_text("detail", "scheduled", "manual, after the last one failed", "ok to prune, says ops"),
    ),
    motives=("The storage bill jumped last month.", "We have a restore drill coming up."),
    parent=foreign_key(
        "host",
        "host",
        "on {}",
        "made on {}",
        ParentComparison("size_mb", ">", "backup.quota_mb", "that wrote more than the host's backup quota"),
    ),
)
