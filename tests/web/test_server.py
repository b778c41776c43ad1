"""The server and its limits, with a toy in place of the game's screen."""

import asyncio
import re
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path
from shutil import which

import aiohttp
import psutil
import pytest
from yarl import URL

from tests.browser import Browser, Server, synchronous
from tests.terminal import PATIENCE

TOY = sys.executable, str(Path(__file__).with_name("toy_server.py"))


@pytest.fixture(scope="module")
def server():
    with Server("EXIT_SECONDS=0.3", program=TOY) as server:
        yield server


async def pid_of(tab):
    await tab.wait_for("}.")
    return int(re.search(r"pid (\d+)", tab.text)[1])


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_listens_on_loopback_alone(server):
    listening = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


def test_a_port_in_use_is_named(server):
    port = URL(server.links[0]).port
    second = subprocess.run([*TOY, "--port", str(port)], capture_output=True, text=True)
    assert f"UserError: can't listen on 127.0.0.1, port {port}" in second.stderr


@synchronous
async def test_the_screen_gets_its_link_query_keys_and_size_and_gives_an_ending(server):
    async with Browser() as browser:
        async with browser.session.get(server.links[1].removesuffix("/") + "?id=a+b") as page:
            assert page.url == URL(server.links[1]).with_query(id="a b")
        tab = await browser.open(page.url, size=(100, 30))
        await tab.press("s")
        await tab.wait_for("size 100x30.")
        assert "threads 1, second {'id': 'a b'}." in tab.text
        await tab.socket.send_json(["resize", {"width": 10**9, "height": -1}])
        await tab.press("s")
        await tab.wait_for("size 320x1.")
        await tab.press("q")
        assert await tab.wait_for_ending() == {"text": "Bye.", "code": "C0DE", "redirect": None}


@synchronous
async def test_a_wrong_token_and_a_foreign_origin_are_refused(server):
    link = URL(server.links[0])
    async with Browser() as browser:
        for path in "/", "/three/", "/three/socket", "/terminal/", "/page/..%2Fserver.py":
            async with browser.session.get(URL(f"{link.origin()}{path}", encoded=True)) as answer:
                assert answer.status in (403, 404), path
        for origin in "http://127.0.0.1:1", f"http://localhost:{link.port}", "null", None:
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await browser.session.ws_connect(link / "socket", origin=origin)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@synchronous
async def test_a_process_holds_no_connection_but_its_own(server):
    async with Browser() as first, Browser() as second:
        await pid_of(await first.open(server.links[0]))
        tab = await second.open(server.links[0], size=(300, 24))
        await tab.press("d")
        await tab.wait_for("listed.")
        assert tab.text.count("socket:") == 1  # for its ending
        assert len(set(re.findall(r"/dev/pt\S+|pipe:\S+", tab.text))) == 1


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("u", "Sorry, a <b>mistake</b>\\x1b"),
        ("e", "Something went wrong"),
        ("k", "Something went wrong"),
    ],
)
@synchronous
async def test_only_the_server_sees_a_traceback(server, key, text):
    before = server.errors
    async with Browser() as browser:
        tab = await browser.open(server.links[0])
        await tab.press(key)
        ending = await tab.wait_for_ending()
    assert ending["text"].startswith(text)
    assert "secret" not in tab.text + ending["text"]
    assert ("/secret/path" in server.errors.removeprefix(before)) == (key == "e")


@synchronous
async def test_a_reload_replaces_even_a_hung_process_but_another_browser_does_not(server):
    async with Browser() as browser, Browser() as other:
        old = await browser.open(server.links[0])
        await old.press("h")
        await old.wait_for("hanging.")
        await pid_of(await other.open(server.links[0]))
        pid = await pid_of(old)
        assert not has_ended(pid)
        new = await browser.open(server.links[0])
        assert "another tab" in (await old.wait_for_ending())["text"]
        assert await pid_of(new) != pid
        await until(lambda: has_ended(pid))


@pytest.mark.parametrize(
    "messages",
    [
        ["{"],
        ["[" * 60_000],
        ['["stdin", "\\ud800"]'],
        ['["focus"]'] * 50_000,
        [" " * 60_000 + "0"] * 99,
    ],
    ids=["not JSON", "deep", "not Unicode", "too many", "too much"],
)
@synchronous
async def test_bad_or_excessive_messages_end_the_visit(server, messages):
    async with Browser() as browser:
        tab = await browser.open(server.links[0])
        pid = await pid_of(tab)
        ending = asyncio.create_task(tab.wait_for_ending())
        for message in messages:
            if not tab.ending:
                await tab.socket.send_str(message)
                await asyncio.sleep(0)
        assert "more than the server accepts" in (await ending)["text"]
        await until(lambda: has_ended(pid))


@synchronous
async def test_a_message_over_the_limit_closes_the_connection(server):
    async with Browser() as browser:
        tab = await browser.open(server.links[0])
        await tab.press("q" * 70_000)
        assert await tab.wait_for_ending() is None
        assert tab.socket.close_code == aiohttp.WSCloseCode.MESSAGE_TOO_BIG


@pytest.mark.skipif(sys.platform != "linux", reason="needs the count of bytes written")
@synchronous
async def test_a_browser_that_stops_reading_blocks_only_its_own_process(server):
    async with Browser() as slow, Browser() as other:
        tab = await slow.open(server.links[0])
        process, counts = psutil.Process(await pid_of(tab)), [-1]
        await tab.press("f")

        def blocked():
            counts.append(process.io_counters().write_chars)
            assert counts[-1] < 50e6  # the kernel's buffers hold a few megabytes
            return counts[-1] > 100_000 and counts[-10:] == counts[-1:] * 10

        await until(blocked)
        await pid_of(await other.open(server.links[0]))
        await pid_of(await slow.open(server.links[0]))
        await until(lambda: has_ended(process.pid))


@synchronous
async def test_a_malformed_request_logs_no_address(server):
    with socket.create_connection(("127.0.0.1", URL(server.links[0]).port)) as client:
        client.sendall(b"GET / HTTP/1.1\r\nX-Forwarded-For 127.0.0.1\r\n\r\n")
        assert b" 400 " in client.recv(1000)
    assert "127.0.0.1" not in server.errors


@synchronous
async def test_a_full_server_is_polite_and_keeps_a_place_for_a_reload():
    with Server("--max-visitors", 1, program=TOY) as server:
        async with Browser() as first, Browser() as second:
            tab = await first.open(server.links[0])
            pid = await pid_of(tab)
            await tab.socket.close()
            await until(lambda: has_ended(pid))
            refused = await second.open(server.links[0])
            assert "all places are taken" in (await refused.wait_for_ending())["text"]
            tab = await first.open(server.links[0])
            await tab.press("q")
            await tab.wait_for_ending()
            await pid_of(await second.open(server.links[0]))


@synchronous
async def test_an_idle_visitor_gives_up_their_place():
    with Server("IDLE_SECONDS=0.2", program=TOY) as server:
        async with Browser() as browser:
            tab = await browser.open(server.links[0])
            assert "away for a long time" in (await tab.wait_for_ending())["text"]


@pytest.mark.parametrize("how", ["terminate", "kill"])
@synchronous
async def test_no_process_outlives_the_server(how):
    with Server(program=TOY) as server:
        async with Browser() as browser:
            await pid_of(tab := await browser.open(server.links[0]))
            pids = [p.pid for p in psutil.Process(server.process.pid).children(recursive=True)]
            getattr(server.process, how)()
            ending = await tab.wait_for_ending()
            await until(lambda: all(map(has_ended, pids)))
        assert len(pids) == 2
        if how == "terminate":
            assert "has stopped" in ending["text"]
            assert (server.process.wait(), server.errors) == (0, "")


@pytest.mark.skipif(not (which("nginx") and which("openssl")), reason="needs nginx and openssl")
@synchronous
async def test_the_manuals_nginx_recipe(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    certificate, key = tmp_path / "fullchain.pem", tmp_path / "privkey.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), *names, "-keyout", key, "-out", certificate], check=True)
    manual = (Path(__file__).parents[2] / "docs/web.md").read_text()
    recipe = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    with Server("--url", f"https://127.0.0.1:{port}/match/", program=TOY) as server:
        (listening,) = psutil.Process(server.process.pid).net_connections()
        recipe = recipe.replace(":8000", f":{listening.laddr.port}")
        recipe = recipe.replace("listen 443", f"listen 127.0.0.1:{port}")
        recipe = recipe.replace("/etc/letsencrypt/live/example.org", str(tmp_path))
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        paths = "".join(f"{kind}_temp_path {tmp_path};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid pid; error_log errors; events {{}}"
            f"http {{ access_log visits; {paths} {recipe} }}"
        )
        with subprocess.Popen(
            ["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "errors"]
        ) as nginx:
            try:
                await until(lambda: (tmp_path / "pid").exists())
                async with Browser(ssl.create_default_context(cafile=certificate)) as browser:
                    tab = await browser.open(server.links[0] + "?id=p1")
                    await tab.wait_for("first {'id': 'p1'}.")
                    (cookie,) = browser.session.cookie_jar
                    assert (cookie["secure"], cookie["path"]) == (True, "/match")
                    async with browser.session.get(URL(server.links[0]) / "../page/page.js") as got:
                        assert got.status == 200
                    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                        await browser.open(server.links[0], origin="https://127.0.0.1:1")
            finally:
                nginx.kill()
    assert (tmp_path / "visits").read_text() == (tmp_path / "errors").read_text() == ""
