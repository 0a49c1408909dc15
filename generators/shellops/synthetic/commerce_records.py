"""Customers and their orders; vehicles and their deliveries."""

from taskmill.generators.shellops.project import Comparison
from taskmill.generators.shellops.synthetic.record_specs import (
    CITIES,
    HANDLES,
    SETTINGS,
    TABLES,
    Topic,
    category,
    faked,
    moment,
    number,
    refers,
    remark,
    serial,
    unique,
)

MANAGERS = Topic(
    "account manager",
    "account managers",
    "The account managers are in {files}.",
    ("reference/managers", "crm/managers"),
    ("table",),
    TABLES,
    (
        unique("login", "login", HANDLES),
        unique("surname", "surname", faked("last_name")),
        category("office", "office", "based in {}", CITIES),
        moment("hired_on", "hiring date", "hired {}"),
        number("quota", "quota", "with a quota of {}", range(20_000, 200_000, 500), additive=True),
    ),
    ("Sales is redrawing its territories.", "It's review season."),
)

CUSTOMERS = Topic(
    "customer",
    "customers",
    "The customers are on file in {files}.",
    ("customers/{}", "crm/accounts/{}"),
    ("documents", "table", "table"),
    SETTINGS,
    (
        serial("customer_id", "customer id", "C"),
        unique("company", "company name", faked("company")),
        category(
            "plan",
            "plan",
            "on the {} plan",
            "trial starter growth business enterprise",
            settable=True,
            renamed="tier",
        ),
        category(
            "country", "country", "based in {}", "Brazil Canada France Germany India Japan Kenya Mexico Spain"
        ),
        number(
            "credit_limit",
            "credit limit",
            "with a credit limit of {}",
            range(500, 4000, 50),
            settable=True,
            additive=True,
            renamed="max_credit",
        ),
        moment("joined_on", "joining date", "that joined {}"),
    ),
    ("We're cleaning up the CRM.", "Marketing is planning a campaign."),
    refers("manager", "account manager", "looked after by {}", "looked after by {}"),
)

ORDERS = Topic(
    "order",
    "orders",
    "The orders were exported to {files}.",
    ("exports/orders", "data/raw/orders", "incoming/sales"),
    ("events",),
    TABLES,
    (
        serial("order_id", "order id", "SO-"),
        moment("placed_at", "order time", "placed {}", timed=True),
        remark(
            "note", "none", "leave at door, ring twice", "was nearly refunded, then kept", "gift, no invoice"
        ),
        category(
            "status",
            "status",
            "marked {}",
            "paid shipped delivered refunded cancelled pending",
            settable=True,
        ),
        category("channel", "sales channel", "from the {} channel", "web mobile phone partner store kiosk"),
        number("amount", "amount", "with an amount of {}", range(15, 4200), additive=True),
        number("units", "number of units", "of {} units", range(2, 60), additive=True),
    ),
    (
        "Finance is closing the quarter.",
        "The auditors have been in touch.",
        "The dashboard's figures look off.",
    ),
    refers(
        "customer_id",
        "customer",
        "placed by customer {}",
        "placed by {}",
        Comparison("amount", ">", "credit_limit", "whose amount is over the customer's credit limit"),
    ),
)

DEPOTS = Topic(
    "depot",
    "depots",
    "The depots are in {files}.",
    ("network/depots", "master/depots"),
    ("table",),
    TABLES,
    (
        serial("depot_id", "depot id", "D"),
        unique("manager", "manager", faked("name")),
        category("city", "city", "located in {}", CITIES),
        number("bays", "number of bays", "with {} bays", range(6, 60), additive=True),
    ),
    ("We may merge some depots next year.",),
)

VEHICLES = Topic(
    "vehicle",
    "vehicles",
    "The vehicles are on file in {files}.",
    ("vehicles/{}", "master/vehicles/{}"),
    ("documents", "table"),
    SETTINGS,
    (
        serial("vehicle_id", "vehicle id", "V"),
        category(
            "fuel", "fuel", "running on {}", "diesel petrol electricity hydrogen biogas", renamed="energy"
        ),
        category(
            "state",
            "state",
            "marked {}",
            "active spare repair leased retired",
            settable=True,
            renamed="status",
        ),
        moment("inspected_on", "inspection date", "inspected {}"),
        number(
            "limits.load_kg",
            "load limit in kg",
            "with a load limit of {} kg",
            range(600, 2400, 25),
            settable=True,
            additive=True,
            renamed="payload_kg",
        ),
        number(
            "limits.range_km",
            "range in km",
            "with a range of {} km",
            range(150, 900, 10),
            settable=True,
            renamed="reach_km",
        ),
    ),
    ("The insurer wants an update on the fleet.", "We're planning the winter rota."),
    refers("depot_id", "depot", "kept at depot {}", "kept at {}"),
)

DELIVERIES = Topic(
    "delivery",
    "deliveries",
    "The deliveries are in {files}.",
    ("dispatch/deliveries", "data/trips"),
    ("events",),
    TABLES,
    (
        serial("delivery_id", "delivery id", "DL"),
        moment("left_at", "departure time", "that left {}", timed=True),
        remark("instructions", "none", "gate 4, then left", "call if late, do not leave outside"),
        category("outcome", "outcome", "marked {}", "delivered late refused damaged returned", settable=True),
        category(
            "cargo", "cargo type", "carrying {}", "groceries furniture medicine timber textiles parts books"
        ),
        number("weight_kg", "weight in kg", "weighing {} kg", range(20, 2600), additive=True),
        number("distance_km", "distance in km", "covering {} km", range(6, 480), additive=True),
    ),
    ("Dispatch has had complaints.", "I'm preparing the monthly operations report."),
    refers(
        "vehicle_id",
        "vehicle",
        "made by vehicle {}",
        "made by {}",
        Comparison("weight_kg", ">", "limits.load_kg", "that weighed more than the vehicle's load limit"),
    ),
)
