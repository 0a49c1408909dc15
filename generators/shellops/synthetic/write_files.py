"""Writes a topic's records into files, with the traps that real files hold."""

import posixpath
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from taskmill.generators.shellops.file_formats import config_files, line_records
from taskmill.generators.shellops.file_formats.config_files import Document, Settings
from taskmill.generators.shellops.file_formats.line_records import Rows
from taskmill.generators.shellops.project import Collection, Link, Skip
from taskmill.generators.shellops.synthetic import fake_code
from taskmill.generators.shellops.synthetic.record_specs import Column, Layout, Topic, flattened

_ROWS: tuple[Rows, ...] = (line_records.CSV, line_records.TSV, line_records.JSONL, line_records.LOG)
_DOCUMENTS = (
    config_files.YAML,
    config_files.JSON,
    config_files.TOML,
    config_files.INI,
    config_files.PROPERTIES,
    config_files.PAGE,
)

# The least and the most, in the standard tier and in pro.
_RECORDS = {"events": ((45, 90), (160, 260)), "table": ((10, 16), (14, 18)), "documents": ((5, 7), (13, 17))}
_UNUSED = 2
_EVENT_FILES = ((1, 1, 1, 2, 2, 3), (9, 11, 13))
_EVENT_NAMES = ("{stem}-{n:02}", "{stem}_{n}", "{stem} part {n}", "batch-{n}/{stem}", "{stem}.{n}")
_OLD_FOLDERS = {
    "old": "Anything in `{}/` is out of date, so ignore it.",
    "backup": "Don't count `{}/`, which is only a backup.",
    "drafts": "What's in `{}/` was never live, so leave it out.",
}
_OLD_NAMES = {
    ".orig": "Files named `{}` are leftovers from a merge; ignore them.",
    " (copy)": "Someone left stale copies named `{}` lying around, and they don't count.",
    ".old": "Skip the superseded `{}` files.",
}
_CHANCE = {"stale copy": 0.55, "editor backup": 0.12, "crlf": 0.2, "orphans": 0.25, "commented out": 0.5}


@dataclass
class Site:
    """A project as it is being written."""

    rng: random.Random
    pro: bool
    files: dict[str, str] = field(default_factory=dict)
    skips: list[Skip] = field(default_factory=list)
    collections: list[Collection] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # of the topic added last
    unused_keys: list[str] = field(default_factory=list)  # like those, but no record has them

    def add(self, topic: Topic) -> None:
        rng = self.rng
        layout = topic.layouts[0] if self.pro else rng.choice(topic.layouts)
        known: Sequence[Rows | Document] = _DOCUMENTS if layout == "documents" else _ROWS
        offered = [form for form in known if form.name in topic.formats] or [
            line_records.CSV,
            line_records.TSV,
            line_records.JSONL,
        ]
        formats = rng.sample(
            offered, min(len(offered), rng.randint(2, 3) if self.pro and layout != "table" else 1)
        )
        columns = [column if layout == "documents" else flattened(column) for column in topic.columns]
        orphans = layout == "events" and self._by_chance("orphans")
        if topic.parent:
            known_keys = self.keys + self.unused_keys * orphans
            columns.insert(2, Column(topic.parent.field, lambda rng, count: _spread(rng, known_keys, count)))
        place = rng.choice(topic.places)
        if layout == "table" and "{}" in place:
            place = place.partition("{}")[0] + topic.many
        folder, parts = self._write(layout, place, formats, columns)
        fields = tuple(column.field for column in columns if column.asked)
        verbs = {"events": ("drop",), "table": ("drop",), "documents": ("delete", "move", "copy")}[layout]
        links = (self._link(topic, orphans),) if topic.parent else ()
        self.collections.append(
            Collection(
                topic.one, topic.many, folder, parts, fields, topic.about, "", links, verbs, topic.motives
            )
        )

    def _link(self, topic: Topic, orphans: bool) -> Link:
        assert topic.parent
        parent, comparison = self.collections[-1], topic.parent.comparison
        if comparison and all(field.name != comparison.theirs for field in parent.fields):
            comparison = replace(comparison, theirs=comparison.theirs.replace(".", "_"))
        return Link(topic.parent.field, parent, topic.parent.phrase, comparison, orphans)

    def _write(
        self, layout: Layout, place: str, formats: Sequence[Rows | Document], columns: Sequence[Column]
    ) -> tuple[str, dict[str, Rows | Document]]:
        drawn = self._draw(columns, self.rng.randint(*_RECORDS[layout][self.pro]) + _UNUSED)
        keys = [str(record[columns[0].field.name]) for record in drawn]
        records, self.keys, self.unused_keys = drawn[_UNUSED:], keys[_UNUSED:], keys[:_UNUSED]
        folder = posixpath.dirname(place.partition("{}")[0])
        if layout == "table":
            groups = {place: records}
        elif layout == "documents":
            groups = {place.format(key): [record] for key, record in zip(self.keys, records, strict=True)}
        else:
            groups = self._batches(place, records)
        for number, (stem, group) in enumerate(groups.items()):
            self._put(stem, formats[number % len(formats)], group, columns)
        stem, group = self.rng.choice(list(groups.items()))
        # A stale copy has the same keys and other values.
        stale = [
            new | {columns[0].field.name: old[columns[0].field.name]}
            for old, new in zip(group, self._draw(columns, len(group)), strict=True)
        ]
        if len(groups) > 1 and self._by_chance("stale copy"):
            self._put(self._stale_name(folder, stem, formats[0].suffix), formats[0], stale, columns)
        elif self._by_chance("editor backup"):
            self._put(stem, formats[0], stale, columns, ending=".bak")
        name = posixpath.basename(stem) if layout == "table" else "*"
        return folder, {f"{name}{form.suffix}": form for form in formats}

    def _draw(self, columns: Sequence[Column], count: int) -> list[Settings]:
        drawn = {column.field.name: column.draw(self.rng, count) for column in columns}
        return [dict(zip(drawn, values, strict=True)) for values in zip(*drawn.values(), strict=True)]

    def _batches(self, place: str, records: list[Settings]) -> dict[str, list[Settings]]:
        folder, stem = posixpath.split(place)
        count, name = self.rng.choice(_EVENT_FILES[self.pro]), self.rng.choice(_EVENT_NAMES)
        size = -(-len(records) // count)
        batches = [records[start : start + size] for start in range(0, len(records), size)]
        if len(batches) == 1:
            return {place: records}
        return {f"{folder}/{name.format(stem=stem, n=n)}": batch for n, batch in enumerate(batches, 1)}

    def _stale_name(self, folder: str, stem: str, suffix: str) -> str:
        mark, sentence = self.rng.choice([*_OLD_FOLDERS.items(), *_OLD_NAMES.items()])
        if mark in _OLD_FOLDERS:
            self.skips.append(Skip(f"{folder}/{mark}/*", sentence.format(f"{folder}/{mark}")))
            return f"{folder}/{mark}{stem.removeprefix(folder)}"
        skip = Skip(f"*{mark}{suffix}", sentence.format(f"*{mark}{suffix}"))
        self.skips += [skip] * (skip not in self.skips)
        return stem + mark

    def _put(
        self,
        stem: str,
        form: Rows | Document,
        records: list[Settings],
        columns: Sequence[Column],
        ending: str = "",
    ) -> None:
        rng = self.rng
        if isinstance(form, Document):
            body = {"": fake_code.page_body(rng, self.keys)} if form is config_files.PAGE else {}
            text = form.write(record := records[0] | body)
            if form.comments and self._by_chance("commented out"):
                text = _with_old_setting(text, form, record, rng.choice(columns[1:]), rng)
        else:
            # Exports do not all agree on the order of their columns.
            names = list(records[0])
            names[2:] = rng.sample(names[2:], len(names) - 2) if rng.random() < 0.3 else names[2:]
            text = form.write([{name: record[name] for name in names} for record in records])
        crlf = form.name in ("csv", "tsv", "ini", "properties") and self._by_chance("crlf")
        self.files[f"{stem}{form.suffix}{ending}"] = text.replace("\n", "\r\n") if crlf else text

    def _by_chance(self, trap: str) -> bool:
        return self.rng.random() < _CHANCE[trap]


def _spread(rng: random.Random, keys: Sequence[str], count: int) -> list[str]:
    return rng.choices(keys, [rng.uniform(1, 4) for _ in keys], k=count)


def _with_old_setting(
    text: str, form: Document, settings: Settings, column: Column, rng: random.Random
) -> str:
    """Puts an earlier value of a setting next to it, commented out."""
    lines = text.split("\n")
    earlier = form.write(settings | {column.field.name: column.draw(rng, 1)[0]}).split("\n")
    place = next((place for place, line in enumerate(earlier) if line != lines[place]), None)
    if place is not None:
        lines.insert(place + rng.randrange(2), re.sub("^( *)", r"\1# ", earlier[place]))
    return "\n".join(lines)
