"""Carries what was set in a dataset card on the Hub, such as its licence, into the card that replaces it."""

import hashlib
import json
import re

import yaml

from taskmill.corpora.licences import card_licence
from taskmill.schemas.manifest import CARD, Manifest
from taskmill.schemas.task import Json

# These describe one version, so an older version's are never kept.
_VERSION_KEYS = ("pretty_name", "task_categories", "size_categories", "tags", "configs", "dataset_info")
_LICENCE_KEYS = ("license", "license_name", "license_link")
_HEADER = re.compile(rb"\s*---\r?\n(.*?)\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)


def card_header(card: bytes) -> Json:
    """The settings at the top of a card; none if they cannot be read."""
    try:
        header = yaml.safe_load(found[1]) if (found := _HEADER.match(card)) else None
    except yaml.YAMLError:
        return {}
    return header if isinstance(header, dict) else {}


def merge_cards(
    ours: bytes, theirs: bytes, our_manifest: Manifest, their_manifest: Manifest | None, licence: str | None
) -> bytes:
    """Our card, with the settings of the Hub's card that do not describe its version.

    The licence is the first of: `licence`, one that was set on the Hub, our recipe's, one that an earlier
    recipe gave, and the one that our sources imply.
    """
    own, hub = card_header(ours), card_header(theirs)
    written = card_licence(their_manifest) if their_manifest else {}
    set_on_hub = "license" in hub and written != {key: hub[key] for key in _LICENCE_KEYS if key in hub}
    inherited = their_manifest and "licence" in their_manifest.recipe and "licence" not in our_manifest.recipe
    licensed = hub if set_on_hub or (inherited and "license" in hub) else own
    if licence not in (None, licensed.get("license")):
        licensed = {"license": licence}
    header = own | {key: value for key, value in hub.items() if key not in _VERSION_KEYS}
    header = {key: value for key, value in header.items() if key not in _LICENCE_KEYS}
    header |= {key: licensed[key] for key in _LICENCE_KEYS if key in licensed}
    if header == own:
        return ours
    body = ours[found.end() :] if (found := _HEADER.match(ours)) else ours
    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---\n".encode() + body


def listing_card(manifest: bytes, card: bytes) -> bytes:
    """A manifest that lists this card, with all else as it was. The digest does not cover the card."""
    document = json.loads(manifest)
    entry, sha256 = document["files"].setdefault(CARD, {}), hashlib.sha256(card).hexdigest()
    if entry.get("sha256") == sha256:
        return manifest
    entry.update(sha256=sha256, bytes=len(card))
    return f"{json.dumps(document, indent=1)}\n".encode()
