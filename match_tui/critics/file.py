"""The file that `train` writes: NumPy arrays and a JSON header, with nothing that can run."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from match_tui.core.arrays import Array
from match_tui.core.errors import UserError
from match_tui.critics.network import Layer, Network

FORMAT = 1
MAX_BYTES = 256_000_000  # unpacked; the paper's network takes 20 kB

Kind = Literal["v", "q"]


@dataclass(frozen=True)
class CriticFile:
    subject: str
    kind: Kind
    discount: float
    reward_scale: float  # what rewards were multiplied by in training
    networks: tuple[Network, ...]


class _Version(Struct):
    format: int


class _Header(_Version):
    subject: str
    kind: Kind
    discount: Annotated[float, Meta(ge=0, le=1)]
    reward_scale: Annotated[float, Meta(gt=0)]
    depths: list[Annotated[int, Meta(ge=1, le=100)]]  # the number of layers in each network


def write_critic_file(file: CriticFile, stream: BinaryIO) -> None:
    depths = [len(network.layers) for network in file.networks]
    header = _Header(FORMAT, file.subject, file.kind, file.discount, file.reward_scale, depths)
    arrays: dict[str, Array] = {"header": np.array(msgspec.json.encode(header).decode())}
    for index, network in enumerate(file.networks):
        for depth, layer in enumerate(network.layers):
            arrays[f"weights_{index}_{depth}"] = layer.weights
            arrays[f"biases_{index}_{depth}"] = layer.biases
    np.savez(stream, allow_pickle=False, **arrays)


def read_critic_file(path: Path) -> CriticFile:
    name = repr(str(path))
    try:
        if path.is_file():
            return _parse(_read_arrays(path))
    except UserError as error:
        raise UserError(f"the critic {name} {error}") from None
    except OSError as error:
        raise UserError(f"can't read {name}: {error.strerror}") from None
    except KeyError as error:
        raise UserError(f"{name} is damaged, or not a critic: it has no array {error}") from None
    except Exception as error:  # zipfile and NumPy have a dozen ways to refuse a damaged file
        raise UserError(f"{name} is damaged, or not a critic from `train`: {error}") from None
    raise UserError(f"unknown critic {name}: give default, none, or a file from `train`")


def _read_arrays(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise UserError(f"is over the limit of {MAX_BYTES // 10**6} MB")
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} fails its checksum")
        return {
            member.filename.removesuffix(".npy"): np.lib.format.read_array(
                archive.open(member), allow_pickle=False
            )
            for member in members
            if member.filename.endswith(".npy")
        }


def _parse(arrays: dict[str, Array]) -> CriticFile:
    text = str(arrays["header"])
    if (version := msgspec.json.decode(text, type=_Version).format) > FORMAT:
        raise UserError(f"has format {version}, and this release reads up to {FORMAT}: upgrade")
    header = msgspec.json.decode(text, type=_Header)
    networks = tuple(_network(arrays, *item) for item in enumerate(header.depths))
    return CriticFile(header.subject, header.kind, header.discount, header.reward_scale, networks)


def _network(arrays: dict[str, Array], index: int, layers: int) -> Network:
    found: list[Layer] = []
    for depth in range(layers):
        weights, biases = (
            arrays[f"{part}_{index}_{depth}"].astype(np.float32, casting="same_kind")
            for part in ("weights", "biases")
        )
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise ValueError(f"layer {depth + 1} holds nan or infinity")
        outputs = 1 if depth == layers - 1 else biases.size
        inputs = found[-1].biases.size if found else weights.size // max(outputs, 1)
        if weights.shape != (outputs, inputs) or biases.shape != (outputs,):
            raise ValueError(f"layer {depth + 1} has the wrong shape")
        found.append(Layer(weights, biases))
    return Network(tuple(found))
