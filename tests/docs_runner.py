"""Runs programs in forks of one process, which imports the libraries once for all of them.

Each line of input is a request, as JSON. Each line of output is that program's exit status.
"""

import gc
import json
import multiprocessing
import os
import runpy
import sys
from importlib import import_module
from pathlib import Path

MODULES = [
    "gymnasium",
    "match_tui.cli.run",
    "match_tui.cli.study",
    "match_tui.cli.sweep",
    "match_tui.library.environments",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "matplotlib.pyplot",
    "pandas",
    "pettingzoo",
    "scipy.special",
    "stable_baselines3",
    "torch._dynamo",  # which an optimiser imports when it is made
]


def run(folder, environment, stdout, stderr, program):
    """Runs a string as `python -c` would, and a list as a command line."""
    os.chdir(folder)
    os.environ.update(environment)
    for descriptor, path in enumerate([stdout, stderr], start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    if isinstance(program, str):
        sys.path.insert(0, "")
        exec(program, {"__name__": "__main__"})
    else:
        sys.argv = program
        runpy.run_path(str(Path(sys.executable).with_name(program[0])), run_name="__main__")


if __name__ == "__main__":
    for module in MODULES:
        import_module(module)
    gc.freeze()
    for line in sys.stdin:
        child = multiprocessing.get_context("fork").Process(target=run, args=json.loads(line))
        child.start()
        child.join()
        print(child.exitcode, flush=True)
