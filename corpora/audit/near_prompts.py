"""Finds nearly identical prompts in different splits, without comparing all pairs.

A prompt is a set of phrases of three words. A phrase that tasks with several different references have, as in
a schema or a template's wording, is boilerplate. Two prompts are compared only if they share one of their
first few other phrases, in the order of a hash.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, count

import numpy as np
from rapidfuzz.distance import Indel

from taskmill.corpora.audit.task_facts import TaskFacts
from taskmill.corpora.row_pairs import Hashes, distinct
from taskmill.engines.bm25_search import terms

MIN_SHARED = 0.6  # of the two prompts' phrases, boilerplate aside
MIN_PHRASES = 8  # with fewer of its own, a prompt is a template filled in
MIN_SIMILARITY = 0.85  # of the two whole prompts, word by word
MIN_PARAGRAPH_SIMILARITY = 0.7
SHORT_PARAGRAPH = 8  # words; a shorter one needs no counterpart
SAMPLED_PHRASES = 8
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def near_prompts(tasks: Sequence[TaskFacts]) -> Iterator[tuple[TaskFacts, TaskFacts]]:
    """Pairs of tasks of different splits whose prompts say nearly the same."""
    own = _own_phrases(tasks)
    with_phrase: defaultdict[int, dict[tuple[str, str], int]] = defaultdict(dict)
    for at, (task, phrases) in enumerate(zip(tasks, own, strict=True)):
        for phrase in phrases[:SAMPLED_PHRASES].tolist() if len(phrases) >= MIN_PHRASES else ():
            with_phrase[phrase].setdefault((task.split, task.reference), at)
    pairs = {pair for group in with_phrase.values() for pair in combinations(group.values(), 2)}
    for a, b in sorted(pair for pair in pairs if tasks[pair[0]].split != tasks[pair[1]].split):
        shared = len(np.intersect1d(own[a], own[b], assume_unique=True))
        if shared >= MIN_SHARED * (len(own[a]) + len(own[b]) - shared) and _read_alike(tasks[a], tasks[b]):
            yield tasks[a], tasks[b]


def _own_phrases(tasks: Sequence[TaskFacts]) -> list[Hashes]:
    """Each prompt's phrases that are no boilerplate, as sorted hashes."""
    most = min(20, max(2, len(tasks) // 100))  # references that may share a phrase
    numbers = defaultdict[str, int](count(1).__next__)
    uses = Counter(text for text, _ in {(text, task.reference) for task in tasks for text in task.paragraphs})

    @lru_cache(maxsize=4096)
    def phrases_in(paragraph: str) -> Hashes:
        words = np.array([numbers[word] for word in terms(paragraph)], np.uint64)
        return words[:-2] * _MIXERS[0] ^ words[1:-1] * _MIXERS[1] ^ words[2:] * _MIXERS[2]

    phrases = [distinct(phrases_in(text) for text in task.paragraphs if uses[text] <= most) for task in tasks]
    by_reference = defaultdict(list)
    for task, own in zip(tasks, phrases, strict=True):
        by_reference[task.reference].append(own)
    every = np.sort(np.concatenate([distinct([]), *map(distinct, by_reference.values())]))
    common = distinct([every[most:][every[most:] == every[: max(0, len(every) - most)]]])
    if not len(common):
        return phrases
    return [own[common[np.searchsorted(common, own).clip(max=len(common) - 1)] != own] for own in phrases]


def _read_alike(one: TaskFacts, other: TaskFacts) -> bool:
    """Whether they are alike as wholes and in each paragraph, so that a long schema outweighs nothing."""
    sides = [list(map(terms, task.paragraphs)) for task in (one, other)]
    wholes = [[word for words in side for word in words] for side in sides]
    if Indel.normalized_similarity(*wholes) < MIN_SIMILARITY:
        return False
    return all(
        max(Indel.normalized_similarity(words, rival) for rival in rivals) >= MIN_PARAGRAPH_SIMILARITY
        for side, rivals in (sides, sides[::-1])
        for words in side
        if len(words) >= SHORT_PARAGRAPH
    )
