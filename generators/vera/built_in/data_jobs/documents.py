"""What the agent reads: the ticket, the procedure, and the files that the job starts with."""

import random

from taskmill.generators.vera.built_in.data_jobs.dialects import ENVELOPES, describe
from taskmill.generators.vera.built_in.data_jobs.loading import CHOOSING
from taskmill.generators.vera.built_in.data_jobs.month_end import MonthEnd
from taskmill.generators.vera.wording import quoted
from taskmill.schemas.workspace import Workspace

PROCEDURE = "PROCEDURE.md"
_FORMS = """\
Do the parts in order: each works on the rows that the one before wrote. Each writes a comma-separated file
  with a header line and exactly the columns listed, in that order. Rows may come in any order. Write dates as
  YYYY-MM-DD, money and rates with two decimals (`1234.50`, `-0.05`), and other numbers as whole numbers, all
  without thousands separators. Calculate exactly, and round only where a rule says so."""
_OPENINGS = (
    "Could you take the $subject for $when? I am covering another desk this week.",
    "The $subject for $when is still open, and finance needs it today.",
    "It is month end again, and the $subject for $when is yours this time.",
    "The spreadsheet that did the $subject has been retired, so $when has to be done from the raw files.",
    "The auditors have picked $when, and want the $subject done again from scratch.",
)
_INBOXES = (
    "Whatever $sources sent is in `inbox/`, and nobody has weeded it.",
    "`inbox/` has the exports of $sources, each in its own format. Not all of them should be loaded.",
    "I saved every attachment from $sources to `inbox/`, resends and broken transfers included.",
)
_RULES = (
    "Follow `$procedure` to the letter. The tables that it needs are in `reference/`.",
    "The rules are in `$procedure`, and they have changed since last time. Our tables are in `reference/`.",
    "`$procedure` says what to load and how each step goes, with the tables in `reference/`.",
)
_CLOSINGS = (
    "When that is done, I need one figure.",
    "Then one question for my report.",
    "Last, tell me this.",
)


def write_request(work: MonthEnd, rng: random.Random) -> str:
    terms, (*others, last) = work.terms, work.dialects
    parts = [f"{n + 1}. {part.title}: `{work.paths[n]}`" for n, part in enumerate(work.parts)]
    paragraphs = [
        f"Ticket {rng.randrange(10**6, 10**7)}: $subject, $month",
        " ".join(map(rng.choice, (_OPENINGS, _INBOXES, _RULES))),
        "\n".join(parts),
        f"{rng.choice(_CLOSINGS)} {work.parts[-1].question}",
    ]
    return terms.prose(
        "\n\n".join(paragraphs),
        subject=rng.choice(terms.domain.subjects),
        when=f"{terms.month:%B %Y}",
        sources=f"{', '.join(others)} and {last}",
        procedure=PROCEDURE,
    )


def starting_files(work: MonthEnd) -> Workspace:
    tables = {path: work.terms.csv(rows, rows[0]._fields) for path, rows in work.terms.tables.items()}
    return Workspace({PROCEDURE: _procedure(work), **work.files(work.exports), **tables})


def _procedure(work: MonthEnd) -> str:
    terms, sources = work.terms, "\n".join(describe(*each) for each in work.dialects.items())
    opening = ["# Month-end procedure", _FORMS, "## Exports", ENVELOPES, "## Sources", sources]
    sections = [terms.prose(each) for each in (*opening, "## Which exports to load", CHOOSING)]
    for number, part in enumerate(work.parts):
        columns = quoted(terms.names(part.columns))
        texts = [f"## Part {number + 1}: {part.title}", f"Write `$output` with columns {columns}.", part.text]
        sections += [terms.prose(each, **work.places(number)) for each in texts]
    return "\n\n".join(sections) + "\n"
