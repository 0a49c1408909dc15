"""How a note speaks of a stored column: in plain words, as long as they fit no other column."""

import re
from collections import Counter
from functools import lru_cache

from taskmill.generators.common.column_names import word_set, words
from taskmill.generators.common.literals import Spelling
from taskmill.generators.common.plain_names import plain_name, row_noun
from taskmill.generators.envlunch.encoded_database import EncodedDatabase
from taskmill.generators.envlunch.numpy_frame import Field

_MOST_WORDS = 6  # a longer name, such as a survey's question, reads better quoted
_FLAG_WORDS = word_set("is has yn")
_WAREHOUSE_PREFIXES = word_set("dim fct stg tbl v vw")


@lru_cache(maxsize=1)
def column_phrases(db: EncodedDatabase, spelling: Spelling) -> dict[Field, str]:
    """`customers.acct_type` is "the customer's account type". Where that is unclear, it is the exact name."""
    plain = {
        field: _phrase(db, field, spelling) for fields in db.fields.values() for field in fields.values()
    }
    uses = Counter(plain.values())

    def said(field: Field, phrase: str | None) -> str:
        name = (
            spelling.qualified(str(field.table), field.name)
            if len(db.fields) > 1
            else spelling.column(field.name)
        )
        if not phrase or uses[phrase] > 1:
            return f"`{name}`"
        # A name from a comment or a recipe need not look like the column's own.
        return f"{phrase} (`{name}`)" if field.plain_name else phrase

    return {field: said(field, phrase) for field, phrase in plain.items()}


def reads_plainly(name: str) -> bool:
    """Whether plain words lose nothing of a name. They would of `Year?` or `C-3P0`."""
    is_words = all(part.isalpha() for part in re.split("[_ ]", name))
    return is_words and len(name) > 2 and len(words(name)) <= _MOST_WORDS


def table_phrase(db: EncodedDatabase, table: str, spelling: Spelling) -> str:
    """`order_items` is "the order items table". Nobody says "the fct order table", so that keeps its name."""
    plain = plain_name(table)
    alone = sum(plain_name(other) == plain for other in db.fields) == 1
    is_plain = alone and _WAREHOUSE_PREFIXES.isdisjoint(words(table)[:1])
    return f"the {plain} table" if is_plain else f"the table `{spelling.table(table)}`"


def _phrase(db: EncodedDatabase, field: Field, spelling: Spelling) -> str | None:
    table, name = str(field.table), field.plain_name or plain_name(field.name)
    if not (field.plain_name or reads_plainly(field.name)):
        return None
    if not _FLAG_WORDS.isdisjoint(words(field.name)):
        name = f'"{name}" flag'
    noun = row_noun(table)
    if len(db.fields) == 1:
        return f"the {name}" if name.endswith(" flag") else f"the {name} column"
    if name.startswith(f"{noun} "):
        return f"the {name}"
    # Only a table with a key of its own holds things that its name stands for.
    is_entity = len(db.primary_keys[table]) == 1 and name != noun
    return f"the {noun}'s {name}" if is_entity else f"the {name} in {table_phrase(db, table, spelling)}"
