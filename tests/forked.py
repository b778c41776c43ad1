"""Starts the command line by a fork, which saves each test the half second of its imports.

A parent process, which runs this file, imports the program once. For each request it forks a
waiter, which forks the program and reports first its process id and then its exit status.
"""

import atexit
import fcntl
import gc
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import termios
from contextlib import suppress
from functools import cache
from pathlib import Path

IMPORTED = [f"cli.{name}" for name in ("watch", "join", "replay", "sweep", "study")]
IMPORTED += ["scenarios.outside", "ui.launch", "ui.app", "ui.browser.app", "ui.study.launch"]


class Forked:
    """Like a `Popen` of match-tui in a new session, with `terminal` as its standard streams."""

    def __init__(self, arguments, setup, terminal, env, cwd, controlling):
        self._waiter, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        with theirs:
            socket.send_fds(_parent(), [b"."], [terminal, theirs.fileno()])
        request = [arguments, setup, env, str(Path(cwd or ".").absolute()), controlling]
        self._waiter.send(json.dumps(request).encode())
        self._waiter.settimeout(60)
        self.pid, self.returncode = int(self._waiter.recv(20)), None

    def poll(self):
        if self.returncode is None and select.select([self._waiter], [], [], 0)[0]:
            self.wait()
        return self.returncode

    def wait(self):
        if self.returncode is None:
            self.returncode = int(self._waiter.recv(20))
            self._waiter.close()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            try:
                os.kill(self.pid, number)
            except ProcessLookupError:
                self.wait()

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _parent():
    """The socket for requests. The parent ends when it is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs)
    atexit.register(lambda: (ours.close(), process.wait()))
    return ours


def _reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _wait_for_request():
    """Returns only in a new waiter, with its terminal and its socket."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, _reap)
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.close()
            return descriptors[0], socket.socket(fileno=descriptors[1])
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _run(terminal, test):
    arguments, setup, env, cwd, controlling = json.loads(test.recv(1 << 20))
    if pid := os.fork():
        os.close(terminal)
        test.send(b"%d" % pid)
        test.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    test.close()
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    for stream in range(3):
        os.dup2(terminal, stream)
    os.close(terminal)
    if controlling:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__ = [
        os.fdopen(stream, mode, buffering=1, closefd=False) for stream, mode in enumerate("rww")
    ]
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path[:0] = [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv = ["match-tui", *arguments]
    exec(setup, {})
    try:
        pkgutil.resolve_name("match_tui.cli:main")()
    except SystemExit as ending:
        # Tearing the modules down would copy every page that the fork shares with its parent.
        atexit.register(os._exit, ending.code or 0)


if __name__ == "__main__":
    for module in IMPORTED:
        pkgutil.resolve_name(f"match_tui.{module}")
    gc.freeze()
    _run(*_wait_for_request())
