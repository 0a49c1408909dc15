"""Plan and Improve: the schema of a database that is made around a search seed's entity."""

import random
from dataclasses import dataclass, replace

from taskmill.generators.hybrid.fake_names import Sort

_SUMMARIES = ("total_", "average_", "number_of_")


@dataclass(frozen=True)
class Plan:
    """Subjects, the parties that deal with them, and the events in which they do."""

    subject: str  # each of these three is a noun, whose plural names the table
    party: str
    event: str
    key: str  # the subjects' column that holds the bridge
    figures: tuple[str, ...]  # the subjects' other columns
    group: tuple[str, ...]  # a column of the parties, then its values
    channel: tuple[str, ...]  # a column of the events, then its values
    measure: str


def _plan(nouns: str, figures: str, group: str, channel: str) -> Plan:
    subject, key, party, event, measure = nouns.split()
    lists = (tuple(text.split()) for text in (figures, group, channel))
    return Plan(subject, party, event, key, next(lists), next(lists), next(lists), measure)


_REGION = "region northern southern eastern western"
_PLANS: dict[Sort, tuple[Plan, ...]] = {
    "person": (
        _plan(
            "exhibitor full_name gallery exhibition attendance",
            "catalogue_page total_attendance number_of_exhibitions",
            "ownership municipal private national",
            "season spring summer winter",
        ),
        _plan(
            "signatory full_name dealer sale price",
            "catalogue_page average_price number_of_sales",
            _REGION,
            "item letter photograph postcard",
        ),
    ),
    "place": (
        _plan(
            "destination place_name carrier shipment weight",
            "delivery_zone total_weight number_of_shipments",
            "fleet road rail air",
            "priority standard express economy",
        ),
        _plan(
            "location place_name agency tour revenue",
            "map_sheet average_revenue number_of_tours",
            _REGION,
            "theme history nature food",
        ),
    ),
    "work": (
        _plan(
            "work title library loan duration",
            "shelf total_duration number_of_loans",
            "sector public academic school",
            "membership adult student senior",
        ),
        _plan(
            "work title distributor licence fee",
            "catalogue_page total_fee average_fee",
            _REGION,
            "term monthly annual perpetual",
        ),
    ),
    "organisation": (
        _plan(
            "organisation legal_name funder grant amount",
            "registry_page total_amount number_of_grants",
            "sector public corporate charitable",
            "purpose buildings training outreach",
        ),
        _plan(
            "client legal_name supplier invoice amount",
            "payment_days average_amount number_of_invoices",
            _REGION,
            "status paid overdue disputed",
        ),
    ),
    "thing": (
        _plan(
            "topic heading archive request cost",
            "shelf total_cost number_of_requests",
            _REGION,
            "channel post email desk",
        ),
    ),
    "year": (
        _plan(
            "coin mint_year dealer sale price",
            "catalogue_page average_price number_of_sales",
            _REGION,
            "grade worn fine uncirculated",
        ),
        _plan(
            "almanac edition_year library loan duration",
            "shelf total_duration number_of_loans",
            "sector public academic school",
            "membership adult student senior",
        ),
    ),
    "quantity": (
        _plan(
            "pack unit_count retailer purchase amount",
            "aisle total_amount number_of_purchases",
            _REGION,
            "payment cash card credit",
        ),
    ),
}


def plan(sort: Sort, rng: random.Random) -> Plan:
    """A schema such as someone who keeps records of this sort of thing would draw."""
    return rng.choice(_PLANS[sort])


def improve(drawn: Plan) -> Plan:
    """Without its ready-made totals, which would answer a question with no join and no aggregate."""
    return replace(drawn, figures=tuple(name for name in drawn.figures if not name.startswith(_SUMMARIES)))


def plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
