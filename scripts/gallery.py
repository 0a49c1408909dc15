"""Prints the gallery: a few tasks of each family, as they stand in a corpus.

python scripts/gallery.py out/worlds > docs/gallery.md
"""

import sys

import taskmill

SHOWN = 2  # of each family, from different kinds
MAX_CHARS = 2_400


def block(text: str) -> str:
    return f"````text\n{text.rstrip()}\n````"


def entry(task: taskmill.Task) -> str:
    ending = [call for call in task.reference[-2:] if call["tool"] != "open_document"]
    calls = [text for call in ending for text in call["arguments"].values() if text]
    heading = f"### `{task.kind}`, {task.difficulty}, from {task.environment}"
    return "\n\n".join(
        [heading, block(task.prompt[-1]["content"]), "The reference ends:", *map(block, calls)]
    )


def gallery(corpus: taskmill.Corpus) -> str:
    parts = [
        "# Gallery",
        "Tasks from `make corpus`, without their system prompts. `scripts/gallery.py` writes this page.",
    ]
    for family in corpus.manifest.families:
        tasks = [task for task in corpus.tasks(family) if len(entry(task)) <= MAX_CHARS]
        tasks.sort(key=lambda task: (task.difficulty in ("medium", "hard"), task.id), reverse=True)
        kinds = list(dict.fromkeys(task.kind for task in tasks))[:SHOWN]
        parts += [f"## {family}", *(entry(next(t for t in tasks if t.kind == kind)) for kind in kinds)]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(gallery(taskmill.load(sys.argv[1])))
