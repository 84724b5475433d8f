"""The scenes that show the effect with no hardware. The window imports this at its start, so it loads little."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hearaid.errors import InputError
from hearaid.scenes.arrange import plain_room, revised
from hearaid.scenes.contents import scene_files
from hearaid.scenes.recipe import Recipe, load_recipe
from hearaid.scenes.seating import as_conversation, retimed
from hearaid.scenes.speech import demo_voices
from hearaid.storage import user_folder

__all__ = ["DEMOS", "FIRST_DEMO", "SIMULATED_CONVERSATION", "Demo", "demo_folder", "demo_voices"]


@dataclass(frozen=True)
class Demo:
    title: str
    method: str
    """The method that the scene is there to show."""
    recipe: Recipe


_CROWD = revised(plain_room("crowd"), snr_db=-3)
_CONVERSATION = retimed(as_conversation(_CROWD), seconds=10)
FIRST_DEMO = "conversation"
DEMOS = {
    FIRST_DEMO: Demo("A conversation in a crowd", "auto", Recipe(spec=_CONVERSATION)),
    "machine": Demo(
        "Moving and covered microphones in machine noise",
        "rntf",
        Recipe(spec=revised(plain_room("machine", seed=1), snr_db=-3, sway=0.2, shaded=(2, 5, 6, 7))),
    ),
    "crowd": Demo("A talker in a crowd", "auto", Recipe(spec=_CROWD)),
}
SIMULATED_CONVERSATION = Recipe(spec=retimed(_CONVERSATION, seconds=120))
"""What the live simulated room plays: the first demo, with turns that take longer to repeat."""


def demo_folder(name: str = FIRST_DEMO) -> Path:
    """The demo's scene folder, which is simulated at the first call and then kept with the user's things."""
    folder, recipe = user_folder() / "demos" / name, DEMOS[name].recipe
    with suppress(InputError):
        if scene_files(folder) and load_recipe(folder) == recipe:
            return folder
    from hearaid.scenes.folder import write_scene

    shutil.rmtree(folder, ignore_errors=True)
    write_scene(folder, recipe)
    return folder
