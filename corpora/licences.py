"""A version's licences: its sources', its own, and the plain conflicts between them."""

import re
from collections.abc import Iterator

from taskmill.schemas.manifest import Manifest, SourceRecord
from taskmill.schemas.task import Json

OTHER = "other"
SEE_SOURCES = "see-sources"  # the card's `license_name`, where no one licence can be given
NOT_STATED = "not stated"

# The Hub refuses a card with an identifier that it does not know, so a source's is used only if it is here.
_HUB_IDS = """
    apache-2.0 mit bsd bsd-2-clause bsd-3-clause isc zlib unlicense postgresql mpl-2.0 epl-2.0 eupl-1.1
    gpl gpl-2.0 gpl-3.0 lgpl lgpl-2.1 lgpl-3.0 agpl-3.0 gfdl odbl odc-by pddl c-uda
    cdla-permissive-1.0 cdla-permissive-2.0 cdla-sharing-1.0 cc0-1.0 cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0
    cc-by-sa-3.0 cc-by-sa-4.0 cc-by-nd-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0
    cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0
"""
_SPELLINGS = {"cc0": "cc0-1.0", "odbl-1.0": "odbl", "odc-by-1.0": "odc-by", "pddl-1.0": "pddl"}
_NON_COMMERCIAL = re.compile(r"\bnc\b|non-?commercial")
_NO_DERIVATIVES = re.compile(r"\bnd\b|no-?deriv")
_SHARE_ALIKE = re.compile(r"\bsa\b|share-?alike|\b[al]?gpl|\bodbl|\bgfdl|\beupl|cdla-sharing")
_CLOSED = re.compile(r"proprietary|confidential|internal|all-rights-reserved")
_PUBLIC_DOMAIN = ("cc0-1.0", "pddl", "unlicense")


def licence_key(text: str) -> str:
    """A licence as people write it, spelt as the Hub does: "CC BY-SA 4.0" -> "cc-by-sa-4.0"."""
    words = re.findall(r"[a-z]+0?(?![\d.])|[a-z]+|\d+(?:\.\d+)?", text.lower())
    filler = ("the", "license", "licence", "version", "v", "only", "international", "universal")
    key = "-".join(word for word in words if word not in filler) or text
    known = [each for each in (key, f"{key}.0") if each in _HUB_IDS.split()]
    return known[0] if known else _SPELLINGS.get(key, key)


def card_licence(manifest: Manifest) -> Json:
    """The card's keys: the recipe's licence, or else one that all sources have, or else `other`."""
    if stated := manifest.recipe.get("licence"):
        return {"license": stated}
    keys = {licence_key(source.licence or NOT_STATED) for source in _users_sources(manifest)}
    if len(keys) == 1 and keys <= set(_HUB_IDS.split()):
        return {"license": keys.pop()}
    return {"license": OTHER, "license_name": SEE_SOURCES}


def licences(manifest: Manifest) -> Json:
    """The corpus's licence and each source's, with the sources that state none and the conflicts."""
    own = _users_sources(manifest)
    return {
        "corpus": card_licence(manifest)["license"],
        "sources": {source.name: source.licence for source in own},
        "built_in": [source.name for source in manifest.sources if source.built_in],
        "unstated": [source.name for source in own if not source.licence],
        "conflicts": list(_conflicts(manifest)),
    }


def licence_text(manifest: Manifest) -> str:
    """The same as plain text, for a file that travels with the tasks."""
    found = licences(manifest)
    own = "each source's own, below" if found["corpus"] == OTHER else found["corpus"]
    sources = {name: licence or NOT_STATED for name, licence in found["sources"].items()}
    sources |= dict.fromkeys(found["built_in"], "made up by taskmill")
    lines = [
        f"These tasks come from the corpus {manifest.recipe.get('name')}, version {manifest.version}.",
        f"Licence: {own}",
        "",
        "Tasks hold their sources' data, so each source's licence applies to them:",
        *(f"- {name}: {licence}" for name, licence in sources.items()),
        *(f"Conflict: {conflict}" for conflict in found["conflicts"]),
    ]
    return "".join(f"{' '.join(line.split())}\n" for line in lines)


def _users_sources(manifest: Manifest) -> list[SourceRecord]:
    return [source for source in manifest.sources if not source.built_in]


def _conflicts(manifest: Manifest) -> Iterator[str]:
    corpus = manifest.recipe.get("licence")
    for source in manifest.sources:
        if source.licence and (cause := _conflict(licence_key(source.licence), licence_key(corpus or OTHER))):
            under = f", but the corpus is under {corpus}" if corpus else ""
            yield f"{source.name} is under {source.licence}, which {cause}{under}."


def _conflict(source: str, corpus: str) -> str | None:
    """What a source's licence demands and the corpus's does not give. Unknown licences conflict with none."""
    if _NO_DERIVATIVES.search(source):
        return "forbids sharing what is made from it"
    if source == corpus or corpus not in _HUB_IDS.split():
        return None
    if _CLOSED.search(source):
        return "is no open licence"
    if _NON_COMMERCIAL.search(source) and not _NON_COMMERCIAL.search(corpus):
        return "forbids commercial use"
    if _SHARE_ALIKE.search(source) and _without_version(source) != _without_version(corpus):
        return "asks that what is made from it have the same licence"
    if corpus in _PUBLIC_DOMAIN and source in _HUB_IDS.split() and source not in _PUBLIC_DOMAIN:
        return "asks for credit"
    return None


def _without_version(key: str) -> str:
    return re.sub(r"-\d.*", "", key)
