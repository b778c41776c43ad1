"""The page in real Chromium. The screen is read from the output that the page receives."""

import csv
import io
import time
from shutil import which
from socketserver import ThreadingMixIn
from threading import Thread
from wsgiref.simple_server import WSGIServer, make_server

import numpy as np
import pyte
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from yarl import URL

from tests.browser import Server
from tests.terminal import PATIENCE, lines_of

pytestmark = pytest.mark.skipif(not which("chromium"), reason="needs chromium")
expect.set_options(timeout=1000 * PATIENCE)

STUDY = """
scenario = "kitchen"
human = 1
max_steps = 3
id_parameter = "PROLIFIC_PID"
pages.consent = "consent.md"
conditions.paper.method = "thompson"
questions.remarks.text = "Any remarks?"
endings.finished.code = "<b>C0DE"
endings.declined.redirect = "{redirect}"
"""


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=which("chromium"), args=["--disable-gpu"])


@pytest.fixture
def recruiter():
    """The address of another site, which shows what it was told about the page before."""

    def site(request, respond):
        respond("200 OK", [("Content-Type", "text/html")])
        return [f"Referer: {request.get('HTTP_REFERER')}".encode()]

    class Site(ThreadingMixIn, WSGIServer):
        daemon_threads = True

    with make_server("127.0.0.1", 0, site, Site) as server:
        Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


class Window:
    def __init__(self, chromium, link):
        self.context = chromium.new_context(permissions=["clipboard-read", "clipboard-write"])
        self.page, self.requests, self.errors = self.context.new_page(), [], []
        self.screen = pyte.Screen(320, 100)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("websocket", self._watch)
        self.page.goto(link)

    def _watch(self, socket):
        self.screen.reset()
        feed = pyte.ByteStream(self.screen).feed
        socket.on("framereceived", lambda data: isinstance(data, bytes) and feed(data))

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in lines_of(self.screen)).rstrip()

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.text
            self.page.wait_for_timeout(50)

    def press(self, *keys, then):
        for key in keys:
            self.page.keyboard.press(key)
        self.wait_until(lambda: then in self.text)

    def paints_first_and_last_rows(self):
        """Both have text, and a black margin shows that neither is cut off."""
        pixels = np.array(Image.open(io.BytesIO(self.page.screenshot())).convert("L"))
        (rows,) = np.nonzero(pixels.any(axis=1))
        return rows.size and 4 < rows[0] < 30 and 4 < len(pixels) - rows[-1] < 50


def test_a_participant_from_consent_to_the_code(chromium, recruiter, tmp_path, cli):
    (tmp_path / "consent.md").write_text("# Welcome")
    (tmp_path / "study.toml").write_text(STUDY.format(redirect=recruiter))
    with Server("study", "serve", tmp_path / "study.toml", "--out", tmp_path / "out") as server:
        window = Window(chromium, server.link_of("p1"))
        page = window.page
        window.press(then="Do you agree")
        window.wait_until(window.paints_first_and_last_rows)
        window.press("1", "Enter", then="Round 1")
        window.press("Enter", then="step 0")
        window.press("Shift+ArrowLeft", "ArrowUp", then="step 1")

        width = window.text.index("\n")
        page.set_viewport_size({"width": 900, "height": 720})
        window.screen.reset()
        window.wait_until(lambda: 0 < window.text.find("\n") < width * 0.75)
        with page.expect_websocket():
            page.reload()
        window.press(then="step 1")
        window.press("ArrowDown", then="step 2")
        window.press("ArrowDown", then="is over")

        window.press("Enter", then="Any remarks?")
        page.evaluate("navigator.clipboard.writeText('naïve\\n<i>cook')")
        window.press("Shift+KeyA", "?", "Control+v", then="A?naïve <i>cook")
        window.press("Enter", then="Thank you")
        page.keyboard.press("Enter")
        expect(page.locator("#code")).to_have_text("<b>C0DE")
        assert {URL(url).origin() for url in window.requests} == {URL(page.url).origin()}
        assert window.errors == []

        declining = Window(chromium, server.link_of("p2"))
        declining.press(then="Do you agree")
        declining.press("2", "Enter", then="Thank you")
        declining.page.keyboard.press("Enter")
        expect(declining.page.locator("body")).to_have_text("Referer: None")
        assert server.errors == ""

    assert cli("study", "report", tmp_path / "out").status == 0

    def column(table, name):
        with (tmp_path / "out" / table).open(encoding="utf-8-sig") as file:
            return [row[name] for row in csv.DictReader(file)]

    assert column("answers.csv", "answer") == ["A?naïve <i>cook"]
    assert column("moves.csv", "action") == ["go up", "go down", "go down"]
    assert column("moves.csv", "commands") == ["2:go left", "", ""]
