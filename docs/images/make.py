"""Takes the README's pictures from the real app: `python docs/images/make.py`."""

import asyncio
from pathlib import Path

from camera import photograph
from msgspec.structs import replace
from PIL import Image

from match_tui.play.episode import Episode
from match_tui.play.game import Game
from match_tui.records import Opening
from match_tui.scenarios import load_settings
from match_tui.ui.app import MatchApp
from match_tui.ui.launch import ScreenOptions, begin_game, start

FOLDER = Path(__file__).parent
SIZE = 128, 41


def moment(scenario, steps, hierarchies):
    """The first seed and step with one of these hierarchies, in which the top agent is obeyed."""
    settings = load_settings(scenario, {})
    for seed in range(100):
        episode = Episode(replace(settings, seed=seed))
        while not (step := episode.advance()).done and step.step < steps.stop:
            obeyed = [c.speaker for c in step.commands if c.fate == "followed"]
            telling = step.hierarchy in hierarchies and step.hierarchy[0][0] in obeyed
            if telling and step.step in steps:
                return seed, step.step
    raise SystemExit(f"no seed of {scenario} shows such a hierarchy")


def jump(step):
    return f"g {' '.join(str(step))} enter"


BY_SKILL = [((3,), (2,), (1,), (0,)), ((3,), (2,), (0, 1))]
GRID_SEED, GRID_STEP = moment("gridworld", range(10, 18), BY_SKILL)
KITCHEN_SEED, KITCHEN_STEP = moment("kitchen", range(90, 200), [((0,), (1,)), ((1,), (0,))])
# Keys, and the milliseconds for which the frame after them stays. A `*` repeats to the end.
GRID = [
    ("", 1200),
    ("* .", 260),
    ("", 2200),
    (jump(GRID_STEP), 900),
    ("1 w", 3800),
    ("4 i", 1100),
    ("m u t e", 700),
    ("enter", 1200),
    ("* .", 70),
    ("", 3500),
]
KITCHEN = [(jump(KITCHEN_STEP), 0)]
SPECIALISTS = [("r", 0), *[("n r", 0)] * 9, ("1 T", 0)]


async def film(scenario, script, **settings):
    game = Game(load_settings(scenario, settings), record=False)
    options = ScreenOptions(paused=True)
    controller = start(begin_game(game, Opening(), None, 0, options), None, 0, options)
    app, frames, stills = MatchApp(controller), [], {}
    async with app.run_test(size=SIZE) as pilot:

        async def shoot(keys, milliseconds):
            await pilot.press(*keys)
            while controller.events or controller.ui.run or not controller.idle:
                await asyncio.sleep(0.01)
            await pilot.pause(0.2 if keys else 1)
            frames.append((photograph(app), milliseconds))
            stills.setdefault(controller.actions.frame.step.step, frames[-1][0])

        for keys, milliseconds in script:
            await shoot(keys.removeprefix("* ").split(), milliseconds)
            while keys.startswith("*") and not controller.actions.frame.step.done:
                await shoot(keys.split()[1:], milliseconds)
    return stills, frames


stills, _ = asyncio.run(film("kitchen", KITCHEN, seed=KITCHEN_SEED))
stills[KITCHEN_STEP].save(FOLDER / "kitchen.png", optimize=True)
frames = asyncio.run(film("gridworld", SPECIALISTS, specialists=True))[1]
frames[-1][0].save(FOLDER / "trust-map.png", optimize=True)
stills, frames = asyncio.run(film("gridworld", GRID, seed=GRID_SEED))
still = stills[GRID_STEP]
still.save(FOLDER / "screen.png", optimize=True)
# One palette for all frames, so that each stores only what changed.
palette = still.quantize(96, Image.Quantize.MAXCOVERAGE)
first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame, _ in frames)
durations = [milliseconds for _, milliseconds in frames]
first.save(FOLDER / "demo.gif", save_all=True, append_images=rest, duration=durations, loop=0)
