"""Shows a version in Prefect's UI: its gate funnel and its card."""

import re

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from taskmill.corpora.read.corpus import load
from taskmill.corpora.read.stats import stats
from taskmill.corpora.release.commit_version import Released
from taskmill.schemas.manifest import CARD


def publish_artifacts(released: Released) -> None:
    """Attaches `<name>-funnel` and `<name>-card` to the current flow run."""
    corpus = load(released.folder)
    report = stats(corpus)
    # Prefect shows the artifacts of one key as a history. A key has only small letters, digits and dashes.
    key = "-".join(re.findall(r"[a-z0-9]+", report["name"].lower()))[:60] or "corpus"
    funnel = [
        {"family": name, "gate": step["gate"], "rejected": step["rejected"], "remaining": step["remaining"]}
        for name, family in report["families"].items()
        for step in family["gates"]
    ]
    create_table_artifact(funnel, key=f"{key}-funnel", description=f"The gate funnel of {corpus.version}")
    card = corpus.read(CARD).decode().partition("\n---\n")[2]  # without the Hub's header
    create_markdown_artifact(card, key=f"{key}-card", description=f"The card of {corpus.version}")
