"""`serve` and `study serve`, through scripted browsers."""

import re
import signal
import stat

from yarl import URL

from match_tui import Trace
from tests.browser import Browser, Server, synchronous
from tests.terminal import CTRL_C, DOWN, ENTER, UP

STUDY = """
scenario = "gridworld"
human = 1
conditions.paper.method = "thompson"
"""
FRAGILE = """
import os
from gymnasium.envs.toy_text import FrozenLakeEnv

class World(FrozenLakeEnv):
    def step(self, action):
        assert not os.path.exists("broken"), "secret"
        return super().step(action)

def policy(observation):
    return 0
"""


@synchronous
async def test_two_people_and_a_spectator_share_one_recorded_game(tmp_path):
    options = "--human", 1, "--human", 2, "--method", "none", "--record", tmp_path / "game.jsonl"
    with Server("serve", "kitchen", *options) as server:
        async with Browser() as browser, Browser() as other:
            first, second, spectator = [await browser.open(link) for link in server.links]
            await first.wait_for("Tell 2")
            await second.wait_for("Tell 1")
            moved = await other.open(server.links[1])
            assert "gone to another screen" in (await second.wait_for_ending())["text"]
            await moved.wait_for("Tell 1")
            await first.press(UP)
            await moved.press(DOWN)
            await spectator.wait_for("step 1")
            await first.press("q")
            assert "left the game" in (await first.wait_for_ending())["text"]
            server.process.send_signal(signal.SIGINT)
            assert "stopped" in (await moved.wait_for_ending())["text"]
            await spectator.wait_for_ending()
        assert (server.process.wait(), server.errors) == (0, "")
        assert "Recorded in" in server.process.stdout.read()
    assert b"game.jsonl" not in first.output + spectator.output
    trace = Trace.open(tmp_path / "game.jsonl")
    labels = {move.action: move.label for move in trace.header.stage.seats[0].moves}
    assert [labels[agent.action] for agent in trace[1].agents] == ["go up", "go down"]


@synchronous
async def test_a_blind_game_has_no_spectators_and_its_error_stays_on_the_server(
    tmp_path, monkeypatch
):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    monkeypatch.chdir(tmp_path)
    options = "--policy", "fragile:policy", "--human", 1, "--blind", "--method", "none"
    with Server("serve", "fragile:World", *options) as server:
        (link,) = server.links
        async with Browser() as browser:
            tab = await browser.open(link)
            await tab.wait_for("step 0")
            (tmp_path / "broken").touch()
            await tab.press(UP)
            ending = await tab.wait_for_ending()
        assert server.process.wait() != 0
        assert "secret" in server.errors
    assert not re.search("secret|fragile.py", tab.text + ending["text"])


@synchronous
async def test_a_study_resumes_at_the_same_link_after_its_server_is_killed(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    command = "study", "serve", tmp_path / "study.toml", "--out", tmp_path / "out"
    async with Browser() as browser, Browser() as intruder:
        with Server(*command) as server:
            tab = await browser.open(link := server.link_of("p1"))
            await tab.wait_for("Round 1")
            await tab.press(ENTER)
            await tab.wait_for("step 0")
            await tab.press(DOWN)
            await tab.wait_for("step 1")
        assert await tab.wait_for_ending() is None
        with Server(*command, port=URL(link).port) as server:
            for query, refusal in [
                ({}, "lacks your participant id"),
                ({"id": "../p1"}, "bad participant"),
                ({"id": "P1"}, "another browser"),
            ]:
                tab = await intruder.open(URL(link).with_query(query))
                assert refusal in (await tab.wait_for_ending())["text"]
                assert not tab.output
            tab = await browser.open(link)
            await tab.wait_for("step 1")
            await tab.press(CTRL_C)
            assert "progress is saved" in (await tab.wait_for_ending())["text"]

            (tmp_path / "out/participants/p1/browser").write_text("")
            await (await intruder.open(link)).wait_for("step 1")
            assert "another browser" in (await (await browser.open(link)).wait_for_ending())["text"]
        token = tmp_path / "out/.link-token"
        assert stat.S_IMODE(token.stat().st_mode) == 0o600
        token.unlink()
        with Server(*command) as server:
            assert URL(server.link_of("p1")).path != URL(link).path
            await (await intruder.open(server.link_of("p1"))).wait_for("step 1")


def test_a_damaged_token_is_never_served(cli, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / ".link-token").write_text("\n")
    assert (
        "delete the file" in cli("study", "serve", tmp_path / "study.toml", "--out", tmp_path).err
    )


def test_a_missing_extra_and_a_bad_url_are_named(cli, monkeypatch):
    assert "like https://example.org" in cli("serve", "kitchen", "--url", "example.org").err
    monkeypatch.setattr("match_tui.cli.serve.find_spec", lambda name: None)
    assert 'pip install ".[web]"' in cli("serve", "kitchen", "--human", 1).err
