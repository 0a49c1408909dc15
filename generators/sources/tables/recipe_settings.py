"""Matches an entry's `keys`, `columns` and `where` to the tables that were read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from taskmill.schemas.database import ColumnPath, ForeignKey, column_paths
from taskmill.schemas.errors import InputError
from taskmill.schemas.hashing import digest
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.recipe import ColumnSettings, DataSettings

NO_PARENT = "none"  # under `keys`: the column is no foreign key


@dataclass(frozen=True)
class TableNames:
    """All that a recipe may call a table and its columns."""

    name: str
    origin: tuple[str, ...]
    columns: Mapping[str, tuple[str, ...]]  # each one's origin
    primary_key: tuple[str, ...]

    def paths(self, column: str) -> list[ColumnPath]:
        return column_paths(self.name, self.origin, column, self.columns[column])


@dataclass(frozen=True)
class StatedKeys:
    """The foreign keys that a recipe gives, and the columns that it rules on, each with its table."""

    links: tuple[ForeignKey, ...] = ()
    columns: frozenset[tuple[str, tuple[str, ...]]] = frozenset()

    def allows(self, link: ForeignKey) -> bool:
        return link in self.links or (link.table, link.columns) not in self.columns

    def over(self, declared: Iterable[ForeignKey]) -> list[ForeignKey]:
        """The recipe's keys, and the declared ones that it does not overrule."""
        return list(dict.fromkeys([*self.links, *filter(self.allows, declared)]))


class RecipeSettings:
    """One entry's settings. It may stand for several sources, and each setting must fit one of them."""

    def __init__(self, entry_name: str, settings: DataSettings) -> None:
        self._name, self._keys = entry_name, settings.keys or {}
        self._said = settings.model_dump(include=set(DataSettings.model_fields), exclude_none=True)
        self._columns = [
            (NamePatterns(f"`columns` of {entry_name}", [pattern]), each)
            for pattern, each in (settings.columns or {}).items()
        ]
        self._where = [
            (NamePatterns(f"`where` of {entry_name}", [pattern]), condition)
            for pattern, condition in (settings.where or {}).items()
        ]
        self._unmatched: dict[str, str | None] = dict.fromkeys(self._keys)  # with the name that was not found
        self._seen: set[str] = set()

    def checksum(self, sha256: str) -> str:
        """A source's checksum with the settings in it, so that a build never resumes from other ones."""
        return digest(sha256, self._said) if self._said else sha256

    def where(self, source: str, table: TableNames) -> str | None:
        """The condition that a table's rows must meet."""
        paths = [(table.name,), *filter(None, [table.origin])]
        found = [f"({text})" for pattern, text in self._where if pattern.match_column(source, paths)]
        return " AND ".join(found) or None

    def column(self, source: str, paths: list[ColumnPath]) -> ColumnSettings:
        """What is said of a column. Of several patterns that fit it, the later wins."""
        found = [each for pattern, each in self._columns if pattern.match_column(source, paths)]
        return ColumnSettings(**{key: value for each in found for key, value in each if value is not None})

    def keys(self, source: str, tables: Sequence[TableNames]) -> StatedKeys:
        """The stated keys whose columns are among these tables'."""
        known: dict[str, set[tuple[str, tuple[str, ...]]]] = {}
        for table in tables:
            own: list[tuple[ColumnPath, tuple[str, ...]]]
            own = [(path, (name,)) for name in table.columns for path in table.paths(name)]
            own += [
                (path, table.primary_key)
                for path in ((table.name,), table.origin)
                if path and table.primary_key
            ]
            for path, columns in own:
                parts = ".".join((source, *path)).casefold().split(".")
                for start in range(len(parts)):
                    known.setdefault(".".join(parts[start:]), set()).add((table.name, columns))
        self._seen.update(known)
        whole_tables = {name.casefold() for each in tables for name in (each.name, ".".join(each.origin))}
        links, ruled = [], set()
        for child, parent in self._keys.items():
            is_none = parent.casefold() == NO_PARENT
            ours, theirs = self._side(child, known), None if is_none else self._side(parent, known)
            if not ours or not (theirs or is_none):
                if child in self._unmatched:
                    self._unmatched[child] = parent if ours else child
                continue
            self._unmatched.pop(child, None)
            ruled.add(ours)
            faults = {
                "Name its column, as table.column.": child.strip().casefold() in whole_tables,
                "They are the same column.": ours == theirs,
                "Give as many other columns as it has.": theirs and len(ours[1]) != len(theirs[1]),
            }
            if fix := next(filter(faults.get, faults), None):
                raise InputError(f"`keys` of {self._name}: {child!r} cannot refer to {parent!r}. {fix}")
            links += [ForeignKey(*ours, *theirs)] if theirs else []
        return StatedKeys(tuple(links), frozenset(ruled))

    def require_all_matched(self) -> None:
        """Raises for a setting that fitted nothing: a mistyped `where` would let unwanted rows through."""
        for pattern, _ in (*self._where, *self._columns):
            pattern.require_all_matched()
        for child, missing in self._unmatched.items():
            near = get_close_matches((missing or child).casefold(), sorted(self._seen), n=1)
            fix = f"Did you mean {near[0]!r}?" if near else "Write it as table.column."
            raise InputError(
                f"`keys` of {self._name}: {missing or child!r} is no column that was read. {fix}"
            )

    def _side(
        self, written: str, known: Mapping[str, set[tuple[str, tuple[str, ...]]]]
    ) -> tuple[str, tuple[str, ...]] | None:
        """The table and columns of a key's side: `table.a`, `table.a, table.b`, or a table for its key."""
        whole = written.strip().casefold()
        found = [known.get(name.strip(), set()) for name in ([whole] if whole in known else whole.split(","))]
        if several := next((each for each in found if len(each) > 1), None):
            options = " and ".join(sorted(f"{table}.{columns[0]}" for table, columns in several)[:2])
            raise InputError(f"`keys` of {self._name}: {written!r} fits both {options}. Write one of those.")
        sides = [side for each in found for side in each]
        if len(sides) < len(found) or len({table for table, _ in sides}) > 1:
            return None
        return sides[0][0], tuple(name for _, columns in sides for name in columns)
