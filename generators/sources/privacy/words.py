"""Splits texts into words, and folds each so that letter case and accents do not matter."""

from typing import NamedTuple

import polars as pl

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}"  # no space ends a name, so each sign is a word
_INNER = rf"[\p{{L}}\p{{M}}\p{{N}}--{UNSPACED}]"
_WORD = rf"[{UNSPACED}]\p{{M}}*|{_INNER}+"
_GAP = rf"[^\p{{L}}\p{{M}}\p{{N}}{UNSPACED}]"


class Word(NamedTuple):
    start: int
    end: int
    folded: str


def fold(texts: pl.Series) -> pl.Series:
    lower = texts.str.to_lowercase()
    rows = (
        lower.str.len_bytes() != lower.str.len_chars()
    ).arg_true()  # the rest is slow, and ASCII needs none
    plain = lower[rows].str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "").str.normalize("NFC")
    plain = plain.str.to_lowercase().str.replace_many(
        {"ß": "ss", "ς": "\u03c3", "\u0131": "i", "ø": "o", "ł": "l"}
    )
    return lower.scatter(rows, plain)


def word_table(texts: pl.Series) -> pl.DataFrame:
    """A row for each `word`, folded and in order, with the `row` of its text."""
    found = (
        pl.DataFrame({"word": texts.str.extract_all(_WORD)})
        .with_row_index("row")
        .explode("word")
        .drop_nulls()
    )
    return found.with_columns(fold(found["word"]))


def words_in(texts: pl.Series) -> list[list[Word]]:
    """Each text's words, with their places."""
    pieces = pl.DataFrame({"piece": texts.str.extract_all(f"{_WORD}|{_GAP}+")}).with_row_index("row")
    length = pl.col("piece").str.len_chars()
    placed = pieces.explode("piece").drop_nulls().with_columns(end=length.cum_sum().over("row"))
    words = placed.filter(~pl.col("piece").str.contains(f"^{_GAP}")).with_columns(
        start=pl.col("end") - length
    )
    found: list[list[Word]] = [[] for _ in texts]
    for row, *word in words.select("row", "start", "end", fold(words["piece"])).iter_rows():
        found[row].append(Word(*word))
    return found


def recased(word: str, like: str) -> str:
    """A lower-case word in the letter case of another."""
    return word if like.islower() else word.upper() if like.isupper() else word.capitalize()
