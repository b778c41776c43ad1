"""ONNX files. onnxruntime runs only its own operators, so no code of the file's."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from match_tui.core.arrays import Array
from match_tui.core.errors import UserError
from match_tui.outside.formats.graph import Graph, Input
from match_tui.outside.formats.network import Outputs
from match_tui.outside.views import Player

TYPES = {"float": "float32", "double": "float64"}  # NumPy knows ONNX's other names


def load(path: Path, extras: Sequence[str], player: Player) -> "OnnxGraph":
    return OnnxGraph(path, player)


class OnnxGraph(Graph):
    def __init__(self, path: Path, player: Player) -> None:
        self.path, self.session = path, _open(path)
        self.names = [output.name for output in self.session.get_outputs()]
        super().__init__([*map(_input, self.session.get_inputs())], player)

    def __reduce__(self) -> Any:
        return OnnxGraph, (self.path, self.player)  # a worker opens a session of its own

    def evaluate(self, arrays: Sequence[Array]) -> Outputs:
        feed = {each.name: array for each, array in zip(self.inputs, arrays, strict=True)}
        return dict(zip(self.names, map(np.asarray, self.session.run(None, feed)), strict=True))


def _open(path: Path) -> Any:
    # Unless told otherwise before it is imported, onnxruntime reports on its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # --jobs spreads the work, and results stay the same
    options.log_severity_level = 4  # whatever fails is raised
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        # Its message begins with a status, the path, and at times a place in its own source.
        cause = re.sub(r"^.* failed:(/\S+:\d+ .*?\) )?", "", str(error).partition("\n")[0]).strip()
        raise UserError(f"it is damaged, or onnxruntime can't run it: {cause}") from None


def _input(declared: Any) -> Input:
    kind = declared.type.removeprefix("tensor(").removesuffix(")")
    if TYPES.get(kind, kind) not in np.sctypeDict:
        raise UserError(f"its input {declared.name!r} is a {declared.type}, not made of numbers")
    shape = tuple(n if isinstance(n, int) and n > 0 else None for n in declared.shape)
    return Input(declared.name, shape, np.dtype(TYPES.get(kind, kind)))
