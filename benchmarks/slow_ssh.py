"""A real sshd on loopback, with throwaway keys, behind a relay that makes the link slow."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread

LOOPBACK = "127.0.0.1"
BYTES_PER_SECOND = 256_000 / 8
DELAY_SECONDS = 0.150  # each way
PACKET_BYTES = 1400
SSHD = shutil.which("sshd") or shutil.which("sshd", path="/usr/sbin")
SSHD_RUNTIME = Path("/run/sshd")  # needed when run as root; the system's service would make it


@contextmanager
def slow_ssh() -> Iterator[list[str]]:
    """Yields an `ssh` command, to be followed by what it should run."""
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        for key in ("host", "user"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(keygen, check=True)
        (folder / "known").write_text(f"bench {(folder / 'host.pub').read_text()}")
        if os.geteuid() == 0 and not SSHD_RUNTIME.exists():
            SSHD_RUNTIME.mkdir(0o755)
            stack.callback(SSHD_RUNTIME.rmdir)
        port = stack.enter_context(_sshd(folder))
        relay = stack.enter_context(socket.create_server((LOOPBACK, 0)))
        Thread(target=_relay, args=(relay, port), daemon=True).start()
        options = {
            "Port": relay.getsockname()[1],
            "IdentityFile": folder / "user",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "UserKnownHostsFile": folder / "known",
            "HostKeyAlias": "bench",
            "BatchMode": "yes",
        }
        flags = (f"-o{option}={value}" for option, value in options.items())
        yield ["ssh", "-t", "-F", "none", *flags, LOOPBACK]


@contextmanager
def _sshd(folder: Path) -> Iterator[int]:
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    (folder / "config").write_text(
        f"ListenAddress {LOOPBACK}:{port}\n"
        f"HostKey {folder / 'host'}\n"
        f"AuthorizedKeysFile {folder / 'user.pub'}\n"
        f"SetEnv XDG_DATA_HOME={folder} LANG=C.UTF-8\n"
        "AuthenticationMethods publickey\n"
        "StrictModes no\n"  # the temporary folder's parent is open to all
        "PidFile none\n"
    )
    command = [str(SSHD), "-D", "-e", "-f", str(folder / "config")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if "listening" not in (said := server.stderr.readline()):
                raise RuntimeError(f"sshd didn't start: {said}")
            yield port
        finally:
            server.terminate()


def _relay(relay: socket.socket, port: int) -> None:
    with suppress(OSError):
        while True:
            ends = relay.accept()[0], socket.create_connection((LOOPBACK, port))
            for source, sink in (ends, ends[::-1]):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                packets: SimpleQueue[tuple[float, bytes]] = SimpleQueue()
                Thread(target=_take, args=(source, packets), daemon=True).start()
                Thread(target=_deliver, args=(packets, sink), daemon=True).start()


def _take(source: socket.socket, packets: SimpleQueue[tuple[float, bytes]]) -> None:
    """Accepts everything at once, as a router with a deep queue does."""
    free_at = 0.0
    with suppress(OSError):
        while data := source.recv(PACKET_BYTES):
            free_at = max(free_at, time.monotonic()) + len(data) / BYTES_PER_SECOND
            packets.put((free_at + DELAY_SECONDS, data))
    packets.put((0.0, b""))


def _deliver(packets: SimpleQueue[tuple[float, bytes]], sink: socket.socket) -> None:
    with sink, suppress(OSError):
        for due, data in iter(packets.get, (0.0, b"")):
            time.sleep(max(0.0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)
