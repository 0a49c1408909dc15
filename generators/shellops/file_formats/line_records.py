"""Formats with one record on each line: CSV, TSV, JSON Lines and logs."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence

from taskmill.generators.shellops.file_formats.base import FileFormat, Record, lines_of, to_text, typed_like

Values = Mapping[str, object]


def _with_line(text: str, record: Record, line: str) -> str:
    lines = text.split("\n")
    lines[int(record["line"]) - 1] = line
    return "\n".join(lines)


def _line_at(text: str, record: Record) -> str:
    return text.split("\n")[int(record["line"]) - 1].removesuffix("\r")


class LineFormat(FileFormat):
    """A format with one record on each line, which can be written as well as read."""

    suffix: str

    def write(self, records: Sequence[Values]) -> str:
        """The text of a file that holds these records."""
        raise NotImplementedError


class DelimitedFormat(LineFormat):
    """CSV or TSV, with a header."""

    def __init__(self, name: str, delimiter: str) -> None:
        self.name, self.suffix, self._delimiter = name, f".{name}", delimiter
        mark = delimiter.replace("\t", "\\t")
        self.rules = rf"""
{{ n = 0; rest = $0 "{mark}"
  while (match(rest, /^("([^"]|"")*"|[^{mark}]*){mark}/)) {{
    cell = substr(rest, 1, RLENGTH - 1); rest = substr(rest, RLENGTH + 1); gsub(/^"|"$/, "", cell)
    if (FNR == 1) header[++n] = cell; else v[header[++n]] = cell }} }}
FNR > 1 {{ emit() }}"""

    def read(self, path: str, text: str) -> list[Record]:
        rows = csv.DictReader(io.StringIO(text), delimiter=self._delimiter)
        return [{**row, "line": str(rows.line_num)} for row in rows]

    def write(self, records: Sequence[Values]) -> str:
        rows = [list(records[0]), *([to_text(value) for value in record.values()] for record in records)]
        return "".join(f"{self._joined(row)}\n" for row in rows)

    def assign(self, text: str, record: Record, field: str, value: str) -> str:
        header, row = csv.reader([text.splitlines()[0], _line_at(text, record)], delimiter=self._delimiter)
        row[header.index(field)] = value
        return _with_line(text, record, self._joined(row))

    def value_prefix(self, field: str) -> str:
        return "^|," if self._delimiter == "," else "^|\\t"

    def _joined(self, row: Sequence[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self._delimiter, lineterminator="").writerow(row)
        return line.getvalue()


class JsonLinesFormat(LineFormat):
    name, suffix = "jsonl", ".jsonl"
    rules = r"""
{ rest = $0
  while (match(rest, /"[^"]+": ("[^"]*"|[^",}]+)/)) {
    key = value = substr(rest, RSTART + 1, RLENGTH - 1); rest = substr(rest, RSTART + RLENGTH)
    sub(/".*/, "", key); sub(/^[^"]*": /, "", value); gsub(/"/, "", value); v[key] = value }
  emit() }"""

    def read(self, path: str, text: str) -> list[Record]:
        return [
            {key: to_text(value) for key, value in json.loads(line).items()} | {"line": str(number)}
            for number, line in enumerate(lines_of(text), 1)
        ]

    def write(self, records: Sequence[Values]) -> str:
        return "".join(f"{json.dumps(record)}\n" for record in records)

    def assign(self, text: str, record: Record, field: str, value: str) -> str:
        values = json.loads(_line_at(text, record))
        return _with_line(text, record, json.dumps(values | {field: typed_like(values[field], value)}))


class LogFormat(LineFormat):
    """Lines such as `2024-05-01T09:30:00Z level=INFO msg="served from cache"`."""

    name, suffix = "log", ".log"
    rules = r"""
{ v["time"] = $1; rest = $0
  while (match(rest, /[a-z_]+=("[^"]*"|[^" ]+)/)) {
    key = value = substr(rest, RSTART, RLENGTH); rest = substr(rest, RSTART + RLENGTH)
    sub(/=.*/, "", key); sub(/^[^=]*=/, "", value); gsub(/"/, "", value); v[key] = value }
  emit() }"""

    def read(self, path: str, text: str) -> list[Record]:
        records: list[Record] = []
        for number, line in enumerate(lines_of(text), 1):
            pairs = re.findall(r'(\w+)=(?:"([^"]*)"|(\S+))', line)
            values = {key: quoted or bare for key, quoted, bare in pairs}
            records.append({"time": line.split()[0], **values, "line": str(number)})
        return records

    def write(self, records: Sequence[Values]) -> str:
        def pair(key: str, value: str) -> str:
            return f'{key}="{value}"' if " " in value else f"{key}={value}"

        lines = (
            [str(record["time"]), *(pair(k, to_text(value)) for k, value in record.items() if k != "time")]
            for record in records
        )
        return "".join(f"{' '.join(words)}\n" for words in lines)


CSV, TSV, JSONL, LOG = (
    DelimitedFormat("csv", ","),
    DelimitedFormat("tsv", "\t"),
    JsonLinesFormat(),
    LogFormat(),
)
LINE_FORMATS = (CSV, TSV, JSONL, LOG)
