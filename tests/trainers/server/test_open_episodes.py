"""Who gets a place on a full server."""

from types import SimpleNamespace

import pytest
from fastapi import HTTPException

from taskmill.trainers.server import heartbeat
from taskmill.trainers.server.open_episodes import SILENT_CLIENT_SECONDS, UNKNOWN_CLIENT_SECONDS, OpenEpisodes
from tests.engines.samples import needs_sandbox, wait_for
from tests.episodes.test_episode import episode


def full_server(client):
    clock = SimpleNamespace(now=0)
    episodes = OpenEpisodes(1, 3600, lambda: clock.now)
    return episodes, clock, episodes.open(episode, client)["id"]


def test_a_live_client_keeps_its_idle_episodes_and_a_dead_one_loses_them():
    episodes, clock, held = full_server("first")
    clock.now = 3000
    episodes.heard_from("first")
    with pytest.raises(HTTPException, match="429: 1 episodes are open"):
        episodes.open(episode, "restarted")
    clock.now += SILENT_CLIENT_SECONDS + 1
    episodes.open(episode, "restarted")
    with pytest.raises(HTTPException, match="404"):
        episodes.step(held, {}, None)


def test_a_client_without_heartbeats_has_longer():
    episodes, clock, held = full_server(None)
    clock.now = UNKNOWN_CLIENT_SECONDS - 1
    with pytest.raises(HTTPException, match="429"):
        episodes.open(episode)
    clock.now += 2
    assert episodes.open(episode)["id"] != held


@needs_sandbox
def test_no_episode_is_opened_while_the_memory_is_used_up(monkeypatch):
    from taskmill.engines.shell.session import ShellSession
    from taskmill.schemas.workspace import Workspace

    monkeypatch.setenv("TASKMILL_MEMORY_GB", "0.003")
    episodes = OpenEpisodes(10, 3600)
    with ShellSession(Workspace(), trusted=False) as shell:
        shell.run("true")
        with pytest.raises(HTTPException, match=r"429.*TASKMILL_MEMORY_GB"):
            episodes.open(episode)
    episodes.open(episode)


def test_heartbeats_last_as_long_as_an_episode(monkeypatch):
    monkeypatch.setattr(heartbeat, "HEARTBEAT_SECONDS", 0.01)
    pulse, beats, opened = heartbeat.Heartbeat(), [], episode()
    pulse.add(opened, lambda: beats.append(1))
    wait_for(lambda: len(beats) > 2)
    del opened
    wait_for(lambda: not pulse._running)
