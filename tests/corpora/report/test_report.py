import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from taskmill import InputError, load
from taskmill.corpora.report import render_report, write_report
from taskmill.corpora.report.page import SECTIONS
from taskmill.corpora.verify import check_files
from taskmill.schemas.source import SkippedSource
from tests.corpora.drafts import (
    NAMES,
    SHARD,
    SQL,
    flip_a_byte,
    hold,
    recipe,
    rejection,
    released,
    sources,
    task,
)

PLACES = ("title", "environment", "prompt", "reason", "detail", "key", "cell", "skipped")


def markup(place):
    return f"\"'><script>document.title='ran'<\\/script><img src=x><marquee>{place}"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.text += " "

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    """The report of a held second version, with markup wherever a user's text can be."""
    out, name = tmp_path_factory.mktemp("marked"), markup("environment")
    released(out)
    dropped = rejection("executes", markup("reason"), environment=name, detail=markup("detail") + "\u202e")
    names = [*NAMES, name]
    folder = released(
        out,
        names=names,
        recipe=recipe(name=markup("title")),
        sources=sources(names, skipped=(SkippedSource("bad", markup("skipped").replace("/", ""), "empty"),)),
        tasks=[task(own, 0, question=f"{markup('prompt')} {own}") for own in names],
        rejections=[replace(dropped, candidate=json.dumps({markup("key"): markup("cell") + "\ud800"}))],
    ).folder
    hold(folder, name, "executes")
    return write_report(load(folder))


def check_text_is_text(page):
    assert not {tag for tag, _ in page.elements} & {"script", "img", "marquee"}
    assert [place for place in PLACES if f"<img src=x><marquee>{place}" not in page.text] == []
    assert "detail\\u202e" in page.text
    assert {section.name for section in SECTIONS} <= set(page.values("id"))


def test_markup_stays_text_and_nothing_is_fetched(marked_up):
    source = marked_up.read_text("utf-8")
    page = Page(source)
    check_text_is_text(page)
    assert any(content.startswith("default-src 'none'") for content in page.values("content"))
    assert not page.values("src") and not re.search(r"url\(|@import", source)
    assert set(page.values("href")) <= {"data:,", *(f"#{name}" for name in page.values("id"))}


@pytest.fixture
def chromium():
    for program in filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        run = subprocess.run([program, "--version"], capture_output=True, text=True)
        if run.returncode == 0 and "snap" not in run.stdout:
            return program
    pytest.skip("Chromium is not installed, or only as a snap, which cannot read temporary files")


def test_a_real_browser_reads_it_the_same_way(chromium, marked_up, tmp_path):
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", "--enable-logging=stderr", *(f"--disable-{x}" for x in quiet)]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [chromium, *flags, f"--user-data-dir={tmp_path}", "--dump-dom", marked_up.as_uri()]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True)
    check_text_is_text(Page(run.stdout))
    assert ":CONSOLE" not in run.stderr  # where a request or a script that the policy blocked would show


@pytest.mark.parametrize(("gate", "cell"), [("informative", "20%"), ("source", "stopped")])
def test_a_hold_points_at_its_cell_of_the_heat_map(folder, gate, cell):
    hold(folder, "shop", gate)
    source = render_report(load(folder))
    assert "This version is held" in source and f"shop at {gate}" in Page(source).text
    [row] = re.findall(r'href="#(at-\w+)"', source)
    assert re.search(rf'<tr id="{row}">\s*<th[^>]*>shop</th>\s*<td class="lost blamed"[^>]*>{cell}<', source)


def test_the_figures_are_the_versions_own(original):
    text = Page(render_report(load(original))).text
    for expected in (
        "48 tasks 49 candidates in this build 98% of them accepted 6 sources 14 of 14 expectations met",
        f"{SQL} 24 accepted of 25 proposed",
        "executes 0 25 informative 1 24 cheats 0 24",
        "shop 20% 80%",
        "empty informative 1 shop number 0",
        "6 easy 6 medium 6 hard 6 expert 4 skeletons 4 effective number 25% in the commonest",
        "filter 12 50%",
    ):
        assert expected in text


def test_operators_take_the_place_of_kinds_and_samples_come_from_train(tmp_path):
    tasks = [replace(task(name, 0), spec={"operators": ["join", "join", name]}) for name in NAMES]
    corpus = load(released(tmp_path, tasks=tasks).folder)
    text = Page(render_report(corpus)).text
    assert "Operator Tasks Share join 6 100%" in text
    assert {made.split for made in corpus.tasks() if made.id in text} == {"train"}


def test_a_damaged_older_version_does_not_stop_the_report(out, folder):
    newer = released(out, each=1).version
    assert folder.name in render_report(load(out))
    flip_a_byte(folder / SHARD)
    source = render_report(load(out))
    assert newer in source and folder.name not in source


def test_it_is_written_beside_a_version_and_never_into_one(out, folder, tmp_path):
    assert write_report(load(folder)) == out / "reports" / f"{folder.name}.html"
    assert write_report(load(out), tmp_path) == tmp_path / f"{folder.name}.html"
    for inside in (folder, folder / "tasks" / "report.html"):
        with pytest.raises(InputError, match="versions never change"):
            write_report(load(out), inside)
    assert check_files(load(out)) == []
