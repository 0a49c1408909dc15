import pytest

from taskmill.corpora.audit.canonical_sql import canonical, keys_in_any_dialect

JOIN = "SELECT a.name, SUM(b.total) spent FROM people a JOIN orders b ON a.id=b.person WHERE a.city = 'Oslo'"
GROUPED = f"{JOIN} GROUP BY a.name HAVING spent > 10 ORDER BY spent DESC LIMIT 3"

# A task's query, and a benchmark's.
SAME = [
    (GROUPED, f"{GROUPED.upper()} ;"),
    (
        GROUPED,
        'select sum(total), [name] from `orders` as T2 inner join "people" T1 on T2.person=T1.id\n'
        'where city="Oslo" group by 2 having 10.0 < sum(T2.total) order by 1 desc limit 3; -- done',
    ),
    (JOIN, "SELECT name, sum(total) FROM people, orders WHERE (city = 'Oslo') AND people.id = orders.person"),
    (
        "WITH big AS (SELECT city, COUNT(*) AS n FROM people GROUP BY city) SELECT city FROM big WHERE n > 5",
        "SELECT x.c FROM (SELECT city c, count(1) k FROM people GROUP BY c) x WHERE x.k > 5",
    ),
    (
        "WITH a AS (SELECT x + 1 AS y FROM t), b AS (SELECT * FROM a) SELECT MAX(y) FROM b",
        "WITH p(q) AS (SELECT 1 + x FROM t), r AS (SELECT * FROM p) SELECT MAX(r.q) FROM r",
    ),
    (
        "SELECT SUM(x) AS x FROM t GROUP BY g HAVING SUM(x) > 3",
        "SELECT SUM(x) FROM t GROUP BY g HAVING SUM(x) > 3",
    ),
    ("SELECT id FROM t WHERE YEAR(day) = 2020", "SELECT id FROM t WHERE strftime('%Y', day) = '2020'"),
    ("SELECT id FROM t WHERE EXTRACT(MONTH FROM d) = 1", "SELECT id FROM t WHERE strftime('%m', d) = '01'"),
    ("SELECT STRFTIME(d, '%Y-%m') FROM t", "SELECT strftime('%Y-%m', d) FROM t"),
    ("SELECT id FROM t WHERE d >= DATE '2020-01-01'", "SELECT id FROM t WHERE d >= '2020-01-01'"),
    ("SELECT a / b FROM t ORDER BY a NULLS LAST", "SELECT CAST(a AS REAL) / b FROM t ORDER BY a ASC"),
    (
        "SELECT id FROM t WHERE name ILIKE '%a%' AND ok = TRUE",
        "SELECT id FROM t WHERE ok = 1 AND name LIKE '%A%'",
    ),
    ("SELECT name FROM t GROUP BY id, name", "SELECT name FROM t GROUP BY id"),
    (
        "SELECT a FROM t WHERE b IN (1, 2) AND c BETWEEN 3 AND 4",
        "SELECT a FROM t WHERE c>=3 AND c<=4 AND b IN (2,1)",
    ),
    ("SELECT a FROM t LEFT JOIN u USING (k)", "SELECT t.a FROM t LEFT OUTER JOIN u ON t.k = u.k"),
    (
        "SELECT a AS x FROM t UNION SELECT b FROM u ORDER BY x",
        "SELECT a FROM t UNION SELECT b FROM u ORDER BY 1",
    ),
]
CHANGES = [
    ("'Oslo'", "'Bergen'"),
    ("SUM", "AVG"),
    (" JOIN", " LEFT JOIN"),
    ("b.person", "b.seller"),
    ("> 10", ">= 10"),
    ("> 10", "< 10"),
    ("= 'Oslo'", "<> 'Oslo'"),
    (" DESC", ""),
    ("LIMIT 3", "LIMIT 4"),
    ("SELECT", "SELECT DISTINCT"),
    ("SUM(b", "SUM(DISTINCT b"),
    ("orders", "returns"),
    ("BY a.name", "BY a.name, a.id"),
]


@pytest.mark.parametrize(("ours", "theirs"), SAME)
def test_another_spelling_has_the_same_key(ours, theirs):
    assert canonical(theirs).key in keys_in_any_dialect(ours)


@pytest.mark.parametrize("change", CHANGES)
def test_another_query_has_another_key(change):
    assert canonical(GROUPED.replace(*change)).key not in keys_in_any_dialect(GROUPED)


@pytest.mark.parametrize(
    "text", ["", "SELECT (", "DROP TABLE t", "SELECT 1; SELECT 2", f"SELECT {'(' * 2000}"]
)
def test_what_is_not_one_query_has_none(text):
    assert canonical(text) is None
