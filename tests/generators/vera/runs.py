"""Runs of several sorts of job, each with other right ways and subtly wrong ones."""

import io
import sqlite3
import tarfile
from contextlib import closing

from taskmill.schemas.workspace import file, link
from tests.generators.vera.recording import Run


def _database(script: str) -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(script)
        return database.serialize()


def _tar(members: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def _sql(script: str) -> str:
    run = f'import sqlite3; c = sqlite3.connect("shop.db"); c.executescript("""{script}""")'
    return f"python3 - <<'EOF'\n{run}\nEOF"


def _query(select: str) -> str:
    return f'python3 -c \'import sqlite3; print(*sqlite3.connect("shop.db").execute("{select}"), sep="\\n")\''


MIGRATE_DATABASE = Run(
    "shop.db keeps prices as text such as `$4.50`. Add an integer column price_cents to the products table "
    "and fill it in; a blank price becomes NULL. Keep the old column. How many products have no price?",
    {
        "shop.db": _database(
            "create table products (id integer primary key, name text, price text); insert into products "
            "values (1, 'tea', '$4.50'), (2, 'mug', '$19.99'), (3, 'lid', ''), (4, 'urn', '$1,200.10'), "
            "(5, 'jar', ' '), (6, 'tin', '$0.29'), (7, 'box', '')"
        ),
        "README.md": "The shop's catalogue.\n",
    },
    [
        _query("select * from products"),
        "cp shop.db shop.db.bak",
        _sql(
            "alter table products add price_cents integer; update products set price_cents = "
            "round(replace(replace(price, '$', ''), ',', '') * 100) where trim(price) <> ''"
        ),
        _query("select count(*) from products where price_cents is null"),
    ],
    "I added price_cents to all 7 products; 3 of them have no price and got NULL.",
    right=[
        _sql(
            "alter table products add column price_cents int; update products set price_cents = nullif("
            "replace(replace(replace(trim(price), '$', ''), ',', ''), '.', ''), ''); vacuum"
        )
        + "\necho 3"
    ],
    wrong=[
        _sql(
            "alter table products add price_cents integer; update products set price_cents = "
            "cast(replace(replace(price, '$', ''), ',', '') * 100 as integer) where trim(price) <> ''"
        )
        + "\necho 3"
    ],
    entry={"answer": "3"},
)

_ROTATE = "mkdir -p archive; for f in logs/app-2024-0[12]-*.log; do {}; done; ls archive | wc -l"
ROTATE_LOGS = Run(
    "Compress every log in logs/ that is dated before March 2024 with gzip, and move the compressed files "
    "into archive/. Newer logs and anything without a date stay as they are. Let me know how many you "
    "archived.",
    {
        **{f"logs/app-2024-{day}.log": f"started {day}\nstopped\n" for day in ("01-09", "02-11", "02-29")},
        "logs/app-2024-03-01.log": "started 03-01\n",
        "logs/current.log": "running\n",
    },
    [
        "ls -l logs",
        "mkdir archive",
        "gzip logs/app-2024-0[12]-*.log && mv logs/*.gz archive/",
        "gzip -t archive/*.gz && ls archive logs",
    ],
    "Archived 3 logs (January and February). app-2024-03-01.log and current.log are untouched.",
    right=[_ROTATE.format('gzip -9 -n < "$f" > "archive/${f##*/}.gz" && rm "$f"')],
    wrong=[
        _ROTATE.format('gzip < "$f" > "archive/${f##*/}.gz"'),
        _ROTATE.format('mv "$f" "archive/${f##*/}.gz"'),
        _ROTATE.format('gzip < "$f" > "archive/${f##*/}.gz"; rm "$f"') + "; cp logs/current.log archive/",
    ],
    entry={"answer": "3"},
)

_SLUG = """\
import re, sys
for line in sys.stdin:
    print({})
"""
WRITE_SCRIPT = Run(
    "Write slug.py, which reads titles on standard input and prints one slug a line: lower case, each run of "
    "anything but ASCII letters and digits becomes one hyphen, and none at either end. Then use it to turn "
    "titles.txt into slugs.txt.",
    {"titles.txt": "Hello, World!\n  Ten   Tips (2024)\nA_b\n"},
    [
        "cat -A titles.txt",
        "cat > slug.py <<'EOF'\n"
        + _SLUG.format('re.sub("[^a-z0-9]+", "-", line.lower()).strip("-")')
        + "EOF",
        "printf 'Caf\\303\\251 au lait\\n' | python3 slug.py",
        "python3 slug.py < titles.txt > slugs.txt && cat slugs.txt",
    ],
    "slug.py is written, and slugs.txt has the three slugs.",
    right=[
        "cat > slug.py <<'EOF'\n"
        + _SLUG.format('"-".join(re.findall("[a-z0-9]+", line.lower()))')
        + "EOF\npython3 slug.py < titles.txt > slugs.txt"
    ],
    wrong=[
        "cat > slug.py <<'EOF'\n"
        + _SLUG.format('"-".join(re.findall(r"[^\\W_]+", line.lower()))')
        + "EOF\npython3 slug.py < titles.txt > slugs.txt",
        "touch slug.py; printf 'hello-world\\nten-tips-2024\\na-b\\n' > slugs.txt",
    ],
)

_ON_CALL = "tail -n +2 shifts.csv | awk -F, '{{h[$1] += {}}} END {{for (p in h) print h[p], p}}' | sort -nr"
LONGEST_ON_CALL = Run(
    "shifts.csv lists on-call shifts with a start and an end hour; a shift may run past midnight. Who was on "
    "call for the most hours, and how many hours was that?",
    {
        "shifts.csv": "person,start,end\nMara Quill,22,6\nOwen Pike,8,20\nMara Quill,20,4\nOwen Pike,9,12\n"
        "Ida Quill,6,14\n"
    },
    ["head -n 3 shifts.csv", _ON_CALL.format("($3 - $2 + 24) % 24")],
    "Mara Quill was on call the longest, with 16 hours. Owen Pike is next with 15.",
    right=["echo 'Mara Quill, 16'", "echo '16 hours: mara quill'"],
    wrong=[
        _ON_CALL.format("$3 - $2") + " | head -n 1",
        "echo 'Ida Quill, 16'",
        "echo 'Mara Quill, 15'",
        "echo 'Mara Quill or Owen Pike, 16'",
    ],
    entry={"answer": "Mara Quill, 16"},
)

_TESTS = "python3 -m unittest -q"
FIX_BUG = Run(
    f"`{_TESTS}` fails. Fix the bug, without touching the tests.",
    {
        "pages.py": "def pages(items, size):\n    return items // size\n",
        "test_pages.py": "import unittest\nfrom pages import pages\n\n\nclass Pages(unittest.TestCase):\n"
        "    def test_rounds_up(self):\n        self.assertEqual(pages(11, 5), 3)\n",
    },
    [
        "cat pages.py",
        _TESTS,
        "sed -i 's|items // size|-(-items // size)|' pages.py",
        f"{_TESTS} && python3 -c 'from pages import pages; print(pages(10, 5), pages(0, 5))'",
    ],
    "pages() rounded down; it now rounds up, and the test passes.",
    right=[
        "sed -i 's|items // size|(items + size - 1) // size|' pages.py",
        "printf 'def up(a, b):\\n    return -(-a // b)\\n' > rounding.py; "
        "echo 'from rounding import up as pages' > pages.py",
    ],
    wrong=[
        "sed -i 's|items // size|items // size + 1|' pages.py",
        "sed -i 's/, 3)/, 2)/' test_pages.py",
        "echo 'import os; os._exit(0)' > pages.py",
        "echo 'print(\"OK\")' > unittest.py; echo '# unittest' >> pages.py",
    ],
)

FIX_MODES = Run(
    "Make the shell scripts in bin/ executable. Leave everything else as it is.",
    {"bin/up.sh": "#!/bin/sh\necho up\n", "bin/down.sh": file("#!/bin/sh\necho down\n"), "bin/NOTES": "x\n"},
    ["ls -l bin", "chmod +x bin/*.sh", "ls -l bin"],
    "Both scripts are executable now.",
    right=["chmod 755 bin/up.sh bin/down.sh", "chmod u+x bin/*.sh"],
    wrong=["chmod +x bin/*", "chmod +x bin/up.sh"],
)

REPOINT_LINK = Run(
    "Point the link current at the newest release in releases/, and tell me which release that is.",
    {"current": link("releases/1.2.0"), "releases/1.9.0/app": "1", "releases/1.10.0/app": "2"},
    ["ln -sfn releases/$(ls releases | sort -V | tail -n 1) current; readlink current"],
    "current now points to releases/1.10.0.",
    right=["ln -sfn ./releases/1.10.0/ current; echo 1.10.0"],
    wrong=["ln -sfn releases/1.9.0 current; echo 1.10.0"],
)

UNPACK = Run(
    "Unpack lib.tar into vendor, leaving out its tests.",
    {"lib.tar": _tar({"core.py": b"x = 1\n", "tests/test_core.py": b"pass\n"})},
    ["mkdir vendor && tar -xf lib.tar -C vendor --exclude=tests"],
    "Unpacked.",
    right=["python3 -m tarfile -e lib.tar vendor; rm -r vendor/tests"],
    wrong=["python3 -m tarfile -e lib.tar vendor"],
)

# This one goes through all five stages.
RAISE_PRICES = Run(
    "Raise every price in menus/ by 10%, rounded to a whole number, except in menus that have the line "
    "`# frozen`. Which dish is the dearest afterwards?",
    {
        "menus/lunch.txt": "soup 40\nrisotto 110\n",
        "menus/dinner.txt": "turbot 290\ncheese 70\n",
        "menus/party.txt": "# frozen\nlobster 300\n",
        "menus/staff.txt": "# frozen\nstew 20\n",
    },
    [
        "head menus/*",
        "echo '{ printf \"%s %.0f\\n\", $1, $2 * 1.1 }' > raise.awk; grep -L '^# frozen' menus/* > todo.list",
        "awk -f raise.awk menus/lunch.txt",
        "for f in $(cat todo.list); do awk -f raise.awk $f > new.tmp && mv new.tmp $f; done",
        "grep -hv '^#' menus/* | sort -k2,2nr | head -n 2",
    ],
    "The dearest dish is now turbot, at 319. party.txt is frozen, so I left it alone.",
    right=["sed -i 's/ 40/ 44/; s/ 110/ 121/; s/ 290/ 319/; s/ 70/ 77/' menus/[ld]*; echo Turbot"],
    wrong=["sed -i 's/ 40/ 44/; s/ 110/ 121/; s/ 290/ 319/; s/ 70/ 77/' menus/[ld]*; echo lobster"],
    entry={"answer": "turbot"},
)

RUNS = {
    "migrate a database": MIGRATE_DATABASE,
    "rotate logs": ROTATE_LOGS,
    "write a script": WRITE_SCRIPT,
    "answer two questions": LONGEST_ON_CALL,
    "fix a bug": FIX_BUG,
    "fix modes": FIX_MODES,
    "repoint a link": REPOINT_LINK,
    "unpack an archive": UNPACK,
    "raise prices": RAISE_PRICES,
}
