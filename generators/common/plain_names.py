"""Says in plain words what a column or a table is called: `net_amt` is "net amount"."""

import re
from functools import cache
from typing import Protocol

from taskmill.generators.common.column_names import CODES, IDS, NUMBERS, singular, word_set, words

_PAIRS = """
    acct:account addr:address amt:amount avg:average bal:balance cat:category cnt:count cred:credits
    cust:customer dept:department desc:description disc:discount dob:birth_date dt:date dur:duration
    emp:employee indep:independence inv:invoice loc:location mgr:manager no:number nr:number num:number
    org:organisation pct:percent pmt:payment prod:product qty:quantity rev:revenue tot:total ts:time
    txn:transaction val:value wt:weight yr:year %:percent #:number /:per
    ccy:currency cd:code chnl:channel ctgy:category dsc:discount lang:language lim:limit ln:line lvl:level
    ord:order prc:price prio:priority rgn:region sgmt:segment typ:type whs:warehouse
"""
_SPELT_OUT = {short: long.replace("_", " ") for short, long in (pair.split(":") for pair in _PAIRS.split())}
_ACRONYMS = word_set("ava ay crm csat eur fte gbp gdp gl gnp id ltv mpg mrr mw mwh sku sso usd vat")
_TABLE_MARKS = word_set("data dim fact fct info list raw ref stg table tbl v vw")
_IRREGULAR = {"people": "person", "children": "child", "series": "series", "movies": "movie"}


def plain_name(column: str) -> str:
    """A column's name as a person says it: `UnitPrice` is "unit price", and `tot_qty` "total quantity"."""
    parts = [_SPELT_OUT.get(word, word) for word in words(column) if word != "$"]
    return " ".join(word.upper() if word in _ACRONYMS else word for word in parts) or column


@cache
def spelt_out(column: str) -> str:
    """A name's plain form if it has an abbreviation, and otherwise the name itself."""
    return (
        plain_name(column) if any(word.isalpha() and word in _SPELT_OUT for word in words(column)) else column
    )


class Named(Protocol):
    """A column, with the plain name that its source or the recipe gives it, if any."""

    @property
    def name(self) -> str: ...
    @property
    def plain_name(self) -> str: ...


def called(column: Named) -> str:
    """The name by which to judge what a column means."""
    return column.plain_name or spelt_out(column.name)


def row_noun(table: str) -> str:
    """What one row of a table is: `crm.order_items` holds "order item"s, and `cars_data` "car"s."""
    parts = plain_name(table.rpartition(".")[2] or table).split() or ["record"]
    *first, last = [word for word in parts if word not in _TABLE_MARKS] or parts
    return " ".join([*first, _IRREGULAR.get(last) or singular(last) or last])


def parent_noun(column: str, parent: str) -> str:
    """What a foreign key points at: `start_station_id` at a "start station", and `ShipVia` at a "shipper"."""
    noun, parts = row_noun(parent), words(column)
    role = plain_name(" ".join(word for word in parts if word not in IDS | CODES | NUMBERS | {"name"}) or " ")
    names_a_role = role.endswith(noun) or (parts[-1:] and parts[-1] in IDS and len(role) > 2)
    return role if names_a_role else noun


def identifier(phrase: str) -> str:
    """A phrase as a name in code: "High-Value Order" is `high_value_order`."""
    name = "_".join(re.findall(r"[^\W_]+", phrase.lower().replace("'s", "")))
    return name if name.isidentifier() else "_".join(["n", *re.findall("[a-z0-9]+", name)])
