"""`hearaid test take`: the trials, in a terminal."""

import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from hearaid.errors import Cancelled, InputError
from hearaid.settings.presets import load_settings
from hearaid.workbench.detached_player import DetachedPlayer
from hearaid.workbench.listening_tests.sitting import GRADES, LETTERS, Sitting, Trial
from hearaid.workbench.playlist import PlayerControls

if TYPE_CHECKING:
    from hearaid.fitting.audiogram import Audiogram

_KEYS = "A letter plays that sound, R the reference, S stops. A number rates what you hear. N is the next trial."
_SCALE = ", ".join(f"{20 * index} to {20 * index + 20} {grade.lower()}" for index, grade in enumerate(GRADES))


def take(folder: Path, code: str, audiogram: "Audiogram | None") -> None:
    sitting = Sitting(folder, code)
    mushra = sitting.test.kind == "mushra"
    print(sitting.question, *[f"{_SCALE}.", _KEYS] * mushra, "Ctrl+C stops; each answer is saved at once.", sep="\n")
    with closing(DetachedPlayer(PlayerControls(load_settings().fitting, audiogram))) as player:
        _ask("Put on the headphones, and press Enter. ")
        while trial := sitting.trial:
            print(trial.title, flush=True)
            (_rate if mushra else _repeat)(sitting, trial, player)
    print("That was the last trial. Thank you.")


def _repeat(sitting: Sitting, trial: Trial, player: DetachedPlayer) -> None:
    player.play_through(trial.tracks[0])
    while sitting.trial is trial:
        try:
            sitting.respond(_ask("> "), player.controls)
        except InputError as error:
            print(error)


def _rate(sitting: Sitting, trial: Trial, player: DetachedPlayer) -> None:
    keys, heard = ["R", *LETTERS[: len(trial.tracks) - 1]], ""
    ratings: dict[str, int] = {}
    while sitting.trial is trial:
        typed = _ask(" ".join(f"{key}:{ratings.get(key, '?')}" for key in keys[1:]) + f" {heard}> ").strip().upper()
        if typed in keys:
            player.loop(trial.tracks, keys.index(heard := typed))
        elif re.fullmatch(r"\d\d?|100", typed) and heard in keys[1:]:
            ratings[heard] = int(typed)
        elif typed == "S":
            player.stop()
        elif typed == "N":
            player.stop()
            try:
                sitting.rate([ratings[key] for key in keys if key in ratings], player.controls)
            except InputError as error:
                print(error)
        else:
            print(_KEYS)


def _ask(prompt: str) -> str:
    try:
        return input(prompt)
    except EOFError:
        raise Cancelled from None
