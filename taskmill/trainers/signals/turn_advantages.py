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
LEAST_SCALE = 0.5
SAME = 0.05  # histories this close are one state
DECAY = 0.84  # of a turn's weight in a history, from the first turn on
PRIOR = 0.1
GAMMA = 0.9
WEIGHTS = (1.0, 0.65, 1.0)  # episode, intent, tree
BOUND = 1.1

Attempt = tuple[float, Sequence[str]]  # an episode's reward, and the bash of each of its turns
Labels = dict[
    int, tuple[int, ...]
]  # at one turn: each episode that is still going, and its cluster in each scope
Channels = tuple[float, float, float]


class Credit(NamedTuple):
    """One turn's. The three channels are as they were before fusion scaled them."""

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
        total = sum(
            weight * value / scale for weight, value, scale in zip(WEIGHTS, turn, scales, strict=True)
        )
        return Credit(*turn, BOUND * math.tanh(total / BOUND))

    return [[list(map(fused, episode)) for episode in group] for group in batch]


def _channels(group: Sequence[Attempt]) -> list[list[Channels]]:
    for reward, commands in group:
        if reward is None or not math.isfinite(reward) or isinstance(commands, str):
            raise InputError("An episode must be a finite reward and a list of commands, one for each turn.")
    if not group:
        return []
    rewards = {place: float(reward) for place, (reward, _) in enumerate(group)}
    actions = [list(map(signature, commands)) for _, commands in group]
    labels = [_labels(actions, turn) for turn in range(max(map(len, actions)))]
    episode = _squashed(rewards)
    intent = [_squashed(_residuals(rewards, own)) for own in labels]
    tree = _tree(rewards, labels)
    return [
        [(episode[place], intent[turn][place], tree[turn][place]) for turn in range(len(own))]
        for place, own in enumerate(actions)
    ]


def _squashed(values: Mapping[int, float]) -> dict[int, float]:
    centre = median_low(values.values())
    spread = 1.4826 * median_low(abs(value - centre) for value in values.values())
    scale = max(spread, LEAST_SCALE) + 1e-6
    return {place: math.tanh((value - centre) / scale) for place, value in values.items()}


def _labels(actions: Sequence[Sequence[Signature]], turn: int) -> Labels:
    going = {place: own for place, own in enumerate(actions) if turn < len(own)}
    scopes = [*(slice(max(0, turn + 1 - window), turn + 1) for window in WINDOWS), slice(None)]
    clusters = [
        _clusters({place: tuple(chain.from_iterable(own[scope])) for place, own in going.items()})
        for scope in scopes
    ]
    return {place: tuple(cluster[place] for cluster in clusters) for place in going}


def _clusters(signatures: Mapping[int, Signature]) -> dict[int, int]:
    """Single linkage, down to half as many. Equal distances merge together, so order decides nothing."""
    cluster = {place: place for place in signatures}
    pairs = sorted((distance(signatures[a], signatures[b]), a, b) for a, b in combinations(signatures, 2))
    for _, tied in groupby(pairs, key=lambda pair: pair[0]):
        if len(set(cluster.values())) <= math.ceil(len(cluster) / 2):
            break
        cluster = _merged(cluster, ((a, b) for _, a, b in tied))
    return cluster


def _merged(cluster: dict[int, int], pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    for a, b in pairs:
        if cluster[a] != cluster[b]:
            cluster = {place: cluster[a] if own == cluster[b] else own for place, own in cluster.items()}
    return cluster


def _residuals(rewards: Mapping[int, float], labels: Labels) -> dict[int, float]:
    """How much better each episode did than the others that meant to do the same."""

    def residual(place: int, scope: int) -> float:
        peers = [other for other in labels if other != place and labels[other][scope] == labels[place][scope]]
        return rewards[place] - fmean(rewards[peer] for peer in peers) if peers else 0.0

    return {
        place: fmean(residual(place, scope) for scope in range(len(own))) for place, own in labels.items()
    }


def _tree(rewards: Mapping[int, float], labels: Sequence[Labels]) -> list[dict[int, float]]:
    gain, support = dict.fromkeys(rewards, 0.0), dict.fromkeys(rewards, 0.0)
    channel = []
    for now, state in reversed(list(zip(labels, _states(labels), strict=True))):
        for place in now:
            together = [other for other in now if state[other] == state[place]]
            branch = [other for other in together if now[other] == now[place]]
            trust = len(branch) / (len(branch) + PRIOR) if branch != together else 0.0
            lead = fmean(rewards[other] for other in branch) - fmean(rewards[other] for other in together)
            gain[place] = trust * lead + GAMMA * gain[place]
            support[place] = trust + GAMMA * support[place]
        channel.append({place: support[place] / (support[place] + PRIOR) * gain[place] for place in now})
    return channel[::-1]


def _states(labels: Sequence[Labels]) -> list[dict[int, int]]:
    """At each turn, which episodes have come by much the same way."""
    apart: defaultdict[tuple[int, int], float] = defaultdict(float)
    weights = 0.0
    states = []
    for turn, now in enumerate(labels):
        pairs = list(combinations(now, 2))
        close = (pair for pair in pairs if apart[pair] <= SAME * weights)
        states.append(_merged({place: place for place in now}, close))
        weights += DECAY**turn
        for a, b in pairs:
            apart[a, b] += DECAY**turn * fmean([x != y for x, y in zip(now[a], now[b], strict=True)])
    return states
