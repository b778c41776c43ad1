"""`python -m benchmarks [NAME ...]` prints the tables. Each `bench_NAME.py` yields its `rows()`."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

# Every comparison is on one core, unless a row says otherwise.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(name: str) -> None:
    print(f"\n## {name.capitalize()}\n\n| Measure | Ours | Peer | Ratio | Goal |")
    print("|---|--:|---|--:|---|")
    for row in import_module(f"benchmarks.bench_{name}").rows():
        peer = f"{row.peer}: {number(row.theirs)}" if row.theirs else ""
        ratio = number(row.ours / row.theirs) if row.theirs else ""
        cells = row.what, f"{number(row.ours)} {row.unit}", peer, ratio, row.goal
        print("|", " | ".join(cells), "|", flush=True)


files = sorted(Path(__file__).parent.glob("bench_*.py"))
names = sys.argv[1:] or [file.stem.removeprefix("bench_") for file in files]
if len(names) == 1:
    print_table(names[0])
else:
    # A process each: a child's peak memory counts its parent's, and one part's heap would slow
    # the next one's garbage collection.
    for name in names:
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
