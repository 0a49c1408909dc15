"""A recorded command is split into its parts, whatever it holds."""

import pytest

from taskmill.generators.vera.parse_commands import programs, segments


@pytest.mark.parametrize(
    ("command", "parts"),
    [
        ("cd café && ./prüfen 東京 > é.txt; ls # fertig", ["cd café", "./prüfen 東京 > é.txt", "ls"]),
        ("cd a && make 2>&1 | tail -n 3", ["cd a", "make 2>&1 | tail -n 3"]),
        ("make || true\nls", ["make || true", "ls"]),
        ("echo 'open; ls", ["echo 'open; ls"]),
        pytest.param(" && ".join(["ls"] * 1_500), ["ls"] * 1_500, id="a long chain"),
    ],
)
def test_a_command_is_split_into_its_parts(command, parts):
    assert segments(command) == parts


def test_programs_keep_their_spelling():
    assert programs("./prüfen $(ls) | wc -l") == {"prüfen", "ls", "wc"}
