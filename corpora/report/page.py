"""Puts the sections together. A new section is a function, a template of its name, and a row in SECTIONS."""

import json
from collections.abc import Callable
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.report.context import Subject, total
from taskmill.corpora.report.gates_section import gates
from taskmill.corpora.report.task_sections import mix, samples
from taskmill.corpora.report.trend_section import trend
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Json

LONGEST_TEXT = 6000


class Section(NamedTuple):
    name: str
    title: str
    facts: Callable[[Subject], object] | None = None  # None if the manifest says it all


SECTIONS = (
    Section("gates", "Gates and rejections", gates),
    Section("mix", "Task mix", mix),
    Section("trend", "Trend", trend),
    Section("samples", "Sample tasks", samples),
    Section("sources", "Sources"),
    Section("checks", "Checks"),
)


def render_report(corpus: Corpus, signals: Json | None = None) -> str:
    """`signals` are the figures of a model's rollouts, which are no part of a version."""
    subject = Subject(corpus)
    sections = [(section, section.facts and section.facts(subject)) for section in SECTIONS]
    if signals:
        sections.insert(0, (Section("signals", "Training signal"), signals))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"count": "{:,}".format, "percent": _percent, "text": _text}
    templates.globals["anchor"] = lambda *names: f"at-{digest(*names)[:12]}"
    return templates.get_template("page.html.jinja").render(
        subject=subject,
        manifest=corpus.manifest,
        sections=sections,
        **_headline(subject),
    )


def _headline(subject: Subject) -> Json:
    name = subject.corpus.version
    return {
        "own": total(subject.yields),
        "tags": [tag for version in subject.versions if version.name == name for tag in version.tags],
        "latest": next((version.name for version in subject.versions if version.latest), None),
    }


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}… ({len(text):,} characters in all)"


def _visible(value: object) -> object:
    """Escaping deals with markup. This spells out what would be unseen, or would turn the text around."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in value)
