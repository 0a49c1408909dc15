"""Made-up business collections: managers, customers and orders; depots, vehicles and deliveries."""

from taskmill.generators.shellops.project import ParentComparison
from taskmill.generators.shellops.synthetic.record_specs import (
    CITIES,
    SETTINGS_FORMATS,
    USERNAMES,
    CollectionSpec,
    category,
    date_column,
    faked,
    foreign_key,
    free_text,
    number,
    serial,
    setting,
    unique,
)

MANAGERS = CollectionSpec(
    noun="account manager",
    location="The account managers are in {files}.",
    paths=("reference/managers", "crm/managers"),
    layouts=("table",),
    columns=(
        unique("login", "login", USERNAMES),
        unique("surname", "surname", faked("last_name")),
        category("office", "based in {}", CITIES),
        date_column("hired_on", "hiring date", "hired {}"),
        number("quota", "quota", range(20_000, 200_000, 500), additive=True),
    ),
    motives=("Sales is redrawing its territories.", "It's review season."),
)

CUSTOMERS = CollectionSpec(
    noun="customer",
    location="The customers are on file in {files}.",
    paths=("customers/{}", "crm/accounts/{}"),
    layouts=("documents", "table", "table"),
    formats=SETTINGS_FORMATS,
    columns=(
        serial("customer_id", "C"),
        unique("company", "company name", faked("company")),
        category(
            "plan",
            "on the {} plan",
            "trial starter growth business enterprise",
            settable=True,
            new_name="tier",
        ),
        category("country", "based in {}", "Brazil Canada France Germany India Japan Kenya Mexico Spain"),
        setting("credit_limit", "credit limit", range(500, 4000, 50), additive=True, new_name="max_credit"),
        date_column("joined_on", "joining date", "that joined {}"),
    ),
    motives=("We're cleaning up the CRM.", "Marketing is planning a campaign."),
    parent=foreign_key("manager", "account manager", "looked after by {}", "looked after by {}"),
)

ORDERS = CollectionSpec(
    noun="order",
    location="The orders were exported to {files}.",
    paths=("exports/orders", "data/raw/orders", "incoming/sales"),
    layouts=("events",),
    columns=(
        serial("order_id", "SO-"),
        date_column("placed_at", "order time", "placed {}", timed=True),
        free_text(
            "note", "none", "leave at door, ring twice", "was nearly refunded, then kept", "gift, no invoice"
        ),
        category("status", "marked {}", "paid shipped delivered refunded cancelled pending", settable=True),
        category(
            "channel", "from the {} channel", "web mobile phone partner store kiosk", noun="sales channel"
        ),
        number("amount", "amount", range(15, 4200), "with an amount of {}", additive=True),
        number("units", "number of units", range(2, 60), "of {} units", additive=True),
    ),
    motives=(
        "Finance is closing the quarter.",
        "The auditors have been in touch.",
        "The dashboard's figures look off.",
    ),
    parent=foreign_key(
        "customer_id",
        "customer",
        "placed by customer {}",
        "placed by {}",
        ParentComparison("amount", ">", "credit_limit", "whose amount is over the customer's credit limit"),
    ),
)

DEPOTS = CollectionSpec(
    noun="depot",
    location="The depots are in {files}.",
    paths=("network/depots", "master/depots"),
    layouts=("table",),
    columns=(
        serial("depot_id", "D"),
        unique("manager", "manager", faked("name")),
        category("city", "located in {}", CITIES),
        number("bays", "number of bays", range(6, 60), "with {} bays", additive=True),
    ),
    motives=("We may merge some depots next year.",),
)

VEHICLES = CollectionSpec(
    noun="vehicle",
    location="The vehicles are on file in {files}.",
    paths=("vehicles/{}", "master/vehicles/{}"),
    layouts=("documents", "table"),
    formats=SETTINGS_FORMATS,
    columns=(
        serial("vehicle_id", "V"),
        category("fuel", "running on {}", "diesel petrol electricity hydrogen biogas", new_name="energy"),
        category(
            "state", "marked {}", "active spare repair leased retired", settable=True, new_name="status"
        ),
        date_column("inspected_on", "inspection date", "inspected {}"),
        setting(
            "limits.load_kg", "load limit in kg", range(600, 2400, 25), additive=True, new_name="payload_kg"
        ),
        setting("limits.range_km", "range in km", range(150, 900, 10), new_name="reach_km"),
    ),
    motives=("The insurer wants an update on the fleet.", "We're planning the winter rota."),
    parent=foreign_key("depot_id", "depot", "kept at depot {}", "kept at {}"),
)

DELIVERIES = CollectionSpec(
    noun="delivery",
    location="The deliveries are in {files}.",
    paths=("dispatch/deliveries", "data/trips"),
    layouts=("events",),
    columns=(
        serial("delivery_id", "DL"),
        date_column("left_at", "departure time", "that left {}", timed=True),
        free_text("instructions", "none", "gate 4, then left", "call if late, do not leave outside"),
        category("outcome", "marked {}", "delivered late refused damaged returned", settable=True),
        category(
            "cargo",
            "carrying {}",
            "groceries furniture medicine timber textiles parts books",
            noun="cargo type",
        ),
        number("weight_kg", "weight in kg", range(20, 2600), "weighing {} kg", additive=True),
        number("distance_km", "distance in km", range(6, 480), "covering {} km", additive=True),
    ),
    motives=("Dispatch has had complaints.", "I'm preparing the monthly operations report."),
    parent=foreign_key(
        "vehicle_id",
        "vehicle",
        "made by vehicle {}",
        "made by {}",
        ParentComparison(
            "weight_kg", ">", "limits.load_kg", "that weighed more than the vehicle's load limit"
        ),
    ),
)
