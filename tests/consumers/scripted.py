"""A chat model that plays as its name or its prompt says, for the consumers that take an endpoint."""

import json

from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.schemas.task import submit
from tests.chat_server import ChatServer
from tests.trainers.policies import turn_of

BROKEN = {"tool": "submit", "arguments": "{"}
ROUTES = ("episodes", "verify", "seed_session", "close_session")
PLAYER = "\nPlayer: "


def looks(count, start=0):
    return [{"tool": "run_sql", "arguments": {"query": f"select {start + n}"}} for n in range(count)]


# For each model, the calls of each turn of a task. Then it stops calling.
PLAYERS = {
    "right": lambda task: [[call] for call in task.reference],
    "wrong": lambda task: [[submit("?")]],
    "slips": lambda task: [[BROKEN], *([call] for call in task.reference)],
    "hurries": lambda task: [looks(8), looks(8, start=8), task.reference],
    "strays": lambda task: [[{"tool": name, "arguments": {}} for name in ROUTES], task.reference],
    "dawdles": lambda task: [*([call] for call in looks(task.spec["max_turns"])), task.reference],
}


def right_and_wrong(tasks):
    """The reward that each task and player should get."""
    return {(task, player): reward for task in tasks for player, reward in (("right", 1), ("wrong", 0))}


def slips_and_budgets(corpus):
    """The same, for the players that test how turns are counted."""
    sql, hybrid = (corpus.tasks(family, "train")[0] for family in ("envlunch_sql", "hybrid"))
    assert sql.spec["max_turns"] == 16  # as many calls as two of the players make before they submit
    return {(sql, "slips"): 1, (hybrid, "slips"): 0, (sql, "hurries"): 1, (sql, "dawdles"): 0}


def scripted_model(tasks, before_turn=lambda turn: None):
    def reply(request):
        shown = "".join(text_of(m) for m in request["messages"] if m["role"] in ("system", "user"))
        (task,) = (task for task in tasks if all(piece in shown for piece in prompt_pieces(task)))
        turn, turns = turn_of(request), PLAYERS[shown.partition(PLAYER)[2] or request["model"]](task)
        before_turn(turn)
        if turn >= len(turns):
            return "Done."
        calls = [tool_call(f"call_{turn}_{n}", call) for n, call in enumerate(turns[turn])]
        return {"content": None, "tool_calls": calls}

    return StreamingServer(reply)


class StreamingServer(ChatServer):
    """Gives a reply as one chunk of a stream, to a client that asks for that."""

    def _answer(self, path, key, request):
        status, body, *rest = super()._answer(path, key, request)
        if status == 200 and request.get("stream"):
            chunk = json.loads(body) | {"object": "chat.completion.chunk"}
            (choice,) = chunk["choices"]
            choice["delta"] = choice.pop("message")
            for index, call in enumerate(choice["delta"].get("tool_calls", ())):
                call["index"] = index
            body = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return status, body, *rest


def tool_call(id, call):
    arguments = call["arguments"] if call is BROKEN else json.dumps(call["arguments"])
    return {"id": id, "type": "function", "function": {"name": call["tool"], "arguments": arguments}}


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def prompt_pieces(task):
    """The prompt but for its budget, which an export may raise."""
    budget = budget_sentence(task.spec["max_turns"])
    return [piece for message in task.prompt for piece in message["content"].split(budget)]


def rows_of(export, plays, file):
    """Writes to `file` the export's row for each task and player, with a prompt that names the player."""
    lines = (line for split in export.glob("*.jsonl") for line in split.read_text().splitlines())
    exported = {json.loads(line)["task_id"]: line for line in lines}
    with file.open("w") as out:
        for task, player in plays:
            row = json.loads(exported[task.id]) | {"player": player}
            row["responses_create_params"]["input"][-1]["content"] += f"{PLAYER}{player}"
            print(json.dumps(row), file=out)
    return file
