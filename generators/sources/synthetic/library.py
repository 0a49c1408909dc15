"""A public library: members borrow books from branches, and pay fines when they are late."""

from datetime import timedelta

from taskmill.generators.sources.synthetic.database_builder import Col, TableBuilder, WorldBuilder

_PAGES = {"mystery": 310, "fantasy": 520, "romance": 280, "history": 460, "poetry": 95, "travel": 230}
_TITLE_SLOTS = (
    "The, Beyond the, Letters from the, Return to the",
    "Silent, Last, Hidden, Burning, Winter, Golden, Broken, Distant",
    "River, Garden, Kingdom, Harbour, Orchard, Mountain, City, Island",
)


def populate(world: WorldBuilder) -> None:
    branches = world.table("branches", id="branch_id")
    for district in world.choices(["Old Town", "Riverside", "Uplands"], k=10):
        branches.add(
            branch_name=Col.LABEL(world.business_name("Street", "Park", "Square")),
            district=Col.CATEGORY(district),
            opened_year=Col.YEAR(world.randint(1920, 2010)),
            reading_seats=Col.COUNT(world.whole_around(60, 0.6)),
        )
    _loans(world, _books(world, _authors(world)), _members(world, branches))


def _authors(world: WorldBuilder) -> TableBuilder:
    authors = world.table("authors", id="author_id")
    for _ in range(90):
        born = world.randint(1900, 1988)
        died = born + world.score(79, 10, 45, 101)
        authors.add(
            author_name=Col.LABEL(world.person()),
            nationality=Col.CATEGORY(
                world.weighted({"American": 7, "British": 5, "Canadian": 2, "Irish": 2, "Australian": 1})
            ),
            birth_year=Col.YEAR(born),
            death_year=Col.YEAR(died if died < 2024 else None),
            genre=world.choice(list(_PAGES)),
        )
    return authors


def _books(world: WorldBuilder, authors: TableBuilder) -> TableBuilder:
    publishers = world.table("publishers", id="publisher_id")
    for city in world.choices(["London", "New York", "Toronto", "Dublin"], k=14):
        publishers.add(
            publisher_name=Col.LABEL(world.business_name("Press", "Books", "House")), city=Col.CATEGORY(city)
        )
    books = world.table("books", id="book_id")
    writer, publisher = world.popular(authors.rows, idle=5), world.popular(publishers.rows, idle=2)
    for title in world.phrases(240, *_TITLE_SLOTS):
        author, binding = writer.draw(), world.weighted({"paperback": 3, "hardback": 2})
        genre = author.genre if world.chance(0.7) else world.choice(list(_PAGES))
        pages = world.whole_around(_PAGES[genre], 0.25)
        books.add(
            title=Col.LABEL(title),
            author=authors.ref(author),
            publisher=publishers.ref(world.maybe(0.92, publisher.draw())),
            genre=Col.CATEGORY(genre),
            binding=Col.CATEGORY(binding),
            publication_year=Col.YEAR(
                world.randint(author.birth_year + 24, min(author.death_year or 2018, 2018))
            ),
            pages=Col.COUNT(pages),
            copies_owned=Col.COUNT(1 + world.poisson(2)),
            replacement_cost=Col.RATE(world.around((16 if binding == "hardback" else 6) + pages / 45, 0.15)),
        )
    return books


def _members(world: WorldBuilder, branches: TableBuilder) -> TableBuilder:
    members = world.table("members", id="member_id")
    branch = world.popular(branches.rows, idle=1)
    for day in world.days(300, 2014, 2023, busy=(9,)):
        name = world.person()
        members.add(
            member_name=Col.LABEL(name),
            email=Col.LABEL(world.maybe(0.85, world.email(name))),
            branch=branches.ref(branch.draw()),
            membership_type=Col.CATEGORY(world.weighted({"adult": 6, "student": 3, "senior": 2, "child": 1})),
            join_date=Col.DATE(day),
        )
    return members


def _loans(world: WorldBuilder, books: TableBuilder, members: TableBuilder) -> None:
    loans = world.table("loans", id="loan_id")
    shelf, reader = (
        world.popular(books.rows, idle=10),
        world.popular(members.rows, idle=15, since="join_date"),
    )
    for day in world.days(2200, 2019, 2024, busy=(7, 8)):
        book = shelf.draw()
        renewals = min(3, world.poisson(book.pages / 600))
        due = day + timedelta(21 + 14 * renewals)
        returned = world.maybe(
            0.97, world.by_end_of(2024, world.after(day, 10 + book.pages / 70 + 12 * renewals))
        )
        loans.add(
            book=books.ref(book),
            member=members.ref(reader.draw(day)),
            loan_date=Col.DATE(day),
            due_date=Col.DATE(due),
            return_date=Col.DATE(returned),
            renewals=Col.COUNT(renewals),
            fine_amount=Col.AMOUNT(0.35 * max(0, (returned - due).days) if returned else None),
            rating=Col.SCORE(world.maybe(0.45, world.score(3.7, 1, 1, 5)) if returned else None),
        )
