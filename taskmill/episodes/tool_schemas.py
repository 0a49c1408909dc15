"""What families use to offer tools and to state the turn budget."""

from taskmill.schemas.task import Call, Json


def tool(name: str, description: str, /, **arguments: str) -> Json:
    """An OpenAI tool schema. Arguments are flat, required strings, which every trainer can carry."""
    properties = {argument: {"type": "string", "description": text} for argument, text in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def call(tool: str, /, **arguments: str) -> Call:
    """One call, for a reference or a cheat."""
    return {"tool": tool, "arguments": arguments}


def bash(command: str) -> Call:
    """A call of the `bash` tool, for a reference or a cheat."""
    return call("bash", command=command)


def budget_sentence(turns: int) -> str:
    """How a prompt states the budget. An episode with another budget rewrites this sentence."""
    return f"You have {turns} {'turn' if turns == 1 else 'turns'}, counting the one that submits."
