"""The edit that writes a new file about the records."""

import json
import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from taskmill.generators.common.english import plural
from taskmill.generators.shellops.bash_builder import literal, tsv
from taskmill.generators.shellops.file_formats.base import Record, Unclear
from taskmill.generators.shellops.project import PATHS, Field, Scene
from taskmill.generators.shellops.record_edits import Changes, Edit
from taskmill.schemas.workspace import file


@dataclass(frozen=True)
class Report(Edit):
    """Writes a new file: a list of values (.txt), or a count or a total for each (.csv, .json)."""

    path: str
    group: Field
    weight: Field | None = None

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.group, self.weight) if self.weight else (self.group,)

    @property
    def unordered(self) -> tuple[str, ...]:
        return (self.path,)

    @property
    def shape(self) -> object:
        return [super().shape, posixpath.splitext(self.path)[1]]

    def changes(self, records: Sequence[Record], scene: Scene) -> Changes:
        weights = map(int, scene.column(records, self.weight)) if self.weight else [1] * len(records)
        totals: Counter[str] = Counter()
        for value, weight in zip(scene.column(records, self.group), weights, strict=True):
            totals[value] += weight
        if len(totals) < 2 or any(set(value) & set(',"\\') for value in totals):
            raise Unclear("a report would be one line, or need quoting")
        if self.path.endswith(".json"):
            return {self.path: file(json.dumps(dict(sorted(totals.items())), indent=2) + "\n")}
        rows = [self._header, *(f"{value},{total}" for value, total in sorted(totals.items()))]
        return {self.path: file("".join(f"{line}\n" for line in (rows if self._is_csv else sorted(totals))))}

    def stage(self) -> str:
        add = f"{{ total[$1] += {'$2' if self.weight else '1'} }}"
        if self._is_csv:
            command = tsv(
                f'{add} END {{ print {literal(self._header)}; for (k in total) print k "," total[k] }}'
            )
        elif self.path.endswith(".json"):
            pairs = r'for (k in total) printf "%s\"%s\": %d", (n++ ? ", " : ""), k, total[k]'
            command = tsv(f'{add} END {{ printf "{{"; {pairs}; print "}}" }}')
        else:
            command = "cut -f1 | sort -u"
        return f"{command} > {self.path}"

    def instruction(self, subject: str) -> str:
        noun, many = self.group.noun, self.collection.many
        amount = f"their total {self.weight.noun}" if self.weight else f"the number of such {many}"
        paths = " Give paths from the top of the workspace, with no leading `./`." * (
            self.group.name in PATHS
        )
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
