"""What passes between a game and a viewer in another process, and the viewer's end of it.

A message is its length in four bytes, then MessagePack that is decoded into a stated type. The
viewer sends a `Join` and then requests. The game sends `Steps` and snapshots, and last a `Goodbye`.
"""

import os
import socket
from contextlib import suppress
from dataclasses import replace as replace_field
from functools import lru_cache
from pathlib import Path
from threading import Thread
from typing import IO, Any

from msgspec import Struct, msgpack
from msgspec.structs import force_setattr, replace
from platformdirs import user_state_path

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play.requests import Connection, Ended, Remote, Request
from match_tui.play.snapshot import History, Snapshot
from match_tui.records import Stage, Step
from match_tui.version import VERSION

LONGEST_REQUEST, LONGEST_UPDATE = 2**16, 2**28  # bytes
STEPS_AT_ONCE = 100
SAME_STAGE = Stage("", ())  # stands for the stage that was sent last, which may hold a large map
DECODED_STEPS = 256  # that a viewer keeps; the others stay encoded, at a fifth of the size


class Join(Struct, frozen=True):
    release: str
    seat: int | None = None  # by default, the first that is free
    watch: bool = False
    visitor: bool = False


class Steps(Struct, frozen=True, tag=True):
    """Steps from the index `first` on, each already filtered for the viewer's seat."""

    first: int
    encoded: list[bytes]


class Goodbye(Struct, frozen=True, tag=True):
    reason: str
    ended: bool = False  # the host has quit, and nothing went wrong


JOIN, _STEP = msgpack.Decoder(Join), msgpack.Decoder(Step)
REQUESTS: msgpack.Decoder[Request] = msgpack.Decoder(Remote)


class SocketConnection(Connection):
    """A viewer's way to the game at `path`. It keeps its own copy of the steps."""

    def __init__(
        self, path: Path, seat: int | None = None, watch: bool = False, visitor: bool = False
    ) -> None:
        super().__init__()
        self._link = socket.socket(socket.AF_UNIX)
        try:
            self._link.connect(str(path))
            write(self._link, Join(VERSION, seat, watch, visitor))
        except OSError:
            self._link.close()
            raise UserError("the game has ended") from None
        Thread(target=self._listen, name="connection", daemon=True).start()

    def send(self, request: Request) -> None:
        with suppress(OSError):  # the listening thread reports the end
            write(self._link, request)

    def close(self) -> None:
        hang_up(self._link)

    def _listen(self) -> None:
        steps, stage, goodbye = _Steps(), SAME_STAGE, Goodbye("the game has ended")
        updates = msgpack.Decoder(
            Steps | Snapshot | Goodbye, dec_hook=lambda _, length: History(steps.read, length)
        )
        with suppress(OSError, ValueError), self._link.makefile("rb") as stream:
            while not isinstance(message := read(stream, updates, LONGEST_UPDATE), Goodbye):
                if isinstance(message, Steps):
                    steps = steps if message.first else _Steps()
                    steps.encoded += message.encoded
                else:
                    stage = stage if message.stage == SAME_STAGE else message.stage
                    self.receive(replace(message, stage=stage))
            goodbye = message
        self.receive((Ended if goodbye.ended else UserError)(goodbye.reason))


class _Steps:
    def __init__(self) -> None:
        encoded: list[bytes] = []
        self.encoded = encoded
        self.read = lru_cache(DECODED_STEPS)(lambda at: _with_tuples(_STEP.decode(encoded[at])))


def socket_folder() -> Path:
    """Only this account can enter it, so only this account can join a game.

    The runtime folder would be removed at logout, under a game that goes on in tmux. Machines
    may share a home folder, but not a socket, so each machine has a folder of its own.
    """
    folder = user_state_path("match-tui", appauthor=False) / socket.gethostname()[:12]
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        if folder.stat().st_uid != os.getuid():
            raise UserError(f"{folder} belongs to another account")
    except OSError as error:
        raise UserError(f"can't keep games' sockets in {folder}: {error.strerror}") from None
    return folder


def running_games() -> list[Path]:
    """The sockets that answer. A host that was killed leaves one that doesn't."""
    running = []
    for path in sorted(socket_folder().iterdir()):
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.settimeout(1)
            probe.connect(str(path))
            running.append(path)
    return running


def write(link: socket.socket, message: Struct) -> None:
    """A `History` goes as its length, since `write_snapshot` sends the steps before it."""
    data = msgpack.encode(message, enc_hook=len)
    link.sendall(len(data).to_bytes(4) + data)


def write_snapshot(link: socket.socket, snapshot: Snapshot, sent: Snapshot | None) -> None:
    """First the steps that came after the snapshot `sent`, or all if the view has changed."""
    steps = snapshot.branch.steps
    known = len(sent.branch.steps) if sent and sent.branch.steps.read is steps.read else 0
    for first in range(known, len(steps), STEPS_AT_ONCE):
        write(link, Steps(first, [*map(msgpack.encode, steps[first : first + STEPS_AT_ONCE])]))
    same = sent is not None and sent.stage == snapshot.stage
    write(link, replace(snapshot, stage=SAME_STAGE) if same else snapshot)


def read[T](stream: IO[bytes], decoder: msgpack.Decoder[T], longest: int) -> T:
    """Raises `OSError` if the connection has ended, and `ValueError` for a bad message."""
    length = int.from_bytes(stream.read(4))
    if length > longest:
        raise ValueError(f"a message of {length} bytes is over the limit of {longest}")
    if not length or len(data := stream.read(length)) < length:
        raise ConnectionError("the connection has ended")
    return _with_tuples(decoder.decode(data))


def hang_up(link: socket.socket) -> None:
    """Closing alone wouldn't wake a thread that waits on the socket."""
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
    link.close()


def _with_tuples[T](value: T) -> T:
    """Actions have no stated type, so their tuples are decoded as lists. This restores them."""
    restored: Any = value
    match value:
        case Steps() | tuple([float(), *_]):
            pass
        case Struct():
            for name in value.__struct_fields__:
                if not isinstance(field := getattr(value, name), str | int | float | None):
                    force_setattr(value, name, _with_tuples(field))
        case Override(action=action, commands=commands):
            restored = replace_field(
                value, action=_with_tuples(action), commands=_with_tuples(commands)
            )
        case dict():
            restored = {key: _with_tuples(item) for key, item in value.items()}
        case list() | tuple() if not hasattr(value, "_fields"):
            restored = tuple(map(_with_tuples, value))
    return restored
