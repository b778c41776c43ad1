"""An outside environment with no picture of its own."""

import re

import gymnasium
import numpy as np
import pytest

from match_tui.core.errors import UserError
from match_tui.play.episode import Episode
from match_tui.scenarios import load_settings
from match_tui.scenes import Pixels
from tests.play.support import start

ENV = f"{__name__}:Numbers"


class Numbers(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 200, (40,))
    action_space = gymnasium.spaces.Discrete(2)
    place = 0

    def reset(self, seed=None, options=None):
        return np.arange(100, 140, dtype=np.float32), {}

    def step(self, action):
        self.place += 1
        return self.reset()[0], 0.0, False, self.place == 5, {}


def track(env):
    return "." * env.place + "@"


def image(env):
    return np.zeros((4, 6, 3), np.uint8)


def nothing(env):
    return None


def test_every_number_of_an_observation_is_in_the_panel():
    text = start(ENV, method="none").text
    assert re.findall(r"1[0-3]\d\b(?!%)", text) == [str(n) for n in range(100, 140)]


def test_one_function_draws_the_world():
    person = start(ENV, method="none", picture=f"{__name__}:track")
    assert "..@" in person.press(".", ".").text
    scene = Episode(load_settings(ENV, {"picture": image})).step.scene
    assert isinstance(scene, Pixels) and (scene.width, scene.height) == (6, 4)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (nothing, "must give text or an image of bytes, not None"),
        (lambda env: np.ones((2, 2, 3)), "of bytes"),
        (len, "raised TypeError"),
    ],
)
def test_a_picture_that_fails_is_named(picture, cause):
    with pytest.raises(UserError, match=f"the picture.* {cause}"):
        Episode(load_settings(ENV, {"picture": picture}))
