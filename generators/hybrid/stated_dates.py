"""Finds a query's date constants that its question states in other words: '2012-03%' for "March 2012"."""

import calendar
import re

from sqlglot import exp

_DATE = re.compile(r"%?(\d{4})(?:-?(\d\d)(?:-(\d\d)(?: 00:00:00| 23:59:59)?)?)?-?%?")
_DECADE = re.compile(r"(\d{3})(?:%|_-?%)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def stated_dates(question: str, tree: exp.Query) -> set[str]:
    """Those whose year, month and day are each named, or are the edge of a period that is named."""
    return {each.name for each in tree.find_all(exp.Literal) if _is_stated(each.name, question.lower())}


def _is_stated(constant: str, question: str) -> bool:
    numbers = set(map(int, re.findall(r"\d+", question)))
    years = numbers.union(*(range(int(n), int(n) + 10) for n in re.findall(r"\b(\d{3}0)'?s\b", question)))
    if decade := _DECADE.fullmatch(constant):
        return {int(f"{decade[1]}0"), int(f"{decade[1]}9")} <= years
    if not (found := _DATE.fullmatch(constant)):
        return False
    year, month, day = (int(part or 0) for part in found.groups())
    if (month, day) in ((0, 0), (1, 1), (12, 31)):
        return year in years or (month == 1 and year - 1 in years)  # the day after a year ends it too
    if year not in years or not 1 <= month <= 12:
        return False
    named = month in numbers or re.search(rf"\b{_MONTHS[month - 1]}", question)
    return bool(named) and day in {0, 1, calendar.monthrange(year, month)[1], *numbers}
