from datetime import date, datetime

import pytest

from tests.generators.sources.reading import has_decision, read_text, values


def column_of(folder, cells, name="v", separator="\t"):
    rows = [f"who{separator}{name}{separator}n", *(f"p{separator}{cell}{separator}1" for cell in cells)]
    source = read_text(folder, "\n".join(rows))
    return source, values(source)[name]


@pytest.mark.parametrize(
    ("cells", "expected", "decision"),
    [
        (["1", "NA", "-3", "#N/A"], [1, None, -3, None], "2 placeholders"),
        (["1.5", "2", "inf", "1e3"], [1.5, 2.0, None, 1000.0], "1 placeholder"),
        (["9007199254740993", "1"], [9007199254740993, 1], None),
        (["1.0", "2.0"], [1, 2], None),
        (["1,234.5", "(20)", "\u22123"], [1234.5, -20.0, -3.0], "'1,234.5' as 1234.5"),
        (["1.234,5", "0,25"], [1234.5, 0.25], "'1.234,5' as 1234.5"),
        (["1,234", "12"], [1234, 12], "'1,234' as 1234"),
        (["1\u00a0234", "12"], [1234, 12], "as 1234"),
        (["\uff11\uff12", "3"], [12, 3], "as 12"),
        (["New\u00a0York"], ["New York"], "no-break"),
        (["$5.50", "-$2"], [5.5, -2.0], "sign $"),
        (["12%", "7.5 %"], [12.0, 7.5], "sign %"),
        (["$ -", "$ 5.50", "$ (3.00)"], [0.0, 5.5, -3.0], "sign $"),
        (["12,- kr", "13,50 kr"], [12.0, 13.5], "sign kr"),
        (["5 kg", "6.5kg"], [5.0, 6.5], "sign kg"),
        (["#####", "#NV", "2"], [None, None, 2], "2 placeholders"),
        (["1.234", "999"], [1.234, 999.0], "'1.234' for a decimal mark"),
        ([*map(str, range(60)), "pending"], [*range(60), None], "'pending' for a missing value"),
        (['="0123"', "'0124"], ["0123", "0124"], "leading zeros"),
        (["31JAN2024", "2024-Jan-31", "2024年1月31日", "31.01.2024."], [date(2024, 1, 31)] * 4, None),
        (["Wed Jan 31 13:05:00 2024", "1/31/2024 1:05 p.m."], [datetime(2024, 1, 31, 13, 5)] * 2, None),
        (["TRUE", "false", "NA"], [True, False, None], "1 placeholder"),
        (["2024-01-31", "null"], [date(2024, 1, 31), None], "1 placeholder"),
        (["31/01/2024", "2/3/2024"], [date(2024, 1, 31), date(2024, 3, 2)], "day first"),
        (["1/31/24", "2/3/99"], [date(2024, 1, 31), date(1999, 2, 3)], "two-digit"),
        (["Jan 5, 2024", "6 March 2023"], [date(2024, 1, 5), date(2023, 3, 6)], None),
        (["1/13/2024 12:05 AM"], [datetime(2024, 1, 13, 0, 5)], "month first"),
        (["2024-01-01T01:30:00+02:00"], [datetime(2023, 12, 31, 23, 30)], "UTC"),
        ([" a ", "", "None", "NA"], ["a", None, "None", "NA"], None),
    ],
)
def test_a_column_gets_one_type(tmp_path, cells, expected, decision):
    source, found = column_of(tmp_path, cells)
    assert [(type(value), value) for value in found] == [(type(value), value) for value in expected]
    assert decision is None or has_decision(source, decision)


@pytest.mark.parametrize(
    ("name", "cells", "decision"),
    [
        ("v", ["02134", "10001"], "leading zeros"),
        ("v", ["01/02/2024", "03/04/2024"], "day or month comes first"),
        ("v", ["13/02/2024", "02/13/2024"], "no one order"),
        ("v", ["2023-02-30", "2023-01-01"], "no one order"),
        ("v", ["1/13/55", "1/14/56"], "century"),
        ("v", ["1", "2", "3", "4", "<5"], "'<5' is no number"),
        ("v", ["9" * 20, "1", "2"], "more digits than an integer holds"),
        ("v", ["$1", "€2"], "mixes units"),
        ("v", ["5%", "0.07"], "mixes units"),
        ("v", ["1,5", "2.5"], "decimal marks"),
        ("v", ["$5", "$6", "free"], "'free' is no number"),
        ("v", [*map(str, range(60)), "<5"], "'<5' is no number"),
        ("v", [*map(str, range(1100, 1160)), "bbbb"], "'bbbb' is no number"),
        ("v", ["24-01-31", "24-02-15"], "may not be a year"),
        ("v", ["1.2.10", "2.13.12"], "may not be a year"),
        ("v", ["31. Januar 2024", "1. März 2024"], "no date of a known form"),
        ("v", ["+14155550100", "+14155550101"], None),
        ("v", ["99999999999999999999", "1"], None),
        ("version", ["1.10", "1.1"], None),
    ],
)
def test_what_could_be_misread_stays_text(tmp_path, name, cells, decision):
    source, found = column_of(tmp_path, cells, name)
    assert found == cells
    assert decision is None or has_decision(source, decision)


def test_another_column_settles_the_decimal_mark(tmp_path):
    assert values(read_text(tmp_path, "a;b\n1.234;0,5\n2.500;1,5"))["a"] == [1234, 2500]
    assert values(read_text(tmp_path, "a;b\n1.234;0.5\n2.500;1.5"))["a"] == [1.234, 2.5]
    unsettled = read_text(tmp_path, "a;b\n1.234;x\n2.500;y")
    assert values(unsettled)["a"] == ["1.234", "2.500"]
    assert has_decision(unsettled, "decimal or group thousands")


def test_day_numbers_are_dates_only_under_a_date_name(tmp_path):
    found = values(read_text(tmp_path, "order_date,salary,paid_to_date\n44269,44269,44269\n"))
    assert found == {"order_date": [date(2021, 3, 14)], "salary": [44269], "paid_to_date": [44269]}
