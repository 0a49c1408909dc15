"""Renders the report's HTML. A new section is a function, a template of its name, and a row in SECTIONS."""

import json
from collections.abc import Callable
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from taskmill.corpora.read.corpus import Corpus
from taskmill.corpora.report.context import ReportContext, total_yield
from taskmill.corpora.report.gates_section import gates
from taskmill.corpora.report.sources_section import low_yields
from taskmill.corpora.report.task_sections import mix, samples
from taskmill.corpora.report.trend_section import trend
from taskmill.schemas.hashing import digest
from taskmill.schemas.task import Json

LONGEST_TEXT = 6000


class ReportSection(NamedTuple):
    """A part of the page. The template `name`.html.jinja shows what `facts` returns."""

    name: str
    title: str
    facts: Callable[[ReportContext], object] | None = None  # None if the manifest says it all


SECTIONS = (
    ReportSection("gates", "Gates and rejections", gates),
    ReportSection("mix", "Task mix", mix),
    ReportSection("trend", "Trend", trend),
    ReportSection("samples", "Sample tasks", samples),
    ReportSection("sources", "Sources", low_yields),
    ReportSection("checks", "Checks"),
)


def render_report(corpus: Corpus, signals: Json | None = None) -> str:
    """The whole page. `signals`, from `pass_rates.signals`, adds a section on a model's rollouts."""
    context = ReportContext(corpus)
    sections = [(section, section.facts and section.facts(context)) for section in SECTIONS]
    if signals:
        sections.insert(0, (ReportSection("signals", "Training signal"), signals))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=_escape_invisible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"count": "{:,}".format, "percent": _percent, "text": _shortened}
    templates.globals["anchor"] = lambda *names: f"at-{digest(*names)[:12]}"
    return templates.get_template("page.html.jinja").render(
        context=context,
        manifest=corpus.manifest,
        sections=sections,
        own=total_yield(context.yields),
        tags=[tag for version in context.versions if version.name == corpus.version for tag in version.tags],
        latest=next((version.name for version in context.versions if version.latest), None),
    )


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def _shortened(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}… ({len(text):,} characters in all)"


def _escape_invisible(value: object) -> object:
    """Spells out characters that would be unseen, or would reverse the text. Jinja escapes only markup."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in value)
