"""Measures what pseudonymising misses, what the scan misses, and the cost of a huge listed column.

python benchmarks/privacy.py spellings [SEED]
python benchmarks/privacy.py scan [SEED]
python benchmarks/privacy.py huge [ROWS]
"""

import json
import os
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from urllib.parse import quote, quote_plus

import phonenumbers
import polars as pl
from faker import Faker
from phonenumbers import PhoneNumberFormat

from taskmill.corpora.personal_data.fields import fields_of
from taskmill.corpora.personal_data.scan import values_in_field
from taskmill.generators.sources import read_sources
from taskmill.generators.sources.privacy.key import Key
from taskmill.generators.sources.privacy.pseudonymise import pseudonymise
from taskmill.schemas.privacy import KEY_VARIABLE, Privacy
from taskmill.schemas.recipe import Recipe

LOCALES = """
    en_US en_GB de_DE fr_FR es_ES pt_BR it_IT nl_NL pl_PL tr_TR vi_VN
    ru_RU el_GR ar_SA hi_IN ja_JP zh_CN ko_KR th_TH
"""
PEOPLE = 20  # of each locale


def written(person, form):
    return phonenumbers.format_number(person["number"], form)


# How a text may mention a person.
SPELLINGS = {
    "Given Surname": lambda p: f"{p['first']} {p['last']}",
    "Surname, Given": lambda p: f"{p['last']}, {p['first']}",
    "upper-case name": lambda p: f"{p['first']} {p['last']}".upper(),
    "lower-case name": lambda p: f"{p['first']} {p['last']}".lower(),
    "middle initial": lambda p: f"{p['first']} Q. {p['last']}",
    "title and surname": lambda p: f"Mrs {p['last']}",
    "name with \\u escapes": lambda p: json.dumps(f"{p['first']} {p['last']}")[1:-1],
    "name in a URL": lambda p: quote_plus(f"{p['first']} {p['last']}"),
    "name with no space": lambda p: f"{p['last']}{p['first']}",
    "upper-case email": lambda p: p["email"].upper(),
    "mailto:": lambda p: f"<mailto:{p['email']}?subject=hi>",
    "URL-encoded email": lambda p: f"https://x.test/?to={quote(p['email'])}&a=1",
    "email with [at]": lambda p: p["email"].replace("@", " [at] "),
    "phone, E.164": lambda p: written(p, PhoneNumberFormat.E164),
    "phone, international": lambda p: written(p, PhoneNumberFormat.INTERNATIONAL),
    "phone, national": lambda p: written(p, PhoneNumberFormat.NATIONAL),
    "phone, tel: link": lambda p: written(p, PhoneNumberFormat.RFC3966),
    "phone, 00 and spaces": lambda p: " ".join(["00", *written(p, PhoneNumberFormat.E164)[1:]]),
    "address": lambda p: p["address"],
}


def people(seed):
    for locale in LOCALES.split():
        fake = Faker(locale)
        fake.seed_instance(seed)
        example = phonenumbers.example_number_for_type(locale[3:], phonenumbers.PhoneNumberType.MOBILE)
        for _ in range(PEOPLE):
            digits = f"{example.national_number // 10**6}{fake.numerify('######')}"
            yield {
                "locale": locale,
                "first": fake.first_name(),
                "last": fake.last_name(),
                "email": fake.unique.email(safe=False),
                "number": phonenumbers.parse(f"+{example.country_code}{digits}"),
                "address": fake.street_address(),
            }


def is_left(person, spelling, text):
    """Whether the text still shows what identifies the person, in whatever escapes it was written."""
    if "phone" in spelling:
        return str(person["number"].national_number)[-7:] in "".join(filter(str.isdigit, text))
    if "mail" in spelling:
        return person["email"].partition("@")[0].lower() in text.lower()
    if spelling == "address":
        return person["address"] in text
    last = person["last"]
    return any(
        form in text for form in (last, last.upper(), last.lower(), json.dumps(last)[1:-1], quote_plus(last))
    )


def read(folder, privacy=None):
    os.environ[KEY_VARIABLE] = "a key for measuring"
    sources = {"databases": [{"name": "firm", "tables": "."}]}
    return read_sources(Recipe.model_validate({"sources": sources, "privacy": privacy}), folder)


def spellings(seed=0):
    everyone = list(people(seed))
    mentions = [(person, name) for person in everyone for name in SPELLINGS]
    layouts = {
        "one name column, phones as text": lambda p: {
            "full_name": f"{p['first']} {p['last']}",
            "phone": written(p, PhoneNumberFormat.INTERNATIONAL),
        },
        "two name columns, phones as integers": lambda p: {
            "first_name": p["first"],
            "last_name": p["last"],
            "phone": int(written(p, PhoneNumberFormat.E164)),
        },
    }
    for layout, own in layouts.items():
        with tempfile.TemporaryDirectory() as name:
            rows = [own(p) | {"email": p["email"], "address": p["address"]} for p in everyone]
            pl.DataFrame(rows).write_parquet(Path(name, "users.parquet"))
            notes = [f"we got this: {SPELLINGS[how](person)} (see it)" for person, how in mentions]
            pl.DataFrame({"note": notes}).write_parquet(Path(name, "notes.parquet"))
            (source,) = read(Path(name), {"pseudonymise": ["users.*"]}).usable
        texts = next(table for table in source.content.tables if table.name == "notes").data["note"]
        own_parts = (
            text.removeprefix("we got this: ").removesuffix(" (see it)") for text in texts.to_pylist()
        )
        left = [
            (how, p["locale"])
            for (p, how), text in zip(mentions, own_parts, strict=True)
            if is_left(p, how, text)
        ]
        print(f"{layout}: {len(mentions) - len(left):,} of {len(mentions):,} mentions replaced")
        for how, count in Counter(how for how, _ in left).most_common():
            print(
                f"  {how}: {count} of {len(everyone)} left", dict(Counter(at for h, at in left if h == how))
            )


def scan(seed=0):
    """Columns of 20 values under a name that says nothing, and single values inside a sentence."""
    for method in (
        "email",
        "phone_number",
        "credit_card_number",
        "iban",
        "ssn",
        "ipv4_public",
        "name",
        "address",
    ):
        columns, texts = [], []
        for locale in LOCALES.split():
            fake = Faker(locale)
            fake.seed_instance(seed)
            values = [getattr(fake, method)() for _ in range(PEOPLE)]
            columns.append(_is_found(values))
            texts += [_is_found([f"we got this from {value} last week"]) for value in values]
        print(
            f"{method}: {sum(columns)} of {len(columns)} columns, {sum(texts)} of {len(texts)} in a sentence"
        )


def _is_found(values):
    return bool(values_in_field(fields_of([("data", "c1")], pl.Series(values))[0]))


def huge(rows=20_000_000):
    """One listed column at a time, streamed in batches past 1,000 texts that mention its values."""
    number, step = pl.col("n"), 200_000
    word = (
        (number * 7919 % 400_009)
        .cast(pl.String)
        .str.replace_many(list("0123456789"), ["ba", "ke", "di", "lo", "mu", "na", "pe", "ri", "so", "tu"])
    )
    columns = {
        "email": pl.format("user{}@example.org", number),
        "phone": pl.format("+1-{}", number + 2_000_000_000),
        "full_name": pl.format("Ada {}", word.str.to_titlecase()),
    }
    for column, value in columns.items():

        def values(start, stop, stride=1, value=value):
            return pl.select(n=pl.int_range(start, stop, stride)).select(value).to_series()

        def stream(is_chosen, paths=(("users", column),), values=values):
            return (
                (list(paths), values(n, n + step)) for n in range(0, rows, step) if is_chosen(list(paths))
            )

        with tempfile.TemporaryDirectory() as name:
            mentioned = values(0, rows, rows // 1000)
            pl.DataFrame({"note": "please ask " + mentioned + " about it"}).write_parquet(
                Path(name, "notes.parquet")
            )
            sources = read(Path(name))
        start = time.process_time()
        (source,) = pseudonymise(
            sources, {"firm": stream}, Privacy(pseudonymise=(column,)), Key(b"key")
        ).usable
        left = pl.Series(source.content.tables[0].data["note"]).str.contains_any(mentioned.to_list()).sum()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{column}: {time.process_time() - start:.0f} CPU s, {peak} MB at peak, {left} mentions left")


if __name__ == "__main__":
    {"spellings": spellings, "scan": scan, "huge": huge}[sys.argv[1]](*map(int, sys.argv[2:]))
