"""A regional airline: flights on routes between airports, delayed by congestion and winter weather."""

from datetime import datetime, time
from itertools import permutations

from taskmill.generators.sources.synthetic.database_builder import (
    AMOUNT,
    CATEGORY,
    CODE,
    COUNT,
    DATE,
    FLAG,
    ID,
    LABEL,
    SCORE,
    TIMESTAMP,
    YEAR,
    Draft,
    World,
)

_MODELS = [  # name, manufacturer, seats, cruising speed in km/h
    ("Airbus A220", "Airbus", 135, 830),
    ("Airbus A320", "Airbus", 180, 840),
    ("Airbus A321", "Airbus", 220, 840),
    ("Boeing 737", "Boeing", 175, 840),
    ("Boeing 757", "Boeing", 215, 850),
    ("Boeing 787", "Boeing", 290, 900),
    ("Embraer E175", "Embraer", 78, 800),
    ("Embraer E195", "Embraer", 120, 820),
]


def populate(world: World) -> None:
    airports = _airports(world)
    _flights(world, _routes(world, airports), _aircraft(world), _pilots(world, airports))


def _airports(world: World) -> Draft:
    airports = world.table(
        "airports",
        airport_code=CODE,
        airport_name=LABEL,
        region=CATEGORY,
        gates=COUNT,
        elevation_metres=SCORE,
        opened_year=YEAR,
    )
    for _ in range(24):
        code, gates = world.unique(lambda: world.fake.lexify("???").upper()), world.whole(22, 0.7)
        east, north = world.uniform(-1800, 1800), world.uniform(-1100, 1100)
        airports.add(
            airport_code=code,
            airport_name=f"{world.town()} {'International' if gates > 25 else 'Regional'}",
            region=("North" if north > 0 else "South") + ("east" if east > 0 else "west"),
            gates=gates,
            elevation_metres=world.whole(180, 1),
            opened_year=world.randint(1935, 1998),
            place=complex(east, north),
        )
    return airports


def _routes(world: World, airports: Draft) -> Draft:
    routes = world.table(
        "routes",
        route_code=CODE,
        origin_airport=airports,
        destination_airport=airports,
        distance_km=COUNT,
        market=CATEGORY,
    )
    for origin, destination in world.sample(list(permutations(airports.rows[:-2], 2)), 90):
        routes.add(
            route_code=f"{origin.airport_code}-{destination.airport_code}",
            origin_airport=origin,
            destination_airport=destination,
            distance_km=120 + round(abs(origin.place - destination.place)),
            market=world.weighted({"leisure": 4, "business": 3, "mixed": 2}),
        )
    return routes


def _aircraft(world: World) -> Draft:
    models = world.table(
        "aircraft_models",
        model_id=ID,
        model_name=LABEL,
        manufacturer=CATEGORY,
        seats=COUNT,
        cruising_speed_kmh=SCORE,
    )
    models.extend("model_name manufacturer seats cruising_speed_kmh", _MODELS)
    aircraft = world.table(
        "aircraft",
        aircraft_id=ID,
        aircraft_name=LABEL,
        model=models,
        built_year=YEAR,
        ownership=CATEGORY,
        has_wifi=FLAG,
    )
    model = world.popular(models.rows, idle=1)
    for _ in range(48):
        built = world.randint(2003, 2020)
        aircraft.add(
            aircraft_name=f"{world.choice(['Spirit', 'Pride', 'Star'])} of {world.town()}",
            model=model.draw(),
            built_year=built,
            ownership=world.weighted({"owned": 3, "leased": 2}),
            has_wifi=world.chance((built - 2000) / 22),
        )
    return aircraft


def _pilots(world: World, airports: Draft) -> Draft:
    pilots = world.table(
        "pilots",
        pilot_id=ID,
        pilot_name=LABEL,
        seniority=CATEGORY,
        base_airport=airports,
        hire_date=DATE,
        flying_hours=COUNT,
        salary=AMOUNT,
    )
    base = world.popular(airports.rows, idle=12)
    for day in world.days(70, 2004, 2022):
        years = 2025 - day.year
        pilots.add(
            pilot_name=world.person(),
            seniority="senior" if years > 13 else "regular" if years > 6 else "junior",
            base_airport=world.maybe(0.85, base.draw()),
            hire_date=day,
            flying_hours=world.whole(1500 + 650 * years, 0.15),
            salary=world.around(70_000 + 5500 * years, 0.1),
        )
    return pilots


def _flights(world: World, routes: Draft, aircraft: Draft, pilots: Draft) -> None:
    flights = world.table(
        "flights",
        flight_id=ID,
        route=routes,
        aircraft=aircraft,
        pilot=pilots,
        scheduled_departure=TIMESTAMP,
        status=CATEGORY,
        delay_minutes=COUNT,
        passengers=COUNT,
        ticket_revenue=AMOUNT,
        fuel_cost=AMOUNT,
    )
    network, fleet = world.popular(routes.rows, idle=5), world.popular(aircraft.rows, idle=3)
    crew = world.popular(pilots.rows, idle=4, since="hire_date")
    for day in world.days(2000, 2022, 2024, busy=(6, 7, 8)):
        route, plane, flown = network.draw(), fleet.draw(), world.chance(0.96)
        usual_delay = route.origin_airport.gates * (0.8 if day.month in (12, 1, 2) else 0.4)
        delay = world.whole(usual_delay, 0.9) if world.chance(0.7) else 0
        passengers = round(plane.model.seats * world.betavariate(8, 2))
        fare = world.around(45 + route.distance_km * (0.11 if route.market == "business" else 0.06), 0.2)
        fuel = world.around(route.distance_km * plane.model.seats * 0.028, 0.15)
        flights.add(
            route=route,
            aircraft=plane,
            pilot=crew.draw(day) if flown else None,
            scheduled_departure=datetime.combine(day, time(world.randint(6, 22), 5 * world.randrange(12))),
            status=("delayed" if delay > 15 else "on time") if flown else "cancelled",
            delay_minutes=delay if flown else None,
            passengers=passengers if flown else 0,
            ticket_revenue=passengers * fare if flown else 0,
            fuel_cost=fuel if flown else 0,
        )
