"""Three-table schemas for the databases that are invented around a search question's entity.

They stand for the paper's Plan and Improve steps: each suits one type of entity, and none has a column of
ready-made totals, which would answer a question with no join and no aggregate.
"""

import random
from dataclasses import dataclass

from taskmill.generators.common.english import plural
from taskmill.generators.hybrid.fake_names import EntityType


@dataclass(frozen=True)
class SchemaTemplate:
    """Subjects, the parties that deal with them, and the events in which they do: coins, dealers and sales.

    The plurals of those three nouns name the tables.
    """

    type: str  # the subjects' `EntityType`
    subject: str
    key: str  # the subjects' column that holds the bridge
    extra: str  # their other column, a number that no question asks about
    party: str
    group: str  # the parties' category column
    event: str
    channel: str  # the events' category column
    measure: str  # the events' number, which questions aggregate

    @property
    def key_path(self) -> tuple[str, str]:
        return plural(self.subject), self.key

    @property
    def groups(self) -> list[str]:
        return _CATEGORIES.get(f"{self.party} {self.group}", _REGIONS).split()

    @property
    def channels(self) -> list[str]:
        return _CATEGORIES[f"{self.event} {self.channel}"].split()


# type       subject      key          extra          party       group     event      channel    measure
_TABLE = """\
person       exhibitor    full_name    catalogue_page gallery     ownership exhibition season     attendance
person       signatory    full_name    catalogue_page dealer      region    sale       item       price
place        destination  place_name   delivery_zone  carrier     fleet     shipment   priority   weight
place        location     place_name   map_sheet      agency      region    tour       theme      revenue
work         work         title        shelf          library     sector    loan       membership duration
work         work         title        catalogue_page distributor region    licence    term       fee
organisation organisation legal_name   registry_page  funder      sector    grant      purpose    amount
organisation client       legal_name   payment_days   supplier    region    invoice    status     amount
thing        topic        heading      shelf          archive     region    request    channel    cost
year         coin         mint_year    catalogue_page dealer      region    sale       grade      price
year         almanac      edition_year shelf          library     sector    loan       membership duration
quantity     pack         unit_count   aisle          retailer    region    purchase   payment    amount"""
TEMPLATES = [SchemaTemplate(*row.split()) for row in _TABLE.splitlines()]

# The values of each category column. Every `region` has the same ones.
_REGIONS = "northern southern eastern western"
_CATEGORIES = {
    "gallery ownership": "municipal private national",
    "carrier fleet": "road rail air",
    "library sector": "public academic school",
    "funder sector": "public corporate charitable",
    "exhibition season": "spring summer winter",
    "sale item": "letter photograph postcard",
    "sale grade": "worn fine uncirculated",
    "shipment priority": "standard express economy",
    "tour theme": "history nature food",
    "loan membership": "adult student senior",
    "licence term": "monthly annual perpetual",
    "grant purpose": "buildings training outreach",
    "invoice status": "paid overdue disputed",
    "request channel": "post email desk",
    "purchase payment": "cash card credit",
}


def choose_schema(type: EntityType, rng: random.Random) -> SchemaTemplate:
    """A schema whose subjects are of this type."""
    return rng.choice([template for template in TEMPLATES if template.type == type])
