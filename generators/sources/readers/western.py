"""Tells Windows-1252 from other legacy encodings, by whether its words could be Western ones.

charset-normalizer names the wrong encoding for four in ten Western tables, so the others are refused.
"""

import codecs
import re

WESTERN = "taskmill-western"  # a decoding error handler: bytes that are not UTF-8 are Windows-1252

_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][A-Za-z\x80-\xff]*+")
# Spellings that other encodings' words have when they are read as Windows-1252, and Western words lack.
_ODD_SPELLINGS = {
    "other alphabets": r"[À-ÿ]{4} ^[À-ÿ]{3}$ \ufffd (?!(.)\1{3})[^\x00-\x7f\xa0]{4}",
    "East Asian": r"[ƒ†‡\u02c6‰¤¦¨¬¯¶\xb8¹¼¾][À-ÿ] [ƒ\u02c6¤¦¨¬¯\xb8][^a-z]",
    "old Mac and DOS": r"[a-z][\u201a„†‡\u02c6‰ƒŠŒŽŸ¡¢£¤¥§][a-z] [a-z][\u02c6ƒŠŽŸ]$ [a-z]š[a-z]*[§Ÿ]",
    "Polish": r"[^\W\d][³¹¾¿][a-zà-ÿ] ^[£¯¼Œ][aouówl][a-z] œ[^iul] ñ[^\Waeiouáéíóúü] [a-z]ñ$",
    "Croatian, Slovene": r"[ai]æ$ [èÈ][aáiíkouý] [aeioá]è[eë]?$ [šž].*[èæøìùòð] [èÈæøìùòð].*[šž]",
    "Czech, Slovak": r"ø[áíì] á.?ø ì[a-z] ù[a-z]",
    "Hungarian": r"õ(?!e) [öüáé].*û",
    "Romanian": r"ã[b-df-hj-np-rt-z] [a-zãâî]{2}º[a-z] ^[ªº][a-z]{3}",
    "Turkish": r"þ(?![jrvaeiouyáéíóúýæö]) [üçãâ].*[ýþð] [ýþðÞ].*[üçãâ] ý.*ý .þý Ý[a-z]{3}",
    "Baltic": r"[bcdhj-npqstvwxzâîç]ð (?:ien|yt|ait)ë$ [^aeiou]î[^tlnm] òð",
}
_ODD = re.compile("|".join(" ".join(_ODD_SPELLINGS.values()).split()))
# A letter and a closing mark, as in „Gruß“, that happen to be one character of UTF-8.
_LOOKS_LIKE_UTF8 = re.compile(rb"[\xc7-\xca\xd3\xd6\xdc\xdf][\x85\x91-\x94\x96\x99\xa0\xab\xae\xbb]")


def _as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(WESTERN, _as_western)


def foreign_text(data: bytes, lines_before: int = 0) -> str | None:
    """Why bytes that are not all UTF-8 cannot be read as Windows-1252 either; None if they can."""
    words = [word for word in dict.fromkeys(_WORD.findall(data)) if not _is_utf8(word)]
    odd = [word for word in words if _ODD.search(word.decode("cp1252", "replace"))]
    if len(odd) <= len(words) * (0.1 if len(odd) < 3 else 0.03):  # a Western file has its slips too
        return None
    line = lines_before + len(data[: data.index(odd[0]) + 1].splitlines())
    shown = odd[0][:30].decode("cp1252", "replace")
    return (
        f"line {line} is neither UTF-8 nor Western European text (it would read {shown!r}); save it as UTF-8"
    )


def only_looks_mixed(data: bytes) -> bool:
    """Whether Windows-1252 holds pairs that pass for UTF-8, and no real UTF-8."""
    rest, pairs = _LOOKS_LIKE_UTF8.subn(b" ", data)
    return pairs > 0 and rest.decode("utf-8", "ignore").isascii()


def _is_utf8(word: bytes) -> bool:
    return word.decode("utf-8", "ignore").encode() == word
