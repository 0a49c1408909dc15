"""A regional airline: flights on routes between airports, delayed by congestion and winter weather."""

from datetime import datetime, time
from itertools import permutations

from taskmill.generators.sources.synthetic.database_builder import Col, TableBuilder, WorldBuilder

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


def populate(world: WorldBuilder) -> None:
    airports = _airports(world)
    _flights(world, _routes(world, airports), _aircraft(world), _pilots(world, airports))


def _airports(world: WorldBuilder) -> TableBuilder:
    airports = world.table("airports")
    for _ in range(24):
        code, gates = world.unique(lambda: world.fake.lexify("???").upper()), world.whole_around(22, 0.7)
        east, north = world.uniform(-1800, 1800), world.uniform(-1100, 1100)
        airports.add(
            airport_code=Col.CODE(code),
            airport_name=Col.LABEL(f"{world.town()} {'International' if gates > 25 else 'Regional'}"),
            region=Col.CATEGORY(("North" if north > 0 else "South") + ("east" if east > 0 else "west")),
            gates=Col.COUNT(gates),
            elevation_metres=Col.SCORE(world.whole_around(180, 1)),
            opened_year=Col.YEAR(world.randint(1935, 1998)),
            place=complex(east, north),
        )
    return airports


def _routes(world: WorldBuilder, airports: TableBuilder) -> TableBuilder:
    routes = world.table("routes")
    for origin, destination in world.sample(list(permutations(airports.rows[:-2], 2)), 90):
        routes.add(
            route_code=Col.CODE(f"{origin.airport_code}-{destination.airport_code}"),
            origin_airport=airports.ref(origin),
            destination_airport=airports.ref(destination),
            distance_km=Col.COUNT(120 + round(abs(origin.place - destination.place))),
            market=Col.CATEGORY(world.weighted({"leisure": 4, "business": 3, "mixed": 2})),
        )
    return routes


def _aircraft(world: WorldBuilder) -> TableBuilder:
    models = world.table("aircraft_models", id="model_id")
    for name, manufacturer, seats, speed in _MODELS:
        models.add(
            model_name=Col.LABEL(name),
            manufacturer=Col.CATEGORY(manufacturer),
            seats=Col.COUNT(seats),
            cruising_speed_kmh=Col.SCORE(speed),
        )
    aircraft = world.table("aircraft", id="aircraft_id")
    model = world.popular(models.rows, idle=1)
    for _ in range(48):
        built = world.randint(2003, 2020)
        aircraft.add(
            aircraft_name=Col.LABEL(f"{world.choice(['Spirit', 'Pride', 'Star'])} of {world.town()}"),
            model=models.ref(model.draw()),
            built_year=Col.YEAR(built),
            ownership=Col.CATEGORY(world.weighted({"owned": 3, "leased": 2})),
            has_wifi=Col.FLAG(world.chance((built - 2000) / 22)),
        )
    return aircraft


def _pilots(world: WorldBuilder, airports: TableBuilder) -> TableBuilder:
    pilots = world.table("pilots", id="pilot_id")
    base = world.popular(airports.rows, idle=12)
    for day in world.days(70, 2004, 2022):
        years = 2025 - day.year
        pilots.add(
            pilot_name=Col.LABEL(world.person()),
            seniority=Col.CATEGORY("senior" if years > 13 else "regular" if years > 6 else "junior"),
            base_airport=airports.ref(world.maybe(0.85, base.draw())),
            hire_date=Col.DATE(day),
            flying_hours=Col.COUNT(world.whole_around(1500 + 650 * years, 0.15)),
            salary=Col.AMOUNT(world.around(70_000 + 5500 * years, 0.1)),
        )
    return pilots


def _flights(world: WorldBuilder, routes: TableBuilder, aircraft: TableBuilder, pilots: TableBuilder) -> None:
    flights = world.table("flights", id="flight_id")
    network, fleet = world.popular(routes.rows, idle=5), world.popular(aircraft.rows, idle=3)
    crew = world.popular(pilots.rows, idle=4, since="hire_date")
    for day in world.days(2000, 2022, 2024, busy=(6, 7, 8)):
        route, plane, flown = network.draw(), fleet.draw(), world.chance(0.96)
        usual_delay = route.origin_airport.gates * (0.8 if day.month in (12, 1, 2) else 0.4)
        delay = world.whole_around(usual_delay, 0.9) if world.chance(0.7) else 0
        passengers = round(plane.model.seats * world.betavariate(8, 2))
        fare = world.around(45 + route.distance_km * (0.11 if route.market == "business" else 0.06), 0.2)
        fuel = world.around(route.distance_km * plane.model.seats * 0.028, 0.15)
        flights.add(
            route=routes.ref(route),
            aircraft=aircraft.ref(plane),
            pilot=pilots.ref(crew.draw(day) if flown else None),
            scheduled_departure=Col.TIMESTAMP(
                datetime.combine(day, time(world.randint(6, 22), 5 * world.randrange(12)))
            ),
            status=Col.CATEGORY(("delayed" if delay > 15 else "on time") if flown else "cancelled"),
            delay_minutes=Col.COUNT(delay if flown else None),
            passengers=Col.COUNT(passengers if flown else 0),
            ticket_revenue=Col.AMOUNT(passengers * fare if flown else 0),
            fuel_cost=Col.AMOUNT(fuel if flown else 0),
        )
