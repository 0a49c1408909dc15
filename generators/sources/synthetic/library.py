"""A public library: members borrow books from branches, and pay fines when they are late."""

from datetime import timedelta

from taskmill.generators.sources.synthetic.database_builder import (
    AMOUNT,
    CATEGORY,
    COUNT,
    DATE,
    ID,
    LABEL,
    RATE,
    SCORE,
    YEAR,
    Draft,
    World,
    by_end_of,
)

_PAGES = {"mystery": 310, "fantasy": 520, "romance": 280, "history": 460, "poetry": 95, "travel": 230}
_TITLE_SLOTS = (
    "The, Beyond the, Letters from the, Return to the",
    "Silent, Last, Hidden, Burning, Winter, Golden, Broken, Distant",
    "River, Garden, Kingdom, Harbour, Orchard, Mountain, City, Island",
)


def populate(world: World) -> None:
    branches = world.table(
        "branches", branch_id=ID, branch_name=LABEL, district=CATEGORY, opened_year=YEAR, reading_seats=COUNT
    )
    for district in world.choices(["Old Town", "Riverside", "Uplands"], k=10):
        branches.add(
            branch_name=world.named("Street", "Park", "Square"),
            district=district,
            opened_year=world.randint(1920, 2010),
            reading_seats=world.whole(60, 0.6),
        )
    _loans(world, _books(world, _authors(world)), _members(world, branches))


def _authors(world: World) -> Draft:
    authors = world.table(
        "authors", author_id=ID, author_name=LABEL, nationality=CATEGORY, birth_year=YEAR, death_year=YEAR
    )
    for _ in range(90):
        born = world.randint(1900, 1988)
        died = born + world.score(79, 10, 45, 101)
        authors.add(
            author_name=world.person(),
            nationality=world.weighted(
                {"American": 7, "British": 5, "Canadian": 2, "Irish": 2, "Australian": 1}
            ),
            birth_year=born,
            death_year=died if died < 2024 else None,
            genre=world.choice(list(_PAGES)),
        )
    return authors


def _books(world: World, authors: Draft) -> Draft:
    publishers = world.table("publishers", publisher_id=ID, publisher_name=LABEL, city=CATEGORY)
    for city in world.choices(["London", "New York", "Toronto", "Dublin"], k=14):
        publishers.add(publisher_name=world.named("Press", "Books", "House"), city=city)
    books = world.table(
        "books",
        book_id=ID,
        title=LABEL,
        author=authors,
        publisher=publishers,
        genre=CATEGORY,
        binding=CATEGORY,
        publication_year=YEAR,
        pages=COUNT,
        copies_owned=COUNT,
        replacement_cost=RATE,
    )
    writer, publisher = world.popular(authors.rows, idle=5), world.popular(publishers.rows, idle=2)
    for title in world.phrases(240, *_TITLE_SLOTS):
        author, binding = writer.draw(), world.weighted({"paperback": 3, "hardback": 2})
        genre = author.genre if world.chance(0.7) else world.choice(list(_PAGES))
        pages = world.whole(_PAGES[genre], 0.25)
        books.add(
            title=title,
            author=author,
            publisher=world.maybe(0.92, publisher.draw()),
            genre=genre,
            binding=binding,
            publication_year=world.randint(author.birth_year + 24, min(author.death_year or 2018, 2018)),
            pages=pages,
            copies_owned=1 + world.tally(2),
            replacement_cost=world.around((16 if binding == "hardback" else 6) + pages / 45, 0.15),
        )
    return books


def _members(world: World, branches: Draft) -> Draft:
    members = world.table(
        "members",
        member_id=ID,
        member_name=LABEL,
        email=LABEL,
        branch=branches,
        membership_type=CATEGORY,
        join_date=DATE,
    )
    branch = world.popular(branches.rows, idle=1)
    for day in world.days(300, 2014, 2023, busy=(9,)):
        name = world.person()
        members.add(
            member_name=name,
            email=world.maybe(0.85, world.email(name)),
            branch=branch.draw(),
            membership_type=world.weighted({"adult": 6, "student": 3, "senior": 2, "child": 1}),
            join_date=day,
        )
    return members


def _loans(world: World, books: Draft, members: Draft) -> None:
    loans = world.table(
        "loans",
        loan_id=ID,
        book=books,
        member=members,
        loan_date=DATE,
        due_date=DATE,
        return_date=DATE,
        renewals=COUNT,
        fine_amount=AMOUNT,
        rating=SCORE,
    )
    shelf, reader = (
        world.popular(books.rows, idle=10),
        world.popular(members.rows, idle=15, since="join_date"),
    )
    for day in world.days(2200, 2019, 2024, busy=(7, 8)):
        book = shelf.draw()
        renewals = min(3, world.tally(book.pages / 600))
        due = day + timedelta(21 + 14 * renewals)
        returned = world.maybe(0.97, by_end_of(2024, world.after(day, 10 + book.pages / 70 + 12 * renewals)))
        loans.add(
            book=book,
            member=reader.draw(day),
            loan_date=day,
            due_date=due,
            return_date=returned,
            renewals=renewals,
            fine_amount=0.35 * max(0, (returned - due).days) if returned else None,
            rating=world.maybe(0.45, world.score(3.7, 1, 1, 5)) if returned else None,
        )
