"""Varies the inputs of a script: the values in its text, and the files that it reads."""

import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from taskmill.episodes.rubrics.file_match import NUMBER
from taskmill.generators.vera.recorded.data_values import VALUE, columns, siblings, with_nines
from taskmill.schemas.patch import lines_of
from taskmill.schemas.workspace import Entry, file

_MAX_CONSTANT, _MAX_SEEN, _MAX_LINES, _DRAWS = 10**7, 5_000, 60, 60


@dataclass(frozen=True)
class Variant:
    script: str
    files: Mapping[str, Entry] = field(default_factory=dict, hash=False)
    note: str = ""  # how the files differ, for a prompt. Empty if they differ too much to say
    odd: bool = False  # unlike the inputs that the run met, so only the original code can say what is right


@dataclass(frozen=True)
class ValuePool:
    """What a value may be replaced by, so that the input stays like those that the run met."""

    table: Sequence[list[str]]  # the columns of the data
    constants: Sequence[float]  # the numbers in the code
    seen: Sequence[str]  # every value with a digit, in the data and the scripts

    def others(self, value: str) -> list[str]:
        if not NUMBER.fullmatch(value):
            like = [each for each in self.seen if each != value and with_nines(each) == with_nines(value)]
            words = (each for each in siblings(value, self.table) if not NUMBER.fullmatch(each))
            return list(dict.fromkeys([*like, *words]))
        places, number = len(value.partition(".")[2]), float(value)
        # A constant of the code is where its behaviour may change, if it is of the value's own size.
        step, near = (
            10.0**-places,
            [each for each in self.constants if number / 20 <= each <= 20 * number + 5],
        )
        numbers = [
            number + step,
            number - step,
            2 * number + step,
            *(n + d * step for n in near for d in (-1, 0, 1)),
        ]
        return list(dict.fromkeys(f"{each:.{places}f}" for each in numbers if each > 0 and each != number))


def value_pool(data: Sequence[str], code: Sequence[str], scripts: Sequence[str]) -> ValuePool:
    numbers = (float(value) for text in code for value in VALUE.findall(text) if NUMBER.fullmatch(value))
    seen = (
        value for text in (*scripts, *data) for value in VALUE.findall(text) if any(map(str.isdigit, value))
    )
    constants = [each for each in dict.fromkeys(numbers) if each < _MAX_CONSTANT]
    return ValuePool(columns(data), constants, list(dict.fromkeys(seen))[:_MAX_SEEN])


def variants(
    script: str,
    output: Sequence[str],
    inputs: Mapping[str, Entry],
    pool: ValuePool,
    rng: random.Random,
    *,
    odd: bool,
) -> list[Variant]:
    """Of each sort in turn. `inputs` are the text files on which the script's `output` depends."""
    sorts = [
        *([_one_odd_value(script, inputs, rng)] * 3 if odd else []),
        _printed_number(script, output, rng),
        _one_argument(script, pool, rng),
        _all_numbers(script, inputs, rng),
        _all_numbers(script, inputs, rng),
        _one_value(script, inputs, pool, rng),
        _one_line_less(script, inputs, rng),
        _first_lines(script, inputs),
        _one_file_more(script, inputs),
    ]
    return [each for turn in zip_longest(*sorts) for each in turn if each]


def _arguments(script: str) -> list[re.Match[str]]:
    """The values of a script, but for its parameters, streams and formats."""
    return [
        found
        for found in VALUE.finditer(script)
        if not script.endswith(("$", "&", "%", "%."), 0, found.start())
        and not script.startswith(">", found.end())
    ]


def _one_argument(script: str, pool: ValuePool, rng: random.Random) -> Iterator[Variant]:
    options = [(found, other) for found in _arguments(script) for other in pool.others(found[0])[:_DRAWS]]
    for found, other in rng.sample(options, min(_DRAWS, len(options))):
        yield Variant(script[: found.start()] + other + script[found.end() :])


def _printed_number(script: str, output: Sequence[str], rng: random.Random) -> Iterator[Variant]:
    """A number that was printed, as an argument. If that is a limit, it is then met exactly."""
    printed = [each for each in dict.fromkeys(VALUE.findall("\n".join(output))) if NUMBER.fullmatch(each)]
    options = [
        (found, other)
        for found in _arguments(script)
        if NUMBER.fullmatch(found[0])
        for other in printed
        if 0 < float(found[0]) / 2 < float(other) < 2 * float(found[0])
    ]
    for found, other in rng.sample(options, min(_DRAWS // 10, len(options))):
        yield Variant(script[: found.start()] + other + script[found.end() :])


def _one_odd_value(script: str, inputs: Mapping[str, Entry], rng: random.Random) -> Iterator[Variant]:
    """One value spoilt as real data spoils it, in the script or in a file."""
    texts = {"": script} | {path: entry.text for path, entry in inputs.items()}
    places = {path: list(VALUE.finditer(text)) if path else _literals(text) for path, text in texts.items()}
    for _ in range(_DRAWS * any(places.values())):
        path = rng.choice([path for path in places if places[path]])
        found = rng.choice(places[path])
        text = texts[path][: found.start()] + rng.choice(_spoilt(found[0])) + texts[path][found.end() :]
        files = {path: file(text, inputs[path].mode)} if path else {}
        yield Variant(script if path else text, files, odd=True)


def _spoilt(value: str) -> list[str]:
    if NUMBER.fullmatch(value):
        return ["", "0", f"-{value}", f" {value}"]
    marks = [place for place, each in enumerate(value) if not each.isalnum()]
    doubled = [value[: place + 1] + value[place:] for place in marks[-1:]]
    ended = [value + value[place] for place in marks[-1:]]
    return ["", value.swapcase(), f"{value} {value}", f"{value} ", *doubled, *ended]


def _literals(script: str) -> list[re.Match[str]]:
    """A script's numbers, and the values that begin a quoted text."""
    return [
        found
        for found in _arguments(script)
        if NUMBER.fullmatch(found[0]) or script.endswith(("'", '"'), 0, found.start())
    ]


def _all_numbers(script: str, inputs: Mapping[str, Entry], rng: random.Random) -> Iterator[Variant]:
    """Many amounts changed at once, since a mistake in rounding shows on few."""

    def near(value: str) -> str:
        places = len(value.partition(".")[2])
        moves = (
            NUMBER.fullmatch(value)
            and (places or len(value) < 4 or float(value) > 2_100)
            and rng.random() < 0.7
        )
        return f"{float(value) * rng.uniform(0.5, 1.5):.{places}f}" if moves else value

    for _ in range(_DRAWS // 4):
        files = {
            path: file("".join(_replaced(line, _cells(line), near) for line in lines_of(entry)), entry.mode)
            for path, entry in inputs.items()
        }
        yield Variant(script, files) if files else Variant(_replaced(script, _arguments(script), near))


def _one_value(
    script: str, inputs: Mapping[str, Entry], pool: ValuePool, rng: random.Random
) -> Iterator[Variant]:
    for _ in range(_DRAWS * bool(inputs)):
        path = rng.choice(sorted(inputs))
        lines = lines_of(inputs[path])
        place = rng.randrange(len(lines) > 1, len(lines))  # the first line may be a header
        values = list(VALUE.finditer(lines[place]))
        # A line's first value is often a key, which must stay unique.
        options = [
            (found, others)
            for found in values
            if (
                others := [
                    each
                    for each in pool.others(found[0])
                    if found != values[0] or each not in inputs[path].text
                ]
            )
        ]
        if options:
            found, others = rng.choice(options)
            new = lines[place][: found.start()] + rng.choice(others) + lines[place][found.end() :]
            changed = file("".join([*lines[:place], new, *lines[place + 1 :]]), inputs[path].mode)
            yield Variant(script, {path: changed}, f"with line {place + 1} of {path} as: {new.rstrip()}")


def _one_line_less(script: str, inputs: Mapping[str, Entry], rng: random.Random) -> Iterator[Variant]:
    places = [
        (path, n)
        for path, entry in inputs.items()
        for n, line in enumerate(lines_of(entry))
        if n and line.strip()
    ]
    for path, place in rng.sample(places, min(_MAX_LINES, len(places))):
        lines = lines_of(inputs[path])
        shorter = file("".join(lines[:place] + lines[place + 1 :]), inputs[path].mode)
        yield Variant(script, {path: shorter}, f"without line {place + 1} of {path}")


def _first_lines(script: str, inputs: Mapping[str, Entry]) -> Iterator[Variant]:
    for share in (2, 3, 5):
        for path, entry in inputs.items():
            if (count := len(lines := lines_of(entry)) // share) > 1:
                shorter = file("".join(lines[:count]), entry.mode)
                yield Variant(script, {path: shorter}, f"without the lines of {path} after line {count}")


def _one_file_more(script: str, inputs: Mapping[str, Entry]) -> Iterator[Variant]:
    """The next of some numbered files, as a copy of the last."""
    for shape in dict.fromkeys(map(with_nines, inputs)):
        *earlier, last = sorted(path for path in inputs if with_nines(path) == shape)
        digit = max((place for place, each in enumerate(last) if each.isdigit()), default=0)
        if earlier and last[digit] != "9":
            new = f"{last[:digit]}{int(last[digit]) + 1}{last[digit + 1 :]}"
            yield Variant(script, {new: inputs[last]}, f"with a copy of {last} as {new}")


def _cells(line: str) -> list[re.Match[str]]:
    """A line's values, but for a first one that is followed by others: that may be a key."""
    found = list(VALUE.finditer(line))
    return found[1:] or found


def _replaced(text: str, values: Sequence[re.Match[str]], new: Callable[[str], str]) -> str:
    for found in reversed(values):
        text = text[: found.start()] + new(found[0]) + text[found.end() :]
    return text
