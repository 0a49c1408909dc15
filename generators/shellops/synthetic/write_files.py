"""Writes made-up records into files, with real files' traps: stale copies, backups, CRLF, old settings."""

import posixpath
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from taskmill.generators.common.english import plural
from taskmill.generators.shellops.file_formats.config_files import (
    CONFIG_FORMATS,
    FRONT_MATTER,
    ConfigFormat,
    Settings,
)
from taskmill.generators.shellops.file_formats.line_records import LINE_FORMATS, LineFormat
from taskmill.generators.shellops.project import Collection, CollectionLink, RecordField, SkipRule
from taskmill.generators.shellops.synthetic import fake_code
from taskmill.generators.shellops.synthetic.record_specs import (
    TABLE_FORMATS,
    CollectionSpec,
    ColumnSpec,
    Layout,
    flattened,
)

WritableFormat = LineFormat | ConfigFormat

_FORMATS: tuple[WritableFormat, ...] = (*LINE_FORMATS, *CONFIG_FORMATS)
# By layout: the fewest and the most records, in the standard tier and in pro.
_RECORDS = {"events": ((45, 90), (160, 260)), "table": ((10, 16), (14, 18)), "documents": ((5, 7), (13, 17))}
_UNUSED = 2  # records that are drawn and not written, so that a child can point at a missing parent
_EVENT_FILES = ((1, 1, 1, 2, 2, 3), (9, 11, 13))  # how many, in the standard tier and in pro
_EVENT_NAMES = ("{stem}-{n:02}", "{stem}_{n}", "{stem} part {n}", "batch-{n}/{stem}", "{stem}.{n}")
# Where a stale copy goes, or what its name ends in, and the sentence that says to skip it.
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
class ProjectWriter:
    """Gathers a made-up project's files, skip rules and collections, as each spec is added."""

    rng: random.Random
    pro: bool
    files: dict[str, str] = field(default_factory=dict)
    skips: list[SkipRule] = field(default_factory=list)
    collections: list[Collection] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # of the collection added last
    unused_keys: list[str] = field(default_factory=list)  # like those, but no record has them

    def add(self, spec: CollectionSpec) -> None:
        """Draws a collection and writes its files. Its parent, if any, is the collection added last."""
        rng = self.rng
        layout = spec.layouts[0] if self.pro else rng.choice(spec.layouts)
        names = TABLE_FORMATS if layout == "table" else spec.formats
        offered = [fmt for fmt in _FORMATS if fmt.name in names]
        wanted = rng.randint(2, 3) if self.pro and layout != "table" else 1
        formats = rng.sample(offered, min(len(offered), wanted))
        columns = [column if layout == "documents" else flattened(column) for column in spec.columns]
        orphans = layout == "events" and self._by_chance("orphans")
        if spec.parent:
            known_keys = self.keys + self.unused_keys * orphans
            columns.insert(2, _key_column(spec.parent.field, known_keys))
        path = rng.choice(spec.paths)
        if layout == "table" and "{}" in path:
            path = path.partition("{}")[0] + plural(spec.noun)
        folder, by_glob = self._write(layout, path, formats, columns)
        fields = tuple(column.field for column in columns if column.asked)
        verbs = ("delete", "move", "copy") if layout == "documents" else ("drop",)
        links = (self._link(spec, orphans),) if spec.parent else ()
        self.collections.append(
            Collection(spec.noun, folder, by_glob, fields, spec.location, "", links, verbs, spec.motives)
        )

    def _link(self, spec: CollectionSpec, orphans: bool) -> CollectionLink:
        assert spec.parent
        parent, comparison = self.collections[-1], spec.parent.comparison
        if comparison and all(field.name != comparison.theirs for field in parent.fields):
            comparison = replace(comparison, theirs=comparison.theirs.replace(".", "_"))
        return CollectionLink(spec.parent.field, parent, spec.parent.phrase, comparison, orphans)

    def _write(
        self, layout: Layout, path: str, formats: Sequence[WritableFormat], columns: Sequence[ColumnSpec]
    ) -> tuple[str, dict[str, WritableFormat]]:
        """Draws records and writes them, maybe with a stale copy. Returns the folder, and formats by glob."""
        drawn = self._draw(columns, self.rng.randint(*_RECORDS[layout][self.pro]) + _UNUSED)
        key_name = columns[0].field.name
        keys = [str(record[key_name]) for record in drawn]
        records, self.keys, self.unused_keys = drawn[_UNUSED:], keys[_UNUSED:], keys[:_UNUSED]
        folder = posixpath.dirname(path.partition("{}")[0])
        if layout == "table":
            groups = {path: records}
        elif layout == "documents":
            groups = {path.format(key): [record] for key, record in zip(self.keys, records, strict=True)}
        else:
            groups = self._batches(path, records)
        for number, (stem, group) in enumerate(groups.items()):
            self._write_file(stem, formats[number % len(formats)], group, columns)
        stem, group = self.rng.choice(list(groups.items()))
        # A stale copy has the same keys and other values.
        redrawn = self._draw(columns, len(group))
        stale = [new | {key_name: old[key_name]} for old, new in zip(group, redrawn, strict=True)]
        if len(groups) > 1 and self._by_chance("stale copy"):
            self._write_file(self._stale_name(folder, stem, formats[0].suffix), formats[0], stale, columns)
        elif self._by_chance("editor backup"):
            self._write_file(stem, formats[0], stale, columns, ending=".bak")
        name = posixpath.basename(stem) if layout == "table" else "*"
        return folder, {f"{name}{fmt.suffix}": fmt for fmt in formats}

    def _draw(self, columns: Sequence[ColumnSpec], count: int) -> list[Settings]:
        drawn = {column.field.name: column.draw(self.rng, count) for column in columns}
        return [dict(zip(drawn, values, strict=True)) for values in zip(*drawn.values(), strict=True)]

    def _batches(self, path: str, records: list[Settings]) -> dict[str, list[Settings]]:
        """Splits events over one file or several. Returns the records by path, with no suffix."""
        folder, stem = posixpath.split(path)
        count, name = self.rng.choice(_EVENT_FILES[self.pro]), self.rng.choice(_EVENT_NAMES)
        size = -(-len(records) // count)
        batches = [records[start : start + size] for start in range(0, len(records), size)]
        if len(batches) == 1:
            return {path: records}
        return {f"{folder}/{name.format(stem=stem, n=n)}": batch for n, batch in enumerate(batches, 1)}

    def _stale_name(self, folder: str, stem: str, suffix: str) -> str:
        """A path, with no suffix, for a stale copy of the file `stem`. Adds the rule that skips it."""
        mark, sentence = self.rng.choice([*_OLD_FOLDERS.items(), *_OLD_NAMES.items()])
        if mark in _OLD_FOLDERS:
            self.skips.append(SkipRule(f"{folder}/{mark}/*", sentence.format(f"{folder}/{mark}")))
            return f"{folder}/{mark}{stem.removeprefix(folder)}"
        skip = SkipRule(f"*{mark}{suffix}", sentence.format(f"*{mark}{suffix}"))
        self.skips += [skip] * (skip not in self.skips)
        return stem + mark

    def _write_file(
        self,
        stem: str,
        fmt: WritableFormat,
        records: list[Settings],
        columns: Sequence[ColumnSpec],
        ending: str = "",
    ) -> None:
        rng = self.rng
        if isinstance(fmt, ConfigFormat):
            body = {"": fake_code.page_body(rng, self.keys)} if fmt is FRONT_MATTER else {}
            text = fmt.write(record := records[0] | body)
            if fmt.comments and self._by_chance("commented out"):
                text = _with_old_setting(text, fmt, record, rng.choice(columns[1:]), rng)
        else:
            # Exports do not all agree on the order of their columns.
            names = list(records[0])
            names[2:] = rng.sample(names[2:], len(names) - 2) if rng.random() < 0.3 else names[2:]
            text = fmt.write([{name: record[name] for name in names} for record in records])
        crlf = fmt.name in ("csv", "tsv", "ini", "properties") and self._by_chance("crlf")
        self.files[f"{stem}{fmt.suffix}{ending}"] = text.replace("\n", "\r\n") if crlf else text

    def _by_chance(self, trap: str) -> bool:
        return self.rng.random() < _CHANCE[trap]


def _key_column(key: RecordField, values: Sequence[str]) -> ColumnSpec:
    """A column of parents' keys, some more frequent than others."""
    return ColumnSpec(key, lambda rng, n: rng.choices(values, [rng.uniform(1, 4) for _ in values], k=n))


def _with_old_setting(
    text: str, fmt: ConfigFormat, settings: Settings, column: ColumnSpec, rng: random.Random
) -> str:
    """Puts an earlier value of a setting next to it, commented out."""
    lines = text.split("\n")
    earlier = fmt.write(settings | {column.field.name: column.draw(rng, 1)[0]}).split("\n")
    index = next((index for index, line in enumerate(earlier) if line != lines[index]), None)
    if index is not None:
        lines.insert(index + rng.randrange(2), re.sub("^( *)", r"\1# ", earlier[index]))
    return "\n".join(lines)
