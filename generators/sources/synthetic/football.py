"""A football league: four seasons of home and away matches, with a row for every goal."""

from datetime import date, timedelta
from itertools import product
from types import SimpleNamespace as Row

from taskmill.generators.sources.synthetic.database_builder import Col, TableBuilder, WorldBuilder

_SCORING = {"goalkeeper": 0, "defender": 1, "midfielder": 3, "forward": 8}
_SQUAD = ["goalkeeper"] * 2 + ["defender"] * 5 + ["midfielder"] * 5 + ["forward"] * 3
_NATIONALITIES = {"English": 9, "Scottish": 3, "Irish": 3, "Welsh": 2, "American": 2, "Jamaican": 1}


def populate(world: WorldBuilder) -> None:
    clubs = _clubs(world)
    players = _players(world, clubs)
    _goals(world, _matches(world, clubs, _referees(world)), players)


def _clubs(world: WorldBuilder) -> TableBuilder:
    clubs = world.table("clubs", id="club_id")
    for _ in range(14):
        strength = world.around(1, 0.3)
        clubs.add(
            club_name=Col.LABEL(f"{world.town()} {world.choice(['United', 'Rovers', 'Athletic', 'Town'])}"),
            region=Col.CATEGORY(world.choice(["North", "Midlands", "South"])),
            founded_year=Col.YEAR(world.randint(1874, 1932)),
            stadium_name=Col.LABEL(world.business_name("Park", "Road", "Arena")),
            stadium_capacity=Col.COUNT(world.whole_around(24_000 * strength**1.5, 0.2)),
            strength=strength,
            squad=[],
        )
    return clubs


def _players(world: WorldBuilder, clubs: TableBuilder) -> TableBuilder:
    players = world.table("players", id="player_id")
    free_agents = [(None, position) for position in _SQUAD]
    places = [*product(clubs.rows, _SQUAD), *free_agents]
    for (club, position), born in zip(
        world.sample(places, len(places)), world.days(len(places), 1988, 2002), strict=True
    ):
        talent = world.around(club.strength if club else 0.6, 0.5)
        player = players.add(
            player_name=Col.LABEL(
                world.unique(lambda: f"{world.fake.first_name_male()} {world.fake.last_name()}")
            ),
            club=clubs.ref(club),
            playing_position=Col.CATEGORY(position),
            nationality=Col.CATEGORY(world.weighted(_NATIONALITIES)),
            birth_date=Col.DATE(born),
            height_cm=Col.SCORE(world.score(190 if position == "goalkeeper" else 180, 6, 162, 204)),
            weekly_wage=Col.AMOUNT(world.around(9000 * talent, 0.2) if club else None),
            market_value=Col.AMOUNT(round(world.around(2_000_000 * talent**1.5), -3)),
            threat=_SCORING[position] * talent,
        )
        if club:
            club.squad.append(player)
    return players


def _referees(world: WorldBuilder) -> TableBuilder:
    referees = world.table("referees", id="referee_id")
    for _ in range(16):
        referees.add(
            referee_name=Col.LABEL(world.person()),
            grade=Col.CATEGORY(world.weighted({"national": 3, "international": 2})),
            debut_year=Col.YEAR(world.randint(2004, 2019)),
            strictness=world.around(3.4),
        )
    return referees


def _matches(world: WorldBuilder, clubs: TableBuilder, referees: TableBuilder) -> TableBuilder:
    matches = world.table("matches", id="match_id")
    officials = world.popular(referees.rows, idle=2)
    for season in range(2020, 2024):
        for week, home, away in _fixtures(world.sample(clubs.rows, len(clubs.rows))):
            day = date.fromisocalendar(season, 35, world.randint(5, 7)) + timedelta(weeks=week)
            referee, edge = officials.draw(), home.strength / away.strength
            matches.add(
                season_year=Col.YEAR(season),
                match_date=Col.DATE(day),
                home_club=clubs.ref(home),
                away_club=clubs.ref(away),
                referee=referees.ref(referee),
                weather=Col.CATEGORY(
                    world.weighted(
                        {"clear": 4, "cloudy": 4, "rain": 3, "snow": 2 * (day.month in (12, 1, 2))}
                    )
                ),
                home_goals=Col.COUNT(world.poisson(1.45 * edge)),
                away_goals=Col.COUNT(world.poisson(1.05 / edge)),
                yellow_cards=Col.COUNT(world.poisson(referee.strictness)),
                attendance=Col.COUNT(
                    world.maybe(0.97, round(home.stadium_capacity * world.betavariate(7 * away.strength, 2)))
                ),
                ticket_price=Col.RATE(world.around(28 * home.strength * 1.05 ** (season - 2020), 0.1)),
            )
    return matches


def _fixtures(clubs: list[Row]) -> list[tuple[int, Row, Row]]:
    """A double round robin by the circle method, as (week, home, away): nobody plays twice in a week."""
    fixtures = []
    for week in range(2 * (len(clubs) - 1)):
        sides = clubs[::-1] if week % 2 else clubs
        fixtures += [(week, sides[seat], sides[-1 - seat]) for seat in range(len(clubs) // 2)]
        clubs = [clubs[0], clubs[-1], *clubs[1:-1]]
    return fixtures


def _goals(world: WorldBuilder, matches: TableBuilder, players: TableBuilder) -> None:
    goals = world.table("goals", id="goal_id")
    for match in matches.rows:
        for club in [match.home_club] * match.home_goals + [match.away_club] * match.away_goals:
            scorer = world.choices(club.squad, [player.threat for player in club.squad])[0]
            helper = world.choice([player for player in club.squad if player.threat and player is not scorer])
            kind, metres = world.weighted(
                {("shot", 13): 13, ("header", 6): 4, ("penalty", 11): 2, ("free kick", 23): 1}
            )
            goals.add(
                match=matches.ref(match),
                scorer=players.ref(scorer),
                assisting_player=players.ref(
                    world.maybe(0.8, helper) if kind in ("shot", "header") else None
                ),
                match_minute=Col.SCORE(round(world.triangular(1, 90, 80))),
                goal_type=Col.CATEGORY(kind),
                distance_metres=Col.RATE(metres if kind == "penalty" else round(world.around(metres), 1)),
            )
