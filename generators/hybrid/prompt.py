"""Writes a hybrid task's prompt, which states every rule that decides the grade or voids the episode."""

from taskmill.episodes.episode import MAX_CALLS_PER_TURN
from taskmill.episodes.tool_schemas import budget_sentence
from taskmill.schemas.task import Json

TEXT_ANSWER = "The answer alone, as a short text."
SELECT_ANSWER = "One SELECT, DuckDB dialect."

_BRIEF = """\
Answer the question with a DuckDB database (`run_sql`) and a collection of documents (`search`, \
`open_document`). You need both. Trust them over your memory, and look up the database's tables and columns \
before you rely on them."""

_FORMS = {
    TEXT_ANSWER: """\
Submit one answer and nothing else: a sentence, or a list of candidates, is wrong. Case and punctuation do \
not count.""",
    SELECT_ANSWER: """\
Submit one SELECT, with the value of X written into it. It is also run on a hidden version of the database \
in which rows and numbers differ, so it must compute its result, not repeat values that it found. Round \
nothing unless asked. The names and order of columns do not count, nor does the order of rows unless one is \
asked for.""",
}

_RULES = f"""\
Call a tool in every turn, and at most {MAX_CALLS_PER_TURN} at once. A turn with no call, a malformed call, \
an unknown tool, or a query or search that exactly repeats an earlier one voids the task."""


def write_prompt(question: str, form: str, max_turns: int) -> list[Json]:
    """The system and user messages. `form` is `TEXT_ANSWER` or `SELECT_ANSWER`."""
    system = "\n\n".join([_BRIEF, _FORMS[form], f"{_RULES} {budget_sentence(max_turns)}"])
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]
