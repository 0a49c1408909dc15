"""A power company: plants report their output each quarter, and take longer to repair as they age."""

from datetime import datetime, time
from itertools import product

from taskmill.generators.sources.synthetic.database_builder import (
    AMOUNT,
    CATEGORY,
    COUNT,
    DATE,
    FLAG,
    ID,
    LABEL,
    RATE,
    TIMESTAMP,
    YEAR,
    Draft,
    World,
)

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


def populate(world: World) -> None:
    plants = _plants(world)
    _output(world, plants)
    _outages(world, plants)


def _plants(world: World) -> Draft:
    technologies = world.table(
        "technologies", technology_id=ID, technology_name=LABEL, is_renewable=FLAG, co2_tonnes_per_mwh=RATE
    )
    technologies.extend("technology_name is_renewable co2_tonnes_per_mwh size load peak site", _TECHNOLOGIES)
    plants = world.table(
        "plants",
        plant_id=ID,
        plant_name=LABEL,
        technology=technologies,
        region=CATEGORY,
        ownership=CATEGORY,
        commissioning_date=DATE,
        capacity_mw=AMOUNT,
        employees=COUNT,
    )
    for day in world.days(84, 1990, 2021):
        technology = world.choices(technologies.rows, [8, 7, 2, 3, 2, 4, 2 * (day.year < 2010), 0])[0]
        capacity = round(world.around(technology.size, 0.5), 1)
        plants.add(
            plant_name=f"{world.town()} {technology.site}",
            technology=technology,
            region=world.weighted({"Coast": 5, "Plains": 4, "Highlands": 3, "Lakes": 2, "Capital": 1}),
            ownership=world.weighted({"private": 5, "state": 3, "cooperative": 1}),
            commissioning_date=day,
            capacity_mw=capacity,
            employees=world.whole(5 + capacity / 5),
        )
    return plants


def _output(world: World, plants: Draft) -> None:
    reports = world.table(
        "production_reports",
        3,
        plant=plants,
        report_year=YEAR,
        report_quarter=CATEGORY,
        energy_generated_mwh=AMOUNT,
        price_per_mwh=RATE,
        operating_cost=AMOUNT,
        subsidy_amount=AMOUNT,
    )
    prices = {2019: 48, 2020: 39, 2021: 74, 2022: 128, 2023: 86}
    for year, quarter, plant in product(prices, range(1, 5), plants.rows):
        if plant.commissioning_date.year >= year:
            continue
        technology = plant.technology
        season = (1.25, 1, 0.7, 1)[(quarter - technology.peak) % 4]
        energy = plant.capacity_mw * 2190 * min(0.95, world.around(technology.load * season, 0.12))
        reports.add(
            plant=plant,
            report_year=year,
            report_quarter=f"Q{quarter}",
            energy_generated_mwh=energy,
            price_per_mwh=world.around(prices[year] * (1.15 if quarter in (1, 4) else 0.9), 0.1),
            operating_cost=world.around(energy * (22 + 45 * technology.co2_tonnes_per_mwh), 0.2),
            subsidy_amount=world.maybe(0.6 * technology.is_renewable, world.around(energy * 7)),
        )


def _outages(world: World, plants: Draft) -> None:
    contractors = world.table(
        "contractors", contractor_id=ID, contractor_name=LABEL, speciality=CATEGORY, hourly_rate=RATE
    )
    for speciality in world.choices(["electrical", "mechanical", "civil"], k=15):
        contractors.add(
            contractor_name=world.named("Engineering", "Services", "Repairs"),
            speciality=speciality,
            hourly_rate=world.around(140),
        )
    outages = world.table(
        "outages",
        outage_id=ID,
        plant=plants,
        contractor=contractors,
        start_time=TIMESTAMP,
        cause=CATEGORY,
        duration_hours=AMOUNT,
        capacity_lost_mw=RATE,
        repair_cost=AMOUNT,
    )
    failing = world.popular(plants.rows, idle=7, since="commissioning_date")
    hired = world.popular(contractors.rows, idle=2)
    for day in world.days(620, 2019, 2023, busy=(1, 2, 11)):
        plant, cause = failing.draw(day), world.choices(list(_REPAIR_HOURS), [5, 3, 2, 2])[0]
        age = day.year - plant.commissioning_date.year
        hours = round(world.around(_REPAIR_HOURS[cause] * (0.6 + age / 25), 0.6), 1)
        contractor = None if cause == "grid fault" else world.maybe(0.8, hired.draw())
        outages.add(
            plant=plant,
            contractor=contractor,
            start_time=datetime.combine(day, time(world.randrange(24), world.randrange(60))),
            cause=cause,
            duration_hours=hours,
            capacity_lost_mw=plant.capacity_mw * world.uniform(0.1, 1),
            repair_cost=None
            if cause == "grid fault"
            else world.around(3 * hours * (contractor.hourly_rate if contractor else 80)),
        )
