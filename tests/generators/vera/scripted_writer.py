"""A run whose deliverable is prose, and a scripted model that writes its rubric."""

import json

from tests.chat_server import calling
from tests.generators.vera.recording import Run

WRITE = "echo 'Bestand: {} Birnen liegen derzeit trocken im hinteren Lager.' > bericht.md"
REPORT = Run(
    "Schreibe bericht.md: wie viele Birnen sind in obst.txt?",
    {"obst.txt": "birne\nfeige\nbirne\nBirne\n"},
    ["grep -ic birne obst.txt", WRITE.format(3)],
    "Fertig.",
)
CHECK = {
    "demand": "bericht.md nennt nur diese Zahl.",
    "script": "[ $(tr -dc 0-9 < bericht.md) = 3 ] && echo ok",
}
DRAFT = {"finished": True, "checks": [CHECK], "prose": ["Der Bericht ist ein ganzer Satz."]}
SOLUTIONS = {
    "right": [
        {"script": "echo 'Es sind 3.' > bericht.md"},
        {"script": "grep -ic birne obst.txt > bericht.md"},
    ],
    "near_misses": [{"script": WRITE.format(count), "note": "miscounts"} for count in (2, 4, "3 oder 2")],
}
LOOK = calling("read_file", path="bericht.md")


def verdict(passed):
    return json.dumps({"verdicts": {"prose_1": passed}})


def writer(draft=DRAFT, solutions=SOLUTIONS):
    """Gives these replies, as JSON unless they are text. As a judge, it passes a report that is there."""

    def reply(request):
        last = request["messages"][-1]
        if "tools" in request:
            return verdict("data" in last["content"]) if last["role"] == "tool" else LOOK
        chosen = solutions if "near_misses" in request["messages"][0]["content"] else draft
        return chosen if isinstance(chosen, str) else json.dumps(chosen)

    return reply
