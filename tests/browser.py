"""A server in a process of its own, and a scripted stand-in for a browser."""

import asyncio
import os
import re
import subprocess
from functools import wraps
from tempfile import TemporaryFile

import aiohttp
import pyte
from yarl import URL

from tests.terminal import MATCH_TUI, PATIENCE, lines_of


def synchronous(test):
    """Lets pytest run an `async def` test."""
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


class Server:
    """`Server("study", "serve", ...)` runs match-tui; `program` runs something else."""

    def __init__(self, *arguments, program=MATCH_TUI, port=0):
        self._errors = TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*program, *map(str, arguments), "--port", str(port)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
        )
        self.links = []
        while "Ctrl-C" not in (line := self.process.stdout.readline()):
            assert line, self.errors
            self.links += re.findall(r"http\S+", line)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        self._errors.close()

    @property
    def errors(self):
        return os.pread(self._errors.fileno(), 1 << 20, 0).decode()

    def link_of(self, participant):
        return self.links[0].removesuffix("ID") + str(participant)


class Tab:
    """Speaks the page's protocol, and answers status requests as xterm.js does."""

    def __init__(self, socket, size):
        self.socket, self.output, self.ending = socket, bytearray(), None
        self._screen, self._shown = pyte.Screen(*size), 0
        self._stream = pyte.ByteStream(self._screen)

    @property
    def text(self):
        self._stream.feed(bytes(self.output[self._shown :]))
        self._shown = len(self.output)
        return "\n".join(lines_of(self._screen))

    async def press(self, *keys):
        for key in keys:
            await self.socket.send_json(["stdin", key])

    async def read(self):
        """The next output, or None once the connection has closed."""
        try:
            async with asyncio.timeout(PATIENCE):  # `receive`'s own would restart at each ping
                message = await self.socket.receive()
        except TimeoutError:
            raise AssertionError(f"gave up waiting; the screen shows:\n{self.text}") from None
        if message.type is aiohttp.WSMsgType.TEXT:
            self.ending = message.json()[1]
        if message.type is not aiohttp.WSMsgType.BINARY:
            return None
        self.output += message.data
        await self.press(*["\x1b[0n"] * self.output[-len(message.data) - 3 :].count(b"\x1b[5n"))
        return message.data

    async def wait_for(self, text):
        while text not in self.text:
            assert await self.read() is not None, f"{self.ending}\n{self.text}"

    async def wait_for_ending(self):
        while await self.read() is not None:
            pass
        await self.socket.close()
        return self.ending


class Browser:
    """It keeps its cookies."""

    def __init__(self, ssl=True):
        connector = aiohttp.TCPConnector(ssl=ssl)
        self.session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.CookieJar(unsafe=True)
        )

    async def __aenter__(self):
        return self

    async def __aexit__(self, *error):
        await self.session.close()

    async def open(self, link, size=(80, 24), origin=None):
        async with self.session.get(link := URL(link), raise_for_status=True) as page:
            await page.read()
        socket = await self.session.ws_connect(
            (link / "socket").with_query(link.query), origin=origin or str(link.origin())
        )
        await socket.send_json(["resize", {"width": size[0], "height": size[1]}])
        return Tab(socket, size)
