"""The ways to put each fact that a note can state. All the wordings of one fact say the same."""

import random

from taskmill.generators.common.english import capitalised

WORDINGS = {
    "limit": (
        "One step keeps a fixed number of rows from one end of a ranking by {0}.",
        "The rows were ranked by {0}, and only a fixed number of them kept.",
        "Only a fixed number of rows are left, from the top or the bottom by {0}.",
        "{0} puts the rows in order, and a fixed number are taken from one end.",
    ),
    "average": (
        "The cut-off on {0} is not a constant: it is computed from the data.",
        "{0} is compared with a figure computed from the data, not with a constant.",
        "No constant serves as the cut-off on {0}, but a figure computed from the data.",
    ),
    "ranks": (
        "One step keeps the first ranks by {0} for each value of {1}.",
        "For each value of {1}, the rows were ranked by {0} and the first ranks kept.",
        "Only the first ranks by {0} are left, counted anew for each value of {1}.",
    ),
    "sets": (
        "The result combines two selections as sets.",
        "Two selections were made, and then combined as sets.",
    ),
    "unshown": (
        "The choice of rows also depends on {0}.",
        "Rows were also chosen by {0}, which the result does not show.",
        "To see which rows were chosen, look at {0} too.",
        "Though not shown, {0} helped to choose the rows.",
    ),
    "years": (
        "Any limit on {0} follows whole calendar years.",
        "For {0}, only whole calendar years were taken.",
        "{0} is cut at the turn of a year, so calendar years stay whole.",
    ),
    "inputs": (
        "{0} is computed from {1}.",
        "From {1} comes {0}.",
        "To get {0}, start from {1}.",
    ),
    "key": (
        "{0} refers to {1}.",
        "The values in {0} are those of {1}.",
        "To join the tables, match {0} with {1}.",
    ),
}


def sentence(rng: random.Random, fact: str, *phrases: str) -> str:
    """One of the fact's wordings, with these phrases in it."""
    return capitalised(rng.choice(WORDINGS[fact]).format(*phrases))
