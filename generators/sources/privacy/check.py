"""Scans the sources that were read: holds a build or warns, and proposes what to list."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from taskmill.corpora.personal_data.kinds import Kind
from taskmill.corpora.personal_data.scan import Finding, findings_of, values_in_field, values_in_texts
from taskmill.corpora.personal_data.scan_corpus import BUILT_IN, scan_corpus
from taskmill.corpora.read.corpus import Corpus
from taskmill.generators.sources.privacy.key import Key
from taskmill.generators.sources.privacy.pseudonymise import pseudonymise
from taskmill.generators.sources.privacy.source_texts import table_fields, texts_of
from taskmill.generators.sources.read_recipe_sources import column_readers, find_sources
from taskmill.schemas.database import Database
from taskmill.schemas.errors import TaskmillError
from taskmill.schemas.name_patterns import NamePatterns
from taskmill.schemas.privacy import KEY_ADVICE, KEY_VARIABLE, Privacy
from taskmill.schemas.recipe import Recipe
from taskmill.schemas.source import Source, Sources

MIN_SHARE = 0.5  # of a field's values that are personal from end to end, for it to be no free text
PLACES_SHOWN = 5
OUTSIDE_COLUMNS = "its text"


@dataclass(frozen=True)
class Proposal:
    """What to add to `privacy` for the scan to pass: each pattern, with what was found there."""

    pseudonymise: Mapping[str, str]
    harmless: Mapping[str, str]  # environments whose findings are in no column, and so cannot be listed


@dataclass(frozen=True)
class Scan:
    findings: Sequence[Finding]
    whole: frozenset[str]  # the places that hold nothing but personal values


def is_guarded(recipe: Recipe) -> bool:
    """Whether personal data holds this recipe's releases. Otherwise it is only warned of."""
    return recipe.privacy is not None or bool(recipe.servers)


def check_personal_data(recipe: Recipe, base: Path, sources: Sources) -> list[tuple[str, str]]:
    """Raises if a guarded recipe's sources hold personal data. Gives another's warnings, by environment."""
    privacy = recipe.privacy or Privacy()
    scan = scan_sources(sources, privacy)
    if scan.findings and is_guarded(recipe):
        raise TaskmillError(_hold_message(scan.findings, privacy, _proposal(recipe, base, sources, scan)))
    return _warnings(scan.findings)


def propose_privacy(recipe: Recipe, base: Path, sources: Sources) -> Proposal:
    """What the recipe's `privacy` lacks for these sources, which were read by it. No key is needed."""
    return _proposal(recipe, base, sources, scan_sources(sources, recipe.privacy or Privacy()))


def require_no_personal_data(staged: Corpus, parent: Corpus | None, sources: Sources) -> None:
    """Raises if a version that is about to be released holds personal data that its sources did not show.

    A model may have written it, or it is inherited. A parent that had the same guard has been scanned.
    """
    inherited = parent is not None and _guard_of(parent) != _guard_of(staged)
    if not scan_corpus(staged, inherited=inherited):
        return
    cleared = [field for source in sources.usable for _, _, field in table_fields(source)]
    if findings := scan_corpus(staged, inherited=inherited, cleared=cleared):
        more = f"\n  and {len(findings) - PLACES_SHOWN} more" if findings[PLACES_SHOWN:] else ""
        advice = "If it is in earlier tasks, remove them with `taskmill retract`. " if inherited else ""
        raise TaskmillError(
            "Held: the new version would hold personal data, so nothing was released.\n  "
            + "\n  ".join(finding.sentence for finding in findings[:PLACES_SHOWN])
            + f"{more}\n{advice}If it is nobody's, list its column or environment under privacy.harmless."
        )


def _guard_of(corpus: Corpus) -> tuple[object, bool]:
    """The `privacy` section that a version was made under, and whether it read a server."""
    recipe = corpus.manifest.recipe
    return recipe.get("privacy"), any(
        "url" in entry for entry in recipe.get("sources", {}).get("databases", ())
    )


def changed_key_warnings(parent: Corpus | None, sources: Sources) -> list[tuple[str, str]]:
    """A note for each environment whose earlier tasks have other stand-ins than this build's."""
    before = {source.name: source.key_fingerprint for source in parent.manifest.sources} if parent else {}
    note = (
        f"Warning: its earlier tasks were made with another {KEY_VARIABLE}, or another release of Faker, "
        "so each person now has a second stand-in. Restore the key, or build into a new folder."
    )
    return [
        (source.name, note)
        for source in sources.usable
        if source.pseudonymised and before.get(source.name) not in (None, source.key_fingerprint)
    ]


def scan_sources(sources: Sources, privacy: Privacy) -> Scan:
    """The personal data in the sources, but for stand-ins, built-in worlds and what is called harmless."""
    harmless = NamePatterns("privacy.harmless", privacy.harmless)
    findings, whole = list[Finding](), set[str]()
    for source in sources.usable:
        is_exempt = harmless.match(source.name) or source.file == BUILT_IN
        for _, _, field in table_fields(source) if privacy.harmless or not is_exempt else ():
            if (
                harmless.match_column(source.name, field.paths)
                or is_exempt
                or field.place in source.pseudonymised
            ):
                continue
            found = values_in_field(field)
            findings += findings_of(source.name, field.place, found)
            if found and field.values.is_in(list(set().union(*found.values()))).sum() >= MIN_SHARE * len(
                field.values
            ):
                whole.add(field.place)
        if not is_exempt:
            findings += findings_of(
                source.name, OUTSIDE_COLUMNS, values_in_texts([*texts_of(source), *_names(source)])
            )
    for skipped in sources.skipped:
        harmless.match(skipped.name)
        harmless.ignore_environment(skipped.name)
    harmless.require_all_matched()
    return Scan(findings, frozenset(whole))


def _proposal(recipe: Recipe, base: Path, sources: Sources, scan: Scan) -> Proposal:
    """Lists the columns of personal values, and then the free text that still holds some after a trial."""
    chosen = [finding for finding in scan.findings if finding.place in scan.whole]
    left = [finding for finding in scan.findings if finding.place not in scan.whole]
    if chosen and left:
        readers = column_readers(recipe, find_sources(recipe, base), sources)
        tried = pseudonymise(sources, readers, Privacy(pseudonymise=tuple(scan.whole)), Key(b"trial"))
        left = list(scan_sources(tried, recipe.privacy or Privacy()).findings)
    return Proposal(
        _by(lambda finding: finding.place, [f for f in chosen + left if f.place != OUTSIDE_COLUMNS]),
        _by(lambda finding: finding.environment, [f for f in left if f.place == OUTSIDE_COLUMNS]),
    )


def _hold_message(findings: Sequence[Finding], privacy: Privacy, proposed: Proposal) -> str:
    found = _by(lambda finding: f"{finding.environment}: {finding.place}", findings)
    lines = ["Held: personal data was found, so nothing was made or released."]
    lines += [f"  {place}: {what}" for place, what in found.items()]
    lines += ["To replace it with stand-ins, write this in the recipe:", "privacy:"]
    for key, added in vars(proposed).items():
        if listed := [*getattr(privacy, key), *added]:
            lines.append(f"  {key}: {json.dumps(listed, ensure_ascii=False)}")
    if proposed.harmless:
        lines.append(
            "What is in no column cannot be replaced: remove it, or call its source harmless as above."
        )
    if proposed.pseudonymise and not privacy.pseudonymise:
        lines.append(KEY_ADVICE)
    lines.append("A column that holds nobody's data can go under `harmless` instead.")
    return "\n".join(lines)


def _warnings(findings: Sequence[Finding]) -> list[tuple[str, str]]:
    """One note for each environment."""
    notes = []
    for name in dict.fromkeys(finding.environment for finding in findings):
        found = _by(lambda finding: finding.place, [f for f in findings if f.environment == name])
        listed = "; ".join(f"{place} ({what})" for place, what in list(found.items())[:PLACES_SHOWN])
        more = f"; and {len(found) - PLACES_SHOWN} more" if len(found) > PLACES_SHOWN else ""
        advice = "List columns under privacy.pseudonymise to replace them, or under privacy.harmless."
        notes.append((name, f"Warning: personal data may be released, from {listed}{more}. {advice}"))
    return notes


def _by(label: Callable[[Finding], str], findings: Iterable[Finding]) -> dict[str, str]:
    """Such as {"tickets.body": "573 emails, 2 phones"}."""
    counts: defaultdict[str, Counter[Kind]] = defaultdict(Counter)
    for finding in findings:
        counts[label(finding)][finding.kind] += finding.count
    return {name: ", ".join(kind.counted(n) for kind, n in own.items()) for name, own in counts.items()}


def _names(source: Source) -> list[str]:
    """A pivot table has values for its columns' names."""
    tables = source.content.tables if isinstance(source.content, Database) else ()
    return [name for table in tables for name in (table.name, *table.data.column_names)]
