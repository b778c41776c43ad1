"""Runs each visitor's screen in a process of its own, on a pseudo-terminal (pty).

The processes are forked from a warm parent, so they share its imports and scenarios. That parent
is forked before the server starts, so it has one thread and holds no visitor's connection or data.
"""

import asyncio
import gc
import os
import signal
import socket
import stat
import sys
import termios
import traceback
import tty
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, NamedTuple

import msgspec

from match_tui.core.errors import UserError
from match_tui.text import printable

EXIT_SECONDS = 5  # that a process gets to end after its terminal closes, before it is killed
ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LC_ALL": "C.UTF-8"}


class Visitor(NamedTuple):
    target: Any  # what their link leads to, which can be anything that JSON holds
    query: dict[str, str]
    browser: str  # the same in every visit from one browser, and impossible to guess


class Ending(NamedTuple):
    """What the page shows in place of the terminal."""

    text: str
    code: str | None = None  # for the visitor to copy
    redirect: str | None = None


# Runs a visitor's screen on the current terminal. The visitor sees the message of a `UserError`.
Screen = Callable[[Visitor], Ending]

FAILED = Ending("Something went wrong on the server. Reload the page to try again.")


class Process(NamedTuple):
    """The server's side of a visitor's process. Nothing is buffered beyond what the pty holds."""

    pty: int
    report: asyncio.StreamReader  # gets the process's id on one line, and later its ending

    async def read(self) -> bytes:
        """The next output, which is empty once the process has ended."""
        loop = asyncio.get_running_loop()
        while True:
            await self._ready(loop.add_reader, loop.remove_reader)
            try:
                return os.read(self.pty, 1 << 16)
            except BlockingIOError:
                continue
            except OSError:  # Linux reports the end as an error
                return b""

    async def write(self, keys: bytes) -> None:
        loop = asyncio.get_running_loop()
        while keys:
            try:
                keys = keys[os.write(self.pty, keys) :]
            except BlockingIOError:
                await self._ready(loop.add_writer, loop.remove_writer)
            except OSError:  # the process has ended, which `read` reports
                return

    def resize(self, width: int, height: int) -> None:
        termios.tcsetwinsize(self.pty, (height, width))

    async def ending(self) -> Ending:
        data = await self.report.read()
        return msgspec.json.decode(data, type=Ending) if data else FAILED

    async def _ready(self, watch: Callable[..., None], unwatch: Callable[[int], bool]) -> None:
        watch(self.pty, (ready := asyncio.Event()).set)
        try:
            await ready.wait()
        finally:
            unwatch(self.pty)


class WarmParent:
    """Create this before starting any thread. It ends when the process that created it does."""

    def __init__(self, screen: Screen) -> None:
        self._requests, requests = socket.socketpair()
        sys.stdout.flush()
        gc.collect()
        gc.freeze()  # a collection writes to the objects that it visits, which unshares their pages
        if os.fork() == 0:
            try:
                self._requests.close()
                _fork_on_request(requests, screen)
            finally:
                os._exit(0)
        requests.close()

    @asynccontextmanager
    async def fork(self, visitor: Visitor) -> AsyncIterator[Process]:
        """On exit the terminal is closed, and the process has ended or been killed."""
        (master, slave), (ours, theirs) = os.openpty(), socket.socketpair()
        async with AsyncExitStack() as stack:
            pty = stack.enter_context(os.fdopen(master, "rb+", 0))
            report, writer = await asyncio.open_connection(sock=ours)
            stack.callback(writer.close)
            with theirs, os.fdopen(slave):
                tty.setraw(slave)  # so that early keys are neither echoed nor turned into signals
                termios.tcsetwinsize(slave, (24, 80))  # the browser reports any other size
                socket.send_fds(self._requests, [b"."], [slave, theirs.fileno()])
            writer.write(msgspec.json.encode(visitor) + b"\n")
            stack.push_async_callback(_await_exit, int(await report.readuntil()), report)
            stack.callback(pty.close)  # before that wait, since the process ends on a hang-up
            os.set_blocking(master, False)
            yield Process(master, report)


async def _await_exit(pid: int, report: asyncio.StreamReader) -> None:
    try:
        await asyncio.wait_for(report.read(), EXIT_SECONDS)
    except TimeoutError:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)


def _fork_on_request(requests: socket.socket, screen: Screen) -> None:
    """Each request carries two descriptors: a pty, and a socket for the visitor and the report."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system then removes ended children
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        with suppress(OSError):  # if the fork fails, only this visitor is turned away
            if os.fork() == 0:
                try:
                    _run_visitor(screen, *descriptors)
                finally:
                    os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _run_visitor(screen: Screen, pty: int, report: int) -> None:
    _isolate(pty, report)
    with socket.socket(fileno=report) as server:
        visitor = msgspec.json.decode(server.makefile("rb").readline(), type=Visitor)
        server.sendall(b"%d\n" % os.getpid())
        try:
            ending = screen(visitor)
        except UserError as error:
            ending = Ending(printable(f"Sorry, {error}."))
        except Exception:
            print(printable(traceback.format_exc()), file=sys.stderr, flush=True)
            ending = FAILED
        server.sendall(msgspec.json.encode(ending))


def _isolate(pty: int, report: int) -> None:
    """Make the pty this process's terminal. Errors still go to the server's standard error."""
    errors = os.dup(2)
    os.login_tty(pty)
    os.dup2(errors, 2)
    # Files that a user's code opened stay open, but visitors must not share a socket or a pipe.
    # Those are replaced, not closed, since their owners would write to whatever reused the number.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, report}:  # noqa: PTH208
        with suppress(OSError):  # the listing's own descriptor is already closed
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                os.dup2(nowhere, descriptor)
    for number in signal.SIGCHLD, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # else every visitor's threads would spin on every core
    os.environ.update(ENVIRONMENT)
    os.environ.pop("NO_COLOR", None)
