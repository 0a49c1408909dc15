"""A3's advantage for each turn: an episode, an intent and a tree channel, and their fusion."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, combinations, groupby
from statistics import fmean, median_low
from typing import NamedTuple

from taskmill.schemas.errors import InputError
from taskmill.trainers.signals.command_similarity import Signature, distance, signature

WINDOWS = (1, 2, 3)  # the scopes are this many of the latest actions, and the whole episode
MIN_SCALE = 0.5
SAME_STATE = 0.05  # histories this close are one state
DECAY = 0.84  # of a turn's weight in a history, from the first turn on
PRIOR = 0.1
GAMMA = 0.9
WEIGHTS = (1.0, 0.65, 1.0)  # episode, intent, tree
BOUND = 1.1

Attempt = tuple[float, Sequence[str]]  # an episode's reward, and the bash of each of its turns
# At one turn: each episode that is still going, and its cluster in each scope.
Labels = dict[int, tuple[int, ...]]
Channels = tuple[float, float, float]  # episode, intent and tree


class Credit(NamedTuple):
    """One turn's advantage, and the three channels as they were before fusion scaled them."""

    episode: float
    intent: float
    tree: float
    advantage: float


def advantages(groups: Iterable[Sequence[Attempt]]) -> list[list[list[Credit]]]:
    """Takes a batch of groups, each the (reward, commands) of one task's episodes.

    Gives credits by group, episode and turn. Leave out episodes whose status is `error`.
    """
    batch = [_channels(group) for group in groups]
    turns = [turn for group in batch for episode in group for turn in episode]
    scales = [fmean(map(abs, channel)) + 1e-9 for channel in zip(*turns, strict=True)]

    def fused(turn: Channels) -> Credit:
        terms = zip(WEIGHTS, turn, scales, strict=True)
        total = sum(weight * value / scale for weight, value, scale in terms)
        return Credit(*turn, BOUND * math.tanh(total / BOUND))

    return [[list(map(fused, episode)) for episode in group] for group in batch]


def _channels(group: Sequence[Attempt]) -> list[list[Channels]]:
    """The three channels of each turn of each episode in one group."""
    for reward, commands in group:
        if reward is None or not math.isfinite(reward) or isinstance(commands, str):
            raise InputError("An episode must be a finite reward and a list of commands, one for each turn.")
    if not group:
        return []
    rewards = {index: float(reward) for index, (reward, _) in enumerate(group)}
    actions = [list(map(signature, commands)) for _, commands in group]
    labels = [_labels(actions, turn) for turn in range(max(map(len, actions)))]
    episode = _robust_scaled(rewards)
    intent = [_robust_scaled(_residuals(rewards, each)) for each in labels]
    tree = _tree_channel(rewards, labels)
    return [
        [(episode[index], intent[turn][index], tree[turn][index]) for turn in range(len(each))]
        for index, each in enumerate(actions)
    ]


def _robust_scaled(values: Mapping[int, float]) -> dict[int, float]:
    """Each value's distance from the median, over the scaled MAD, squashed into (-1, 1)."""
    centre = median_low(values.values())
    spread = 1.4826 * median_low(abs(value - centre) for value in values.values())
    scale = max(spread, MIN_SCALE) + 1e-6
    return {index: math.tanh((value - centre) / scale) for index, value in values.items()}


def _labels(actions: Sequence[Sequence[Signature]], turn: int) -> Labels:
    going = {index: each for index, each in enumerate(actions) if turn < len(each)}
    scopes = [*(slice(max(0, turn + 1 - window), turn + 1) for window in WINDOWS), slice(None)]
    clusters = [
        _clusters({index: tuple(chain.from_iterable(each[scope])) for index, each in going.items()})
        for scope in scopes
    ]
    return {index: tuple(cluster[index] for cluster in clusters) for index in going}


def _clusters(signatures: Mapping[int, Signature]) -> dict[int, int]:
    """Each episode's cluster, by single linkage down to half as many.

    Equal distances merge together, so order decides nothing.
    """
    cluster = {index: index for index in signatures}
    pairs = sorted((distance(signatures[a], signatures[b]), a, b) for a, b in combinations(signatures, 2))
    for _, tied in groupby(pairs, key=lambda pair: pair[0]):
        if len(set(cluster.values())) <= math.ceil(len(cluster) / 2):
            break
        cluster = _merged(cluster, ((a, b) for _, a, b in tied))
    return cluster


def _merged(cluster: dict[int, int], pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    for a, b in pairs:
        if cluster[a] != cluster[b]:
            cluster = {index: cluster[a] if each == cluster[b] else each for index, each in cluster.items()}
    return cluster


def _residuals(rewards: Mapping[int, float], labels: Labels) -> dict[int, float]:
    """How much better each episode did than the others that meant to do the same."""

    def residual(index: int, scope: int) -> float:
        peers = [other for other in labels if other != index and labels[other][scope] == labels[index][scope]]
        return rewards[index] - fmean(rewards[peer] for peer in peers) if peers else 0.0

    return {index: fmean(residual(index, scope) for scope in range(len(WINDOWS) + 1)) for index in labels}


def _tree_channel(rewards: Mapping[int, float], labels: Sequence[Labels]) -> list[dict[int, float]]:
    """For each turn, by episode: the discounted lead of its branch over the episodes in the same state."""
    gain, support = dict.fromkeys(rewards, 0.0), dict.fromkeys(rewards, 0.0)
    channel = []
    for now, state in reversed(list(zip(labels, _states(labels), strict=True))):
        for index in now:
            together = [other for other in now if state[other] == state[index]]
            branch = [other for other in together if now[other] == now[index]]
            trust = len(branch) / (len(branch) + PRIOR) if branch != together else 0.0
            lead = fmean(rewards[other] for other in branch) - fmean(rewards[other] for other in together)
            gain[index] = trust * lead + GAMMA * gain[index]
            support[index] = trust + GAMMA * support[index]
        channel.append({index: support[index] / (support[index] + PRIOR) * gain[index] for index in now})
    return channel[::-1]


def _states(labels: Sequence[Labels]) -> list[dict[int, int]]:
    """At each turn, a state for each episode, shared by those whose histories are much the same."""
    apart: defaultdict[tuple[int, int], float] = defaultdict(float)
    weights = 0.0
    states = []
    for turn, now in enumerate(labels):
        pairs = list(combinations(now, 2))
        close = (pair for pair in pairs if apart[pair] <= SAME_STATE * weights)
        states.append(_merged({index: index for index in now}, close))
        weights += DECAY**turn
        for a, b in pairs:
            apart[a, b] += DECAY**turn * fmean([x != y for x, y in zip(now[a], now[b], strict=True)])
    return states
