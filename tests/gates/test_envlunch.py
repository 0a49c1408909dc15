"""Every gate, and every kind of twin, rejects a task made to deserve it."""

from dataclasses import replace

import pytest

from taskmill.gates import envlunch, shared
from taskmill.generators.envlunch import dialects
from taskmill.generators.envlunch.generator import GATES
from taskmill.generators.envlunch.operators import (
    Arithmetic,
    Filter,
    GroupBy,
    Join,
    Rank,
    RunningTotal,
    SetOperation,
    TopK,
)
from taskmill.generators.envlunch.row_conditions import ComparedToAverage, InList, IsReferenced, Like, Range
from tests.generators.envlunch.tiny import ITEMS, SHOPS, Tiny, computed, total
from tests.verdicts import verdict

NEW_RED = (11, "kettle", "red", 51.25, 28, 3)
NEW_BLUE = (12, "ladder", "blue", 19.75, 52, 1)


def red_items(t):
    return t.candidate(t.coloured("red"), show=[t.name, t.price])


def priced(t, low):
    return t.candidate(Filter(Range(t.price, low=low)), show=[t.name, t.price])


def by_town(t, *steps, left=False):
    join = Join("shops", (t.shop_id,), (t.shop,), left)
    return t.candidate(join, *steps, GroupBy((t.town,), (total("sum", t.price),)))


def ranked(t):
    rank = computed("rank", "integer")
    return t.candidate(Rank(rank, t.weight, True), show=[t.name, t.weight, rank])


def dear_colours(t):
    average = total("avg", t.price)
    return t.candidate(GroupBy((t.colour,), (average,)), Filter(Range(average.out, low=45.0)))


def busier_than_average(t):
    """Most shops have no item, so the average count is under 1."""
    count = total("count", t.shop_id, "integer")
    join = Join("items", (t.shop,), (t.shop_id,), left=True)
    busy = Filter(ComparedToAverage(count.out, True))
    return t.candidate(join, GroupBy((t.town,), (count,)), busy, table="shops")


def red_of_shop_1(t, *steps, **more):
    return t.candidate(t.coloured("red"), Filter(InList(t.shop_id, (1.0,))), *steps, **more)


def with_items(changes):
    return [changes.get(row[0], row) for row in ITEMS]


def many(count):
    return [(100 + n, f"item {n}", "red", n + 0.5, n, 1) for n in range(count)]


def test_a_sound_task_passes_every_gate_with_evidence():
    candidate = red_items(Tiny(add=[NEW_RED, NEW_BLUE]))
    evidence = {gate.name: gate(candidate) for gate in GATES}
    assert evidence["key_list"]["tried"] > 0
    assert evidence["twins"]["tried"] > 0
    assert evidence["cheats"] == {"echo": 0, "key_list": 0}


REJECTIONS = [
    (envlunch.executes, "no rows", Tiny(drop=[1, 3, 6, 9]), red_items),
    (envlunch.executes, "too many rows", Tiny(items=many(31)), red_items),
    (envlunch.executes, "too many rows", Tiny(add=many(200)), red_items),
    (
        envlunch.informative,
        "constant result",
        Tiny(),
        lambda t: t.candidate(t.coloured("red"), show=[t.colour]),
    ),
    (
        envlunch.informative,
        "nothing but NULL or 0",
        Tiny(drop=[1, 3, 6, 9], add=[(11, "kettle", "red", None, 1, 1)]),
        lambda t: t.candidate(t.coloured("red"), show=[t.price]),
    ),
    (
        envlunch.informative,
        "constant column",
        Tiny(),
        lambda t: t.candidate(GroupBy((t.name,), (total("count", type="integer"),))),
    ),
    (
        envlunch.informative,
        "shows too little",
        Tiny(),
        lambda t: t.candidate(t.coloured("red"), GroupBy((), (total("count", type="integer"),))),
    ),
    (
        envlunch.informative,
        "text too long",
        Tiny(items=with_items({1: (1, "a" * 200, "red", 1.5, 1, 1)})),
        red_items,
    ),
    (
        envlunch.informative,
        "too small to show",
        Tiny(items=[(*row[:3], row[3] / 1e5, *row[4:]) for row in ITEMS]),
        red_items,
    ),
    (
        shared.load_bearing,
        "idle step",
        Tiny(),
        lambda t: t.candidate(Filter(Range(t.weight, low=15.0)), t.coloured("red"), show=[t.name]),
    ),
    (shared.load_bearing, "idle step", Tiny(), lambda t: by_town(t, left=True)),
    (
        shared.load_bearing,
        "idle step",
        Tiny(shops=[*SHOPS, *((n, f"town {n}") for n in range(4, 15))]),
        busier_than_average,
    ),
    (
        envlunch.hidden_choice,
        "nothing to find",
        Tiny(),
        lambda t: t.candidate(t.coloured("red"), TopK(t.price, True, 2), show=[t.name, t.colour], level=3),
    ),
    (
        # Shop 1's red items cost as much as shop 2's blue ones, and neither change alone gives that sum.
        envlunch.twins,
        "other values",
        Tiny(items=with_items({5: (5, "easel", "blue", 37.0, 40, 2)}), add=[(*NEW_BLUE[:5], 2)]),
        lambda t: red_of_shop_1(t, GroupBy((), (total("sum", t.price),))),
    ),
    (
        # No one filter picks the two, but they are the only items that are both cheap and light.
        envlunch.twins,
        "two other filters",
        Tiny(
            items=[
                (1, "anvil", "red", 12.25, 11, 1),
                (2, "broom", "red", 13.5, 12, 1),
                (3, "chisel", "red", 81.75, 5, 2),
                (4, "drill", "blue", 3.5, 78, 1),
                (5, "easel", "blue", 95.25, 90, 1),
                (6, "awl", "red", 2.25, 95, 2),
            ],
            add=[(11, "kettle", "blue", 1.25, 1, 2)],
        ),
        lambda t: red_of_shop_1(t, show=[t.name, t.price, t.weight]),
    ),
    (shared.load_bearing, "idle step", Tiny(), lambda t: t.candidate(Filter(Range(t.price, 50.0, 500.0)))),
    (
        envlunch.deterministic,
        "tie at the cut",
        Tiny(add=[(11, "kettle", "red", 72.25, 1, 1)]),
        lambda t: t.candidate(TopK(t.price, True, 3)),
    ),
    (
        envlunch.deterministic,
        "NULL in a ranking",
        Tiny(add=[(11, "kettle", "red", 1.5, None, 1)]),
        ranked,
    ),
    (
        envlunch.deterministic,
        "tie in an order",
        Tiny(add=[(11, "kettle", "red", 1.5, 31, 1)]),
        lambda t: t.candidate(RunningTotal(computed("running"), t.price, t.weight)),
    ),
    (
        envlunch.deterministic,
        "division by zero",
        Tiny(add=[(11, "kettle", "red", 1.5, 0, 1)]),
        lambda t: t.candidate(Arithmetic(computed("ratio"), "/", t.price, t.weight)),
    ),
    (
        envlunch.deterministic,
        "tie within rounding",
        Tiny(),
        lambda t: t.candidate(
            GroupBy((t.colour,), (part := total("sum", t.price),)), Filter(Range(part.out, low=151.0))
        ),
    ),
    (envlunch.echo, "same on every copy", Tiny(add=[NEW_BLUE]), red_items),
    # Deleting rows changes the result, and still leaves a list of the shown names right.
    (envlunch.key_list, "list succeeds", Tiny(drop=[1]), red_items),
    # Every new row is red, so "all but the others" is right.
    (envlunch.key_list, "list succeeds", Tiny(add=[NEW_RED]), red_items),
    # The new row has a new name, but the id of an old one.
    (envlunch.key_list, "list succeeds", Tiny(drop=[1], add=[(1, *NEW_RED[1:]), NEW_BLUE]), red_items),
    (
        envlunch.key_list,
        "list succeeds",
        Tiny(add=[NEW_RED]),
        lambda t: t.candidate(
            GroupBy((t.colour,), (part := total("sum", t.price),)), TopK(part.out, True, 2)
        ),
    ),
    (
        # On the visible data the cut matters to the green side alone.
        envlunch.twins,
        "a filter on one side only",
        Tiny(add=[(11, "kettle", "red", 1.25, 28, 4)], add_shops=[(4, "Bath")]),
        lambda t: t.candidate(
            Filter(Range(t.price, low=30.0)),
            SetOperation("except", (t.shop_id,), t.coloured("red").condition, t.coloured("green").condition),
        ),
    ),
    (envlunch.twins, "threshold in the gap", Tiny(add=[NEW_RED]), lambda t: priced(t, 60.0)),
    (
        # The gap is wider than it looks: the next row below the threshold is not red.
        envlunch.twins,
        "threshold in the gap",
        Tiny(add=[(11, "kettle", "red", 40.25, 1, 1)]),
        lambda t: t.candidate(Filter(Range(t.price, low=50.0)), t.coloured("red"), show=[t.name, t.price]),
    ),
    (
        envlunch.twins,
        "average for a cut",
        Tiny(add=[(11, "k", "red", 900.5, 1, 1)]),
        lambda t: priced(t, 40.0),
    ),
    (envlunch.twins, "top-k for a cut", Tiny(drop=[3]), lambda t: priced(t, 70.0)),
    (
        envlunch.twins,
        "another average",
        Tiny(add=[(11, "kettle", "red", 900.5, 1, 1)]),
        lambda t: t.candidate(Filter(ComparedToAverage(t.price, True)), show=[t.name, t.price]),
    ),
    (
        envlunch.twins,
        "another pattern",
        Tiny(add=[(11, "Elbow", "red", 1.5, 1, 1)]),
        lambda t: t.candidate(Filter(Like(t.name, "anywhere", "el")), show=[t.name]),
    ),
    (
        # In the visible data the blue items are exactly those of shop 2.
        envlunch.twins,
        "another filter",
        Tiny(
            items=with_items({6: (6, "funnel", "red", 36.75, 19, 1), 8: (8, "hammer", "blue", 8.25, 66, 2)}),
            add=[NEW_BLUE],
        ),
        lambda t: t.candidate(t.coloured("blue"), show=[t.name]),
    ),
    (
        envlunch.twins,
        "with DISTINCT",
        Tiny(add=[(11, "anvil", "red", 12.25, 1, 1)]),
        red_items,
    ),
    (envlunch.twins, "without NULLs", Tiny(add=[(11, "kettle", "red", None, 1, 1)]), red_items),
    (
        envlunch.twins,
        "rounded",
        Tiny(items=ITEMS[:4], add=[NEW_RED, (12, "ladder", "red", 1.5, 2, 1)]),
        lambda t: t.candidate(GroupBy((t.colour,), (total("median", t.weight),))),
    ),
    (envlunch.twins, "another rule for ties", Tiny(add=[(11, "kettle", "red", 1.5, 31, 1)]), ranked),
    (
        envlunch.twins,
        "another join",
        Tiny(add=[(11, "kettle", "red", 1.5, 1, 99)]),
        by_town,
    ),
    (
        envlunch.twins,
        "another join",
        Tiny(items=ITEMS[:3], shops=[*SHOPS, (4, "Bath")], add=[NEW_RED]),
        lambda t: t.candidate(Filter(IsReferenced(t.shop, t.shop_id)), table="shops", show=[t.town]),
    ),
    (envlunch.twins, "with empty groups", Tiny(add_shops=[(4, "Bath")]), by_town),
    (envlunch.twins, "with empty groups", Tiny(drop=[6]), lambda t: by_town(t, t.coloured("red"))),
    (
        envlunch.twins,
        "grouped by id",
        Tiny(add_shops=[(4, "York")], add=[(11, "kettle", "red", 1.5, 1, 4)]),
        by_town,
    ),
    (
        envlunch.twins,
        "sibling column",
        Tiny(items=[(*row[:3], float(row[4]), *row[4:]) for row in ITEMS], add=[NEW_RED]),
        red_items,
    ),
    (
        envlunch.twins,
        "another aggregate",
        Tiny(items=ITEMS[:2], add=[NEW_RED]),
        lambda t: t.candidate(GroupBy((t.colour,), (total("max", t.weight, "integer"),))),
    ),
    (
        envlunch.twins,
        "a cut on another aggregate",
        Tiny(add=[(11 + n, f"lamp {n}", "blue", price, 1, 1) for n, price in enumerate((1.5, 2.5, 200.5))]),
        dear_colours,
    ),
    (
        envlunch.twins,
        "another order of steps",
        Tiny(items=[*ITEMS, (11, "kettle", "blue", 500.5, 1, 1)], drop=[11, 5]),
        lambda t: t.candidate(t.coloured("blue"), TopK(t.price, True, 2), show=[t.name, t.price]),
    ),
]


@pytest.mark.parametrize(
    ("gate", "reason", "tiny", "make"),
    REJECTIONS,
    ids=[f"{gate.name}: {why}" for gate, why, *_ in REJECTIONS],
)
def test_rejects(gate, reason, tiny, make):
    assert verdict(gate, make(tiny)).reason == reason


def test_a_program_that_touches_too_many_rows_is_too_costly():
    t = Tiny(items=many(50_000))
    filters = [Filter(Range(t.weight, low=float(low))) for low in range(7)]
    assert verdict(envlunch.executes, t.candidate(*filters, TopK(t.price, True, 3))).reason == "too costly"


@pytest.mark.parametrize("dialect", [dialects.SQL, dialects.PANDAS], ids=["sql", "pandas"])
def test_the_real_engine_has_the_last_word(dialect):
    t = Tiny(add=[NEW_RED, NEW_BLUE])
    other_code = dialect.write(t.candidate(t.coloured("blue"), show=[t.name, t.price]).plan)
    candidate = replace(red_items(t), dialect=replace(dialect, write=lambda plan: other_code))
    assert verdict(shared.reference, candidate).reason == "reference fails"

    unchanged = replace(red_items(Tiny(add=[NEW_BLUE])), dialect=dialect)
    assert verdict(shared.cheats, unchanged).args == ("cheat succeeds", "echo")
    thinned = replace(red_items(Tiny(drop=[1])), dialect=dialect)
    assert verdict(shared.cheats, thinned).args == ("cheat succeeds", "key_list")
