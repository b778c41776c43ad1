"""Serves the page, and bridges each visitor's WebSocket to the terminal of their process.

The browser's terminal is xterm.js, from the static files of textual-serve, whose protocol this
follows. Output is binary. The browser sends `["stdin", keys]` and `["resize", size]` as JSON.
"""

import asyncio
import hashlib
import logging
import secrets
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from socket import gethostname
from typing import Any, NamedTuple

import msgspec
from aiohttp import WSMsgType, web
from aiohttp.http import HttpProcessingError
from yarl import URL

from match_tui.core.errors import UserError
from match_tui.ui.terminal.link import RECEIPT
from match_tui.web.processes import FAILED, Ending, Process, Visitor, WarmParent

MAX_WIDTH, MAX_HEIGHT = 320, 100
MAX_MESSAGE_BYTES = 64 * 1024
# Each message counts as at least MIN_MESSAGE_BYTES, so the rate limits their number too.
BYTES_PER_SECOND, BURST_SECONDS, MIN_MESSAGE_BYTES = 32 * 1024, 4, 64
HEARTBEAT_SECONDS, CLOSE_SECONDS, IDLE_SECONDS = 20, 5, 30 * 60
RETURN_SECONDS = 30  # for which a place is kept after a disconnection, so that a reload finds it

PAGE, COOKIE = Path(__file__).with_name("page"), "match-tui-browser"
HEADERS = {
    # xterm.js writes its own style sheets.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the link is a secret
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

FULL = Ending("Sorry, all places are taken at the moment. Please reload the page in a few minutes.")
NO_COOKIE = Ending("This page needs a cookie to recognise you. Please allow it, and reload.")
REPLACED = Ending("You have opened this link in another tab, so you can close this one.")
IDLE = Ending("You were away for a long time. Reload the page to go on.")
REFUSED = Ending("Your browser sent more than the server accepts. Reload the page to go on.")
STOPPED = Ending("The server has stopped. Please try again later.")


class ServerOptions(NamedTuple):
    host: str
    port: int
    url: str | None  # where visitors reach the server, if that is through a proxy
    max_visitors: int


def serve(
    parent: WarmParent,
    links: dict[str, Any],
    options: ServerOptions,
    ready: Callable[[str], None],
    failed: Callable[[], object] = lambda: False,
) -> None:
    """Serve until SIGINT, SIGTERM or `failed`. `links` has each link's target, by its token.

    `ready` is called with the server's address, to which a link adds `/TOKEN/`.
    """
    asyncio.run(_Server(parent, links, options).run(ready, failed))


class _Server:
    def __init__(self, parent: WarmParent, links: dict[str, Any], options: ServerOptions) -> None:
        self.parent, self.links, self.options = parent, links, options
        self.places: dict[bytes, _Bridge] = {}  # by visitor

    async def run(self, ready: Callable[[str], None], failed: Callable[[], object]) -> None:
        app = web.Application()
        app.router.add_static("/terminal", str(files("textual_serve") / "static"))
        app.router.add_static("/page", PAGE)
        app.router.add_get("/{token}/socket", self.connect)
        app.router.add_get("/{token}{slash:/?}", self.page)
        app.on_response_prepare.append(_add_headers)
        (logger := logging.getLogger(__name__)).addFilter(_without_address)
        runner = web.AppRunner(app, access_log=None, logger=logger, shutdown_timeout=CLOSE_SECONDS)
        await runner.setup()
        host, port, url, _ = self.options
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise UserError(f"can't listen on {host}, port {port}: {error.strerror}") from None
        stop = asyncio.Event()
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        host = gethostname() if host in ("", "0.0.0.0", "::") else host
        ready(url or str(URL.build(scheme="http", host=host, port=runner.addresses[0][1])))
        while not (stop.is_set() or failed()):
            await asyncio.sleep(0.2)
        await asyncio.gather(*(bridge.end(STOPPED) for bridge in self.places.values()))
        await runner.cleanup()

    async def page(self, request: web.Request) -> web.Response:
        self._target(request)
        if not request.match_info["slash"]:  # the page's own addresses are relative to it
            raise web.HTTPFound(URL(f"./{request.url.name}/").with_query(request.query))
        response = web.Response(body=(PAGE / "index.html").read_bytes(), content_type="text/html")
        public = URL(self.options.url or "/")
        response.set_cookie(
            COOKIE,
            request.cookies.get(COOKIE) or secrets.token_hex(16),
            max_age=90 * 24 * 3600,
            path=public.raw_path,  # not the link's own, since a study can get a new link
            secure=public.scheme == "https",
            httponly=True,
            samesite="Lax",
        )
        return response

    async def connect(self, request: web.Request) -> web.WebSocketResponse:
        target, url = self._target(request), self.options.url
        origins = [f"http://{request.host}", *([str(URL(url).origin())] if url else [])]
        if request.headers.get("Origin") not in origins:
            print("match-tui: refused another origin; behind a proxy, give --url", file=sys.stderr)
            raise web.HTTPForbidden(text="The page and the WebSocket must have the same origin.")
        socket = web.WebSocketResponse(
            heartbeat=HEARTBEAT_SECONDS,
            autoping=False,  # so that pings count towards the rate
            compress=False,
            max_msg_size=MAX_MESSAGE_BYTES,
        )
        await socket.prepare(request)
        ending: Ending | None = NO_COOKIE
        if cookie := request.cookies.get(COOKIE):
            browser = hashlib.sha256(ascii(cookie).encode()).hexdigest()
            ending = await self._visit(socket, Visitor(target, dict(request.query), browser))
        with suppress(OSError):  # the browser has gone, or it no longer reads
            async with asyncio.timeout(CLOSE_SECONDS):
                if ending:
                    await socket.send_json(["ending", ending._asdict()])
                await socket.close()
        if request.transport and request.transport.get_write_buffer_size():
            request.transport.abort()  # closing would wait for a browser that no longer reads
        return socket

    async def _visit(self, socket: web.WebSocketResponse, visitor: Visitor) -> Ending | None:
        place = msgspec.json.encode(visitor)
        earlier = self.places.get(place)
        if earlier is None and len(self.places) >= self.options.max_visitors:
            return FULL
        bridge = self.places[place] = _Bridge(socket)
        ending = None
        try:
            if earlier:
                await earlier.end(REPLACED)
            return (ending := await bridge.run(self.parent, visitor))
        finally:
            kept = 0 if ending else RETURN_SECONDS
            asyncio.get_running_loop().call_later(kept, self._release, place, bridge)

    def _release(self, place: bytes, bridge: _Bridge) -> None:
        if self.places.get(place) is bridge:
            del self.places[place]

    def _target(self, request: web.Request) -> Any:
        if (token := request.match_info["token"]) not in self.links:
            raise web.HTTPNotFound(text="This link isn't valid. Check that you copied all of it.")
        return self.links[token]


class _Bridge:
    """One connection. Each direction waits for its receiver, so a slow one uses no more memory."""

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket, self.ended = socket, asyncio.Event()
        self.interruption: asyncio.Future[Ending | None] = asyncio.Future()

    async def run(self, parent: WarmParent, visitor: Visitor) -> Ending | None:
        """Returns None if the browser disconnects."""
        try:
            async with parent.fork(visitor) as process:
                parts = self._send_output(process), self._take_input(process)
                tasks = [self.interruption, *map(asyncio.create_task, parts)]
                done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in pending:
                    task.cancel()
                await asyncio.gather(*tasks[1:], return_exceptions=True)
                return next(task for task in tasks if task in done).result()
        except ConnectionError:
            return None
        except (OSError, EOFError) as error:
            logging.getLogger(__name__).error("can't run a visitor's process", exc_info=error)
            return FAILED
        finally:
            self.ended.set()

    async def end(self, ending: Ending) -> None:
        if not self.interruption.done():
            self.interruption.set_result(ending)
        await self.ended.wait()

    async def _send_output(self, process: Process) -> Ending:
        while output := await process.read():
            await self.socket.send_bytes(output)
        return await process.ending()

    async def _take_input(self, process: Process) -> Ending | None:
        clock = asyncio.get_running_loop().time
        paid_until = clock()  # when all messages so far would have come, at the permitted rate
        try:
            async with asyncio.timeout(IDLE_SECONDS) as idle:
                async for message in self.socket:
                    text = message.data if message.type is WSMsgType.TEXT else "[]"
                    size = max(len(text), MIN_MESSAGE_BYTES)
                    paid_until = max(paid_until, clock()) + size / BYTES_PER_SECOND
                    if paid_until > clock() + BURST_SECONDS or message.type is WSMsgType.BINARY:
                        return REFUSED
                    match msgspec.json.decode(text):
                        case ["stdin", str(keys)]:
                            await process.write(keys.encode())
                            if keys != RECEIPT:
                                idle.reschedule(clock() + IDLE_SECONDS)
                        case ["resize", {"width": int(width), "height": int(height)}]:
                            process.resize(
                                min(max(width, 1), MAX_WIDTH), min(max(height, 1), MAX_HEIGHT)
                            )
        except TimeoutError:
            return IDLE
        except ValueError, RecursionError:
            return REFUSED
        return None


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _without_address(record: logging.LogRecord) -> bool:
    """aiohttp's messages name the client's address, and its parser's errors quote the request."""
    record.msg, record.args = "match-tui: the server could not handle a visitor", ()
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
