"""The dataset card: what the Hub shows, and what tells `datasets` where each split's files are."""

import html
import re
from importlib.resources import files

import jinja2
import yaml

from taskmill.corpora.licences import card_licence, licences
from taskmill.schemas.family_registry import installed_families
from taskmill.schemas.manifest import Manifest
from taskmill.schemas.task import SPLITS, Json

LONGEST_LIST = 20  # of a family's tables, or of the causes of its shortfall
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M", "100M<n<1B")

# An underscore within a word, and a colon or full stop outside an address, mean nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]|~#$!{}@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)


class _Verbatim(str):
    """Text of our own that the template must not escape."""


def render_card(manifest: Manifest, stats: Json) -> str:
    """A version's README.md: a YAML header with a config for each family, then card.md.jinja filled in."""
    templates = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    template = templates.from_string(files(__package__).joinpath("card.md.jinja").read_text("utf-8"))
    configs = [_config(manifest, family) for family in manifest.families if manifest.shards(family)]
    if configs:  # a retraction may leave no task
        configs[0]["default"] = True
    pseudonymised = [source for source in manifest.sources if source.pseudonymised]
    marks = {"synthetic": _is_synthetic(manifest), "pseudonymised": pseudonymised}
    header = {
        "pretty_name": _one_line(stats["name"]) or manifest.version,
        **card_licence(manifest),
        "task_categories": ["reinforcement-learning"],
        "size_categories": [size_category(stats["accepted"])],
        "tags": ["taskmill", *(tag for tag, applies in marks.items() if applies)],
        **({"configs": configs} if configs else {}),
    }
    repo = manifest.recipe.get("publish", {}).get("repo", "")
    body = template.render(
        manifest=manifest,
        stats=stats,
        rows=LONGEST_LIST,
        repo=_Verbatim(repo if re.fullmatch(r"[\w.-]+/[\w.-]+", repo) else "org/name"),
        example=configs and (configs[0]["config_name"], configs[0]["data_files"][0]["split"]),
        licences=licences(manifest),
        **marks,
    )
    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---\n\n{body}"


def size_category(rows: int) -> str:
    """The Hub's name for a dataset's size: 2,500 -> "1K<n<10K"."""
    return _SIZES[min(max(len(str(rows)) - 3, 0), len(_SIZES) - 1)]


def _is_synthetic(manifest: Manifest) -> bool:
    """Whether all its data was made up: its sources and its environments are all built in."""
    made_up = {name for family in installed_families().values() for name in family.built_in_environments}
    made_up |= {source.name for source in manifest.sources}
    tried = {name for family in manifest.families.values() for name in family.shards}
    return bool(manifest.sources) and all(source.built_in for source in manifest.sources) and tried <= made_up


def _config(manifest: Manifest, family: str) -> Json:
    """A family's config, without empty splits: `datasets` refuses a pattern that matches no file."""
    splits = [split for split in SPLITS if manifest.shards(family, split)]
    data_files = [{"split": split, "path": f"tasks/{family}/{split}-*.parquet"} for split in splits]
    return {"config_name": family, "data_files": data_files}


def _as_text(value: object) -> str:
    """Escapes a value of the template, so that it cannot be read as Markdown or HTML."""
    if isinstance(value, _Verbatim):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    return html.escape(_MARKUP.sub(r"\\\g<0>", _one_line(str(value))), quote=False)


def _one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())
