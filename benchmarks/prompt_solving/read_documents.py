"""Looks a question up in a task's documents: finds what meets its constraints, and follows names from it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator

_HOPS = 3
_BRANCHES = 4  # sentences followed from each name
_NAME = re.compile(r"(?<![\w-])(?:(?!The\b|Only\b)[A-Z][a-z]{3,}(?: [A-Z][a-z]+)*|\d{2,})(?![\w-])")
_CLAUSE_END = re.compile(r"[,.?\n]| and ")

Search = Callable[[str], str]
Path = tuple[tuple[str, str], ...]  # each sentence read, and the name that it leads to


def value_in_documents(search: Search, question: str, values: Collection[str]) -> str | None:
    """Of these values, the one at the end of the path that shares most words with the question."""
    for path in _paths(search, question):
        if held := [value for value in values if len(value) > 1 and value in path[-1][0]]:
            return max(held, key=len)
    return None


def name_in_documents(search: Search, question: str) -> str:
    """The name or number at the end of the path that shares most words with the question."""
    is_number = bool(re.search(r"(?i)\b(what|which) year|how many", question))
    return next((name for *_, (_, name) in _paths(search, question) if name.isdigit() == is_number), "")


def _paths(search: Search, question: str) -> list[Path]:
    clauses = [clause.strip() for clause in _CLAUSE_END.split(question) if clause.strip()]
    constraints = {clause: names[-1] for clause in clauses if (names := _NAME.findall(f"{clause[1:]} "))}
    asked = " ".join(clause for clause in clauses if clause not in constraints)
    starts = _best_fits(search, constraints, question) if len(constraints) > 1 else [*constraints.values()]
    asked = asked if len(constraints) > 1 else question
    paths = [path for start in starts for path in _onward(search, start, asked, question, ())]

    def shared(path: Path) -> tuple[int, int]:
        return len(_words(asked) & _words(" ".join(sentence for sentence, _ in path))), -len(path)

    return sorted(paths, key=shared, reverse=True)


def _best_fits(search: Search, constraints: dict[str, str], question: str) -> list[str]:
    """The names that stand in a sentence with most of the constraints, better still in the same words."""
    scores: Counter[str] = Counter()
    for clause, constant in constraints.items():
        phrase, best = " ".join(clause.split()[-5:]), Counter[str]()
        for sentence in _sentences(search(clause)):
            if constant in sentence:
                best |= Counter(dict.fromkeys(_new_names(sentence, question), 2 + (phrase in sentence)))
        scores += best
    return [name for name, score in scores.most_common(6) if score == max(scores.values())]


def _onward(search: Search, name: str, asked: str, known: str, path: Path) -> Iterator[Path]:
    known = f"{known} {name}"
    about = [sentence for sentence in _sentences(search(f"{name} {name}")) if name in sentence]
    about = [sentence for sentence in about if _new_names(sentence, known) or "“" in sentence]
    for sentence in sorted(about, key=lambda text: -len(_words(text) & _words(asked)))[:_BRANCHES]:
        for other in _new_names(sentence, known)[:2] or [name]:
            yield (longer := (*path, (sentence, other)))
            if len(longer) < _HOPS and other != name and not other.isdigit():
                yield from _onward(search, other, asked, known, longer)


def _sentences(hits: str) -> list[str]:
    """The hits' text, without their titles."""
    return re.split(r"(?<=\.)\s+|\n", re.sub(r"(?m)^\[.*\n", "", hits))


def _new_names(text: str, known: str) -> list[str]:
    return [name for name in dict.fromkeys(_NAME.findall(text)) if name not in known]


def _words(text: str) -> set[str]:
    """Each word's first letters, so that "chaired" meets "chair"."""
    return {word[:5] for word in re.findall(r"\b[a-z]{4,}", text)}
