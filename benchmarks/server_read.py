"""Measures reading a huge table from a server that it starts: time, memory, and that nothing changed.

Run `python -m benchmarks.server_read postgres|mariadb [ROWS]` from the repository's root.
"""

import os
import subprocess
import sys
import time

from tests import database_servers

TABLES = """
    CREATE TABLE buyers (id INT PRIMARY KEY, region VARCHAR(9));
    CREATE TABLE sales (id BIGINT PRIMARY KEY, buyer_id INT, kind VARCHAR(9), qty INT, amount DECIMAL(9, 2),
        email VARCHAR(40));
    INSERT INTO buyers SELECT seq, concat('zone ', seq % 9) FROM {buyers};
    INSERT INTO sales SELECT seq, 1 + seq * 7919 % {parents}, concat('kind ', seq % 7), seq % 23,
        seq * 37 % 90000 / 100.0, concat('p', seq, '@example.org') FROM {sales}
"""
CHECKSUM = "SELECT count(*), sum(qty), sum(amount), sum(buyer_id) FROM sales"
CASES = {
    "alone": {"exclude": {"columns": ["buyers.*"]}},
    "with its parent": {},
    "with stand-ins for a column that never repeats": {"privacy": {"pseudonymise": ["email"]}},
}
READ = """
import sys
from pathlib import Path
from taskmill.generators.sources import read_sources
from taskmill.schemas.recipe import Recipe
[source] = read_sources(Recipe(sources={"databases": [sys.argv[1]]}, **%r), Path()).usable
print(*(each for each in source.decisions if "sampled" in each))
"""


def main(name: str, rows: int = 20_000_000) -> None:
    numbers = "generate_series(1::bigint, {}) AS n(seq)" if name == "postgres" else "seq_1_to_{}"
    with getattr(database_servers, name)() as server:
        sizes = {"buyers": numbers.format(rows // 20), "sales": numbers.format(rows)}
        database = server.database(TABLES.format(parents=rows // 20, **sizes))
        server.run("ANALYZE" if name == "postgres" else "ANALYZE TABLE buyers, sales", database)
        before = server.run(CHECKSUM, database)
        for case, sections in CASES.items():
            start, variables = time.monotonic(), os.environ | {"TASKMILL_PSEUDONYM_KEY": "k" * 32}
            reader = subprocess.Popen(
                [sys.executable, "-c", READ % sections, server.url(database)], env=variables
            )
            _, status, usage = os.wait4(reader.pid, 0)
            print(
                f"{case}: {time.monotonic() - start:.0f} s, {usage.ru_maxrss >> 10} MB, exit {status}",
                flush=True,
            )
        print("unchanged" if server.run(CHECKSUM, database) == before else "CHANGED")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
