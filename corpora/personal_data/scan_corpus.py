"""Finds personal data in a stored version: its decoded assets, its tasks, rejections and manifest."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from taskmill.corpora.personal_data.fields import Field, fields_of
from taskmill.corpora.personal_data.scan import Finding, findings_of, values_in_field, values_in_texts
from taskmill.corpora.personal_data.shapes import matches, worth_a_look
from taskmill.corpora.read.asset_parts import Part, asset_parts, strings_in
from taskmill.corpora.read.corpus import Corpus
from taskmill.schemas.manifest import Manifest, SourceRecord
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.task import Task, origin_of, task_from_row

BUILT_IN = "built-in"  # the `file` of a world whose people are invented


class _Contents:
    """The distinct values and lines of one environment. Hidden copies and shared files add few."""

    def __init__(self) -> None:
        self.columns: dict[tuple[str, str], pl.Series] = {}
        self.lines: defaultdict[str, set[str]] = defaultdict(set)  # by place

    def add(self, part: Part) -> None:
        if part.column:
            values = pl.Series(part.values, strict=False).cast(pl.String)
            self.columns[part.column] = values.append(self.columns.get(part.column, values[:0])).unique()
        else:
            text = part.content if isinstance(part.content, str) else part.content.decode(errors="replace")
            self.lines[part.place].update(text.splitlines())


def scan_corpus(corpus: Corpus, *, inherited: bool = True, cleared: Iterable[Field] = ()) -> list[Finding]:
    """Everything personal that a version holds, but for stand-ins and what its recipe calls harmless.

    Without `inherited`, the parent's files are left out. What stands in a `cleared` field counts nowhere.
    """
    manifest = corpus.manifest
    harmless = NamePatterns("privacy.harmless", manifest.recipe.get("privacy", {}).get("harmless", ()))
    sources = {s.name: s for s in manifest.sources if s.file != BUILT_IN and not harmless.match(s.name)}
    allowed = _shaped_values(cleared)
    findings = []
    for name, contents in _contents(corpus, set(sources), inherited):
        findings += _scan(sources[name], contents, harmless, allowed)
    found = values_in_texts(strings_in(_written_in(manifest)))
    return findings + findings_of(
        manifest.recipe.get("name", ""), "the manifest", {k: v - allowed for k, v in found.items()}
    )


def _written_in(manifest: Manifest) -> object:
    """The parts of a manifest that can quote data."""
    written = manifest.model_dump(mode="json", include={"sources", "skipped", "families"})
    return [written, manifest.recipe.get("sources")]


def _contents(corpus: Corpus, environments: set[str], inherited: bool) -> Iterator[tuple[str, _Contents]]:
    """Each environment's contents, with the assets of only one in memory at a time."""
    files = corpus.manifest.parquet if inherited else corpus.manifest.own
    found: defaultdict[str, _Contents] = defaultdict(_Contents)
    packs: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for path in files("tasks/"):
        for task in map(task_from_row, corpus.table(path).to_pylist()):
            found[task.environment].add(Part("its tasks", _text_of(task)))
            for ref in task.assets:
                packs[task.environment][ref["file"]].add(ref["sha256"])
    for path in files("rejections/"):
        for row in corpus.table(path).to_pylist():
            texts = strings_in([row["detail"], json.loads(row["candidate"] or "null")])
            found[row["environment"]].add(Part("its rejections", "\n".join(texts)))
    for name in sorted(environments.intersection(found)):
        contents = found.pop(name)
        for path, used in sorted(packs[name].items()):
            for sha256, asset in corpus.pack(path).items():
                for part in asset_parts(asset.data) if sha256 in used else ():
                    contents.add(part)
        yield name, contents


def _text_of(task: Task) -> str:
    """All that a task says but its short hashes, since one in some thousands has the digits of a card."""
    hashes = {task.skeleton, origin_of(task.evidence).selection}
    return "\n".join(text for text in strings_in(vars(task)) if text not in hashes)


def _scan(
    source: SourceRecord, contents: _Contents, harmless: NamePatterns, allowed: set[str]
) -> list[Finding]:
    """One environment's findings. A value that is harmless in its column is so where tasks quote it too."""
    recorded = {(column.table, column.name): column.paths for column in source.columns}
    findings, flagged = [], set[str]()
    fields = [
        field
        for column, values in contents.columns.items()
        for field in fields_of(recorded.get(column) or [column], values)
    ]
    for field in fields:
        if harmless.match_column(source.name, field.paths):
            continue
        # A stand-in for a name or a date bears no mark, and the people of a generator's tables are invented.
        is_own = field.column_paths[0] in recorded if recorded else source.kind in ("database", "table")
        by_shape = not is_own or field.place in source.pseudonymised
        found = values_in_field(field, by_shape_alone=by_shape)
        found = {kind: values - allowed for kind, values in found.items()}
        flagged.update(*found.values())
        findings += findings_of(source.name, field.place, found)
    found_in = {place: values_in_texts(lines) for place, lines in contents.lines.items()}
    if any(found_in.values()):
        allowed = allowed | (_shaped_values(fields) - flagged)
    for place, found in found_in.items():
        findings += findings_of(
            source.name, place, {kind: values - allowed for kind, values in found.items()}
        )
    return findings


def _shaped_values(fields: Iterable[Field]) -> set[str]:
    return {value for field in fields for text in worth_a_look(field.values) for _, value in matches(text)}
