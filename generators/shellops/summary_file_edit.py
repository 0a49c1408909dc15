"""The edit that writes a report on the selected records to a new file."""

import json
import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from taskmill.generators.common.english import plural
from taskmill.generators.shellops.bash_builder import literal, tsv
from taskmill.generators.shellops.file_formats.base import Record
from taskmill.generators.shellops.project import PATH_FIELDS, RecordField, WorkspaceView
from taskmill.generators.shellops.record_edits import Changes, Edit
from taskmill.generators.shellops.rejections import AmbiguousRequest
from taskmill.schemas.workspace import file

_PATH_NOTE = " Give paths from the top of the workspace, with no leading `./`."


@dataclass(frozen=True)
class WriteReport(Edit, stored_as="Report"):
    """Writes to `path` the values of `group` (.txt), or a count or a total for each (.csv, .json)."""

    path: str
    group: RecordField
    weight: RecordField | None = None  # the field to total; without one, records are counted

    @property
    def fields(self) -> tuple[RecordField, ...]:
        return (self.group, self.weight) if self.weight else (self.group,)

    @property
    def unordered(self) -> tuple[str, ...]:
        return (self.path,)

    @property
    def shape(self) -> object:
        return [super().shape, posixpath.splitext(self.path)[1]]

    def changes(self, records: Sequence[Record], view: WorkspaceView) -> Changes:
        weights = map(int, view.column(records, self.weight)) if self.weight else [1] * len(records)
        totals: Counter[str] = Counter()
        for value, weight in zip(view.column(records, self.group), weights, strict=True):
            totals[value] += weight
        if len(totals) < 2 or any(set(value) & set(',"\\') for value in totals):
            raise AmbiguousRequest("a report would be one line, or need quoting")
        if self.path.endswith(".json"):
            return {self.path: file(json.dumps(dict(sorted(totals.items())), indent=2) + "\n")}
        rows = [self._header, *(f"{value},{total}" for value, total in sorted(totals.items()))]
        return {self.path: file("".join(f"{line}\n" for line in (rows if self._is_csv else sorted(totals))))}

    def to_bash(self) -> str:
        add = f"{{ total[$1] += {'$2' if self.weight else '1'} }}"
        if self._is_csv:
            rows = 'for (k in total) print k "," total[k]'
            command = tsv(f"{add} END {{ print {literal(self._header)}; {rows} }}")
        elif self.path.endswith(".json"):
            pairs = r'for (k in total) printf "%s\"%s\": %d", (n++ ? ", " : ""), k, total[k]'
            command = tsv(f'{add} END {{ printf "{{"; {pairs}; print "}}" }}')
        else:
            command = "cut -f1 | sort -u"
        return f"{command} > {self.path}"

    def instruction(self, subject: str) -> str:
        noun, records = self.group.noun, self.collection.plural
        amount = f"their total {self.weight.noun}" if self.weight else f"the number of such {records}"
        paths = _PATH_NOTE if self.group.name in PATH_FIELDS else ""
        if self._is_csv:
            layout = f"the header `{self._header}`, then a row for each {noun} that occurs, with {amount}"
            return f"create `{self.path}` to summarise {subject}. It needs {layout}, in any order.{paths}"
        if self.path.endswith(".json"):
            layout = f"one JSON object, with a key for each {noun} that occurs and {amount} as its value"
            return f"create `{self.path}` to summarise {subject}. It should be {layout}.{paths}"
        layout = "One per line, no repeats, in any order."
        return f"create `{self.path}`, listing the {plural(noun)} of {subject}. {layout}{paths}"

    @property
    def _is_csv(self) -> bool:
        return self.path.endswith(".csv")

    @property
    def _header(self) -> str:
        return f"{self.group.noun.lower().replace(' ', '_')},{'total' if self.weight else 'count'}"
