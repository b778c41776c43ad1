import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from match_tui.core.errors import UserError
from match_tui.critics import file as critic_file
from match_tui.scenarios.critics import SHIPPED, Encoding, Recipe, load_critics

SAMPLE = Path(__file__).with_name("format-1.npz")
RECIPE = Recipe("sample", [Encoding(np.asarray, lambda action: action[None])])


def changed_copy(path, header=None, **arrays):
    with np.load(SHIPPED / "reference.npz") as file:
        contents = dict(file) | arrays
    contents["header"] = json.dumps(json.loads(str(contents["header"])) | (header or {}))
    np.savez(path, **{name: array for name, array in contents.items() if array is not None})
    return path


def test_a_file_of_format_1_opens_with_its_discount_and_reward_scale():
    """It holds Q = (relu(s + 2a) + 3·relu(1 − s) + 0.5), for rewards times 10."""
    (critic,) = load_critics(SAMPLE, RECIPE)
    assert (critic.discount, critic.reward_scale) == (0.9, 10)
    values = critic(np.array([[2.0, -1.0]]), np.array([[0, 0], [1, 1]]))
    assert values.ravel() == pytest.approx([0.25, 0.65, 0.45, 0.75])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"header": {"format": 2, "kind": "new"}}, "has format 2"),
        ({"header": {"subject": "cartpole"}}, "trained for 'cartpole', not 'reference'"),
        ({"header": {"depths": []}}, "trained for 0 players"),
        ({"header": {"discount": 7}}, "discount"),
        ({"header": {"reward_scale": 0}}, "reward_scale"),
        ({"header": {"kind": "q"}}, "20 inputs, not 22"),
        ({"weights_0_0": np.zeros((64, 7))}, "7 inputs, not 20"),
        ({"weights_0_1": np.zeros((64, 7))}, "layer 2 has the wrong shape"),
        ({"biases_0_2": np.array([np.nan])}, "layer 3 holds nan"),
        ({"biases_0_2": np.array(["1"])}, "damaged"),
        ({"biases_0_1": None}, "no array 'biases_0_1'"),
    ],
)
def test_a_damaged_or_mismatched_file_is_refused(cli, tmp_path, changes, cause):
    path = changed_copy(tmp_path / "critic.npz", **changes)
    finished = cli("run", "reference", "--critic", path, "--method", "thompson", "--episodes", 2)
    assert finished.status == 2
    assert cause in finished.err
    assert "critic.npz" in finished.err


def test_a_critic_of_another_listener_is_refused(cli):
    finished = cli("run", "cartpole", "--listener", 2, "--critic", SHIPPED / "cartpole-p1.npz")
    assert finished.status == 2
    assert "'cartpole, listener P1', not 'cartpole, listener P2'" in finished.err


@given(st.data())
def test_a_cut_or_altered_file_is_refused_or_reads_the_same(tmp_path_factory, data):
    whole, path = SAMPLE.read_bytes(), tmp_path_factory.getbasetemp() / "altered.npz"
    at = data.draw(st.integers(0, len(whole) - 1))
    path.write_bytes(whole[:at])
    with pytest.raises(UserError, match=r"altered\.npz"):
        load_critics(path, RECIPE)
    path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
    try:
        (critic,) = load_critics(path, RECIPE)
    except UserError:
        return
    assert critic(np.array([[2.0]]), np.array([[1]])) == pytest.approx(0.45)


class LeavesMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_never_runs_code(cli, tmp_path):
    mark = tmp_path / "ran"
    path = changed_copy(tmp_path / "critic.npz", biases_0_0=np.array([LeavesMark(mark)]))
    assert cli("run", "reference", "--critic", path).status == 2
    assert not mark.exists()


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(critic_file, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "big.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", bytes(2 * 10**6))
    with pytest.raises(UserError, match="over the limit of 1 MB"):
        load_critics(tmp_path / "big.npz", RECIPE)


def test_without_torch_the_worlds_run_and_train_says_how_to_install_it(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
from match_tui.cli import cli, main
for world in "cartpole", "reference", "generic":
    cli(["run", world, "--method", "thompson", "--episodes", "1"], standalone_mode=False)
sys.argv = ["match-tui", "train", "cartpole"]
main()
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.stdout.count("thompson") == 3
    assert done.returncode == 2
    assert "pip install torch" in done.stderr
    assert not list(tmp_path.iterdir())
