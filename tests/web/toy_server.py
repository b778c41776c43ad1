"""Serves a screen that obeys one-letter keys. Arguments such as `IDLE_SECONDS=1` change limits."""

import os
import signal
import socket
import sys
import threading
from pathlib import Path

import click

from match_tui.cli.serve import server_options
from match_tui.core.errors import UserError
from match_tui.web import processes, server
from match_tui.web.processes import Ending, WarmParent

SIMULATOR = socket.socketpair()  # as a user's environment might hold


def say(text):
    os.write(1, f"{text}\r\n".encode())


def screen(visitor):
    say(f"pid {os.getpid()}, threads {threading.active_count()}, {visitor.target} {visitor.query}.")
    while key := os.read(0, 1).decode():
        match key:
            case "s":
                say("size {}x{}.".format(*os.get_terminal_size(0)))
            case "d":
                links = [path for path in Path("/proc/self/fd").iterdir() if path.exists()]
                say(" ".join(str(link.readlink()) for link in links) + " listed.")
            case "f":
                while True:
                    say("x" * 10_000)
            case "h":
                signal.signal(signal.SIGHUP, signal.SIG_IGN)
                say("hanging.")
                signal.pause()
            case "u":
                raise UserError("a <b>mistake</b>\x1b")
            case "e":
                raise RuntimeError("/secret/path")
            case "k":
                os.kill(os.getpid(), signal.SIGKILL)
            case "q":
                return Ending("Bye.", "C0DE")
    return None


@click.command
@click.argument("limits", nargs=-1)
@server_options
def main(limits, **options):
    for name, value in (limit.split("=") for limit in limits):
        setattr(server if hasattr(server, name) else processes, name, float(value))

    def announce(address):
        print(f"{address}/one/ {address}/two/\nCtrl-C", flush=True)

    server.serve(WarmParent(screen), {"one": "first", "two": "second"}, options["server"], announce)


if __name__ == "__main__":
    sys.exit(main())
