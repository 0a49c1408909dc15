"""A power company: plants report their output each quarter, and take longer to repair as they age."""

from datetime import datetime, time
from itertools import product

from taskmill.generators.sources.synthetic.database_builder import Col, TableBuilder, WorldBuilder

_TECHNOLOGIES = [  # name, renewable, tonnes of CO2 per MWh, typical MW, usual load, best quarter, site
    ("Solar", True, 0.0, 35, 0.18, 3, "Solar Farm"),
    ("Onshore Wind", True, 0.0, 70, 0.3, 1, "Wind Farm"),
    ("Offshore Wind", True, 0.0, 300, 0.42, 1, "Wind Array"),
    ("Hydro", True, 0.0, 140, 0.4, 2, "Dam"),
    ("Biomass", True, 0.23, 40, 0.6, 4, "Power Station"),
    ("Gas", False, 0.41, 450, 0.5, 1, "Power Station"),
    ("Coal", False, 0.95, 700, 0.45, 1, "Power Station"),
    ("Tidal", True, 0.0, 20, 0.25, 4, "Barrage"),
]
_REPAIR_HOURS = {"maintenance": 30, "equipment failure": 55, "storm": 14, "grid fault": 4}


def populate(world: WorldBuilder) -> None:
    plants = _plants(world)
    _output(world, plants)
    _outages(world, plants)


def _plants(world: WorldBuilder) -> TableBuilder:
    technologies = world.table("technologies", id="technology_id")
    for name, renewable, co2, size, load, peak, site in _TECHNOLOGIES:
        technologies.add(
            technology_name=Col.LABEL(name),
            is_renewable=Col.FLAG(renewable),
            co2_tonnes_per_mwh=Col.RATE(co2),
            size=size,
            load=load,
            peak=peak,
            site=site,
        )
    plants = world.table("plants", id="plant_id")
    for day in world.days(84, 1990, 2021):
        technology = world.choices(technologies.rows, [8, 7, 2, 3, 2, 4, 2 * (day.year < 2010), 0])[0]
        capacity = round(world.around(technology.size, 0.5), 1)
        plants.add(
            plant_name=Col.LABEL(f"{world.town()} {technology.site}"),
            technology=technologies.ref(technology),
            region=Col.CATEGORY(
                world.weighted({"Coast": 5, "Plains": 4, "Highlands": 3, "Lakes": 2, "Capital": 1})
            ),
            ownership=Col.CATEGORY(world.weighted({"private": 5, "state": 3, "cooperative": 1})),
            commissioning_date=Col.DATE(day),
            capacity_mw=Col.AMOUNT(capacity),
            employees=Col.COUNT(world.whole_around(5 + capacity / 5)),
        )
    return plants


def _output(world: WorldBuilder, plants: TableBuilder) -> None:
    reports = world.table("production_reports", key_width=3)
    prices = {2019: 48, 2020: 39, 2021: 74, 2022: 128, 2023: 86}
    for year, quarter, plant in product(prices, range(1, 5), plants.rows):
        if plant.commissioning_date.year >= year:
            continue
        technology = plant.technology
        season = (1.25, 1, 0.7, 1)[(quarter - technology.peak) % 4]
        energy = plant.capacity_mw * 2190 * min(0.95, world.around(technology.load * season, 0.12))
        reports.add(
            plant=plants.ref(plant),
            report_year=Col.YEAR(year),
            report_quarter=Col.CATEGORY(f"Q{quarter}"),
            energy_generated_mwh=Col.AMOUNT(energy),
            price_per_mwh=Col.RATE(world.around(prices[year] * (1.15 if quarter in (1, 4) else 0.9), 0.1)),
            operating_cost=Col.AMOUNT(world.around(energy * (22 + 45 * technology.co2_tonnes_per_mwh), 0.2)),
            subsidy_amount=Col.AMOUNT(world.maybe(0.6 * technology.is_renewable, world.around(energy * 7))),
        )


def _outages(world: WorldBuilder, plants: TableBuilder) -> None:
    contractors = world.table("contractors", id="contractor_id")
    for speciality in world.choices(["electrical", "mechanical", "civil"], k=15):
        contractors.add(
            contractor_name=Col.LABEL(world.business_name("Engineering", "Services", "Repairs")),
            speciality=Col.CATEGORY(speciality),
            hourly_rate=Col.RATE(world.around(140)),
        )
    outages = world.table("outages", id="outage_id")
    failing = world.popular(plants.rows, idle=7, since="commissioning_date")
    hired = world.popular(contractors.rows, idle=2)
    for day in world.days(620, 2019, 2023, busy=(1, 2, 11)):
        plant, cause = failing.draw(day), world.choices(list(_REPAIR_HOURS), [5, 3, 2, 2])[0]
        age = day.year - plant.commissioning_date.year
        hours = round(world.around(_REPAIR_HOURS[cause] * (0.6 + age / 25), 0.6), 1)
        contractor = None if cause == "grid fault" else world.maybe(0.8, hired.draw())
        outages.add(
            plant=plants.ref(plant),
            contractor=contractors.ref(contractor),
            start_time=Col.TIMESTAMP(datetime.combine(day, time(world.randrange(24), world.randrange(60)))),
            cause=Col.CATEGORY(cause),
            duration_hours=Col.AMOUNT(hours),
            capacity_lost_mw=Col.RATE(plant.capacity_mw * world.uniform(0.1, 1)),
            repair_cost=Col.AMOUNT(
                None
                if cause == "grid fault"
                else world.around(3 * hours * (contractor.hourly_rate if contractor else 80))
            ),
        )
