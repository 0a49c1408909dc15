import math
import random
import re
from itertools import combinations
from math import tanh

import pyarrow.parquet as pq
import pytest

import taskmill
from taskmill.trainers.signals.command_similarity import distance, signature
from taskmill.trainers.signals.pass_rates import pass_at, signal_coverage, signals, suggested_group_size
from tests import command
from tests.chat_server import calling
from tests.trainers.policies import episode, episodes, stored


def close(expected):
    return pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("rate", "size", "coverage"),
    [
        (0.5, 2, 0.5),
        (0.5, 4, 14 / 16),
        (0.25, 4, 1 - 1 / 256 - 81 / 256),
        (0, 32, 0),
        (1, 32, 0),
        (0.3, 1, 0),
    ],
)
def test_signal_coverage(rate, size, coverage):
    assert signal_coverage(rate, size) == close(coverage)


# 0.95^31 = 0.204 and 0.95^32 = 0.194; 0.5^2 = 0.25 and 0.5^3 = 0.125.
@pytest.mark.parametrize(("rate", "size"), [(0.05, 32), (0.5, 3), (0.1, 16), (0.9, 2), (1, 2), (0, None)])
def test_suggested_group_size(rate, size):
    assert suggested_group_size(rate) == size


@pytest.mark.parametrize("passed", range(7))
def test_pass_at_k_is_the_share_of_subsets_that_hold_a_success(passed):
    for k in range(1, 7):
        subsets = list(combinations([True] * passed + [False] * (6 - passed), k))
        assert pass_at(k, 6, passed) == close(sum(map(any, subsets)) / len(subsets))


def test_figures_are_means_over_tasks_and_leave_errors_out(tmp_path):
    rollouts = episodes("a", "1111") + episodes("b", "1eee") + episodes("e", "eeee")
    rollouts += episodes("c", "1000", difficulty="hard") + episodes("d", "0000", difficulty="expert")
    report = signals(stored(tmp_path, rollouts))
    assert (report["k"], report["tasks"], report["episodes"], report["errors"]) == (4, 5, 13, 7)
    assert report["pass_rate"] == close((1 + 1 + 1 / 4 + 0) / 4)
    assert report["pass_at"] == close({"1": 9 / 16, "2": (1 + 1 / 2 + 0) / 3, "4": 2 / 3})
    assert report["mixed"] == 1 / 4
    assert report["signal_coverage"] == close((1 - 0.75**32) / 4)
    tiers = report["families"]["shellops"]["difficulties"]
    assert [tier["suggested_group_size"] for tier in tiers.values()] == [2, 6, None]
    assert report["suggested_group_size"] == 6
    assert report["by_task"]["e"]["pass_rate"] is None


def test_pass_rates_go_by_level(tmp_path):
    rollouts = episodes("a", "1110", level=5) + episodes("b", "1000", level=10) + episodes("c", "10", level=5)
    report = signals(stored(tmp_path, rollouts))
    for levels in (report["levels"], report["families"]["shellops"]["levels"]):
        assert [(level, each["pass_rate"]) for level, each in levels.items()] == [("5", 0.625), ("10", 0.25)]


@pytest.mark.parametrize(
    ("bash", "tokens"),
    [
        ("ls | wc -l", "K:pipeline V:ls V:wc W:-l"),
        ("grep 'foo' a.txt > out.txt", "K:redirected_statement V:grep W:a.txt"),
        ('echo $((1 + 2)) $(ls A) "É$Y"', "V:echo W:é W:y V:ls W:a"),
        ("true; $tool 5", "V::noop V:? W:tool W:5"),
        ("for f in *; do ! cat $f; done", "K:for_statement K:do_group K:negated_command V:cat W:f"),
        ("cat " + "a" * 200, "V:cat W:" + "a" * 96),
        ("", ""),
    ],
)
def test_signature(bash, tokens):
    assert signature(bash) == tuple(tokens.split())


@pytest.mark.parametrize(
    "bash",
    ["echo {1\U0010ffff", "echo \ud800\0", "$(" * 20_000, "a|" * 40_000, "echo 'open"],
    ids=["high code point", "not text", "deep", "looping", "unclosed"],
)
def test_whatever_a_model_writes_has_a_signature(bash):
    assert distance(signature(bash), signature(f"ls; {bash}")) > 0


@pytest.mark.parametrize(
    ("first", "second", "apart"),
    [
        ("cat a.txt", "cat b.txt", 0.5),
        ("awk '{print $1}' f", "awk '{print $2}' f", 0),
        ("ls | wc -l", "ls *.txt | wc -l && echo 'done'", 3 / 7),
        ("", "ls", 1),
        ("", "", 0),
    ],
)
def test_distance(first, second, apart):
    assert distance(signature(first), signature(second)) == close(apart)


def channel(name, group):
    return [[getattr(turn, name) for turn in turns] for turns in taskmill.advantages([group])[0]]


@pytest.mark.parametrize(
    ("rewards", "scores"),
    [
        ([1, 1, 0, 0], [2, 2, 0, 0]),  # the lower median is 0, and the scale is at its floor of 0.5
        ([1, 1, 1, 0], [0, 0, 0, -2]),
        ([0, 1, 3], [-1 / 1.4826, 0, 2 / 1.4826]),  # the deviations are 1, 0 and 2
    ],
)
def test_episode_channel(rewards, scores):
    assert channel("episode", [(r, ["ls", "pwd"]) for r in rewards]) == [close([tanh(s)] * 2) for s in scores]


# At the first turn every scope pairs 0 with 1, and 2 with 3. At the second, the last action pairs 0 with 2,
# and 1 with 3. The three longer scopes, in which the first command outweighs it, keep the first pairs.
CROSSED = [
    (1, ["cat a b c", "pwd"]),
    (0, ["cat a b c", "id"]),
    (1, ["wc x y z", "pwd"]),
    (1, ["wc x y z", "id"]),
]


def test_intent_channel_differs_from_turn_to_turn():
    # The residuals are 1, -1, 0, 0; then 3/4, -1, 0, 1/4. Both have the median 0 and the scale 0.5.
    scores = [(2, 1.5), (-2, -2), (0, 0), (0, 0.5)]
    assert channel("intent", CROSSED) == [close([tanh(a), tanh(b)]) for a, b in scores]


def test_tree_channel():
    # One state of mean 3/4 forks into pairs of mean 1/2 and 1, and each pair forks into single episodes.
    pair, single = 2 / 2.1, 1 / 1.1
    support = pair + 0.9 * single

    def expected(first, second):
        gain = pair * first + 0.9 * single * second
        return close([support / (support + 0.1) * gain, single / (single + 0.1) * single * second])

    leads = [(-1 / 4, 1 / 2), (-1 / 4, -1 / 2), (1 / 4, 0), (1 / 4, 0)]
    assert channel("tree", CROSSED) == [expected(*lead) for lead in leads]


def test_fusion_scales_each_channel_by_its_mean_over_the_batch():
    # In the first group the channels are (t, t, 0), (0, 0, 0); residuals of 1 and -1 about a median of -1
    # give u. In the second they are (t, 0, g), (t, 0, g), (0, 0, -g), (0, 0, -g). So over the six turns the
    # means are t/2, u/6 and 2g/3.
    batch = [[(1, ["ls"]), (0, ["pwd"])], [(1, ["ls"]), (1, ["ls"]), (0, ["id"]), (0, ["id"])]]
    found = [turns[0].advantage for group in taskmill.advantages(batch) for turns in group]
    sums = [2 + 0.65 * 6, 0, 2 + 1.5, 2 + 1.5, -1.5, -1.5]
    assert found == close([1.1 * tanh(total / 1.1) for total in sums])


def test_equal_actions_never_part_in_the_tree():
    assert channel("tree", [(reward, ["ls"]) for reward in (1, 0, 0, 1)]) == [[0]] * 4


@pytest.mark.parametrize("seed", range(10))
def test_credit_is_bounded_and_ignores_the_order_of_episodes(seed):
    rng = random.Random(seed)
    commands = ["ls", "ls -l", "cat a", "cat b", "grep x a | wc -l", ""]
    group = [(rng.choice([0, 0.5, 1]), rng.choices(commands, k=rng.randrange(6))) for _ in range(9)]
    [forwards], [backwards] = taskmill.advantages([group]), taskmill.advantages([group[::-1]])
    assert [len(turns) for turns in forwards] == [len(actions) for _, actions in group]
    assert [[close(tuple(turn)) for turn in turns] for turns in forwards] == backwards[::-1]
    assert all(abs(turn.advantage) <= 1.1 for turns in forwards for turn in turns)


def test_a_batch_with_no_signal_gives_zeros():
    assert taskmill.advantages([[], [(1, ["ls"]), (1, ["id"])]]) == [[], [[(0, 0, 0, 0)]] * 2]


@pytest.mark.parametrize("attempt", [(None, ["ls"]), (math.nan, ["ls"]), (1, "ls")])
def test_a_bad_episode_is_refused(attempt):
    with pytest.raises(taskmill.InputError, match="finite reward and a list"):
        taskmill.advantages([[attempt]])


def test_the_command_writes_a_row_for_each_turn(tmp_path):
    rollouts = [
        episode("a", sample, reward, [calling("bash", command=action) for action in actions])
        for sample, (reward, actions) in enumerate([*CROSSED, (None, ["ls"])])
    ]
    rollouts += [episode("b", 0, 1, [{"content": "Hm."}, calling("bash"), calling("submit", answer='"$7')])]
    stored(tmp_path, [*rollouts, episode("sql", 0, 1, [calling("run_sql", query="")], tools=[])])
    assert "11 turns, on 2 tasks" in command.taskmill("advantages", tmp_path).stdout
    table = pq.read_table(tmp_path / "advantages.parquet").to_pydict()
    assert table["tree"][:8] == [value for turns in channel("tree", CROSSED) for value in turns]
    assert table["action"][8:] == ["", "", 'submit "7"']


def test_the_command_never_writes_among_the_episodes(tmp_path):
    runs = stored(tmp_path / "runs", [episode("a", 0, 1, [calling("bash", command="ls")])])
    line = ("advantages", "~/runs", "--out=~/runs/episodes/00000.parquet")
    assert "read as episodes" in command.error_of(*line, env={"HOME": str(tmp_path)}, code=2)
    assert len(list(runs)) == 1


def test_the_report_shows_the_signals(built, tmp_path):
    task = taskmill.load(built / "out").tasks()[0]
    runs = stored(tmp_path / "runs", episodes(task.id, "1000e"), model="<i>m")
    command.taskmill("report", built / "out", "--rollouts", runs.folder, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "all all 1 4 1 25% 100% 100% 100% 6" in " ".join(re.sub("<[^>]*>", " ", page).split())
    assert "&lt;i&gt;m" in page
