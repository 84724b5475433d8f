"""The Clarity enhancement challenges' folders, as they are published."""

import re
from dataclasses import dataclass
from pathlib import Path

from hearaid.errors import InputError
from hearaid.settings.records import read_json

_MIXTURE = re.compile(r"(.+)_(mix|mixed)_CH1\.wav")


@dataclass(frozen=True)
class ClarityScene:
    name: str
    mixture: tuple[Path, ...]
    target: Path | None
    """The talker at the front microphones. An evaluation set has none."""
    ideal: Path | None
    """What the challenge scored against: the talker without the room."""
    ideal_at_targets_level: bool
    """Whether the challenge first brought it to the level of `target`, as the second did."""


def clarity_scene(path: Path) -> ClarityScene | None:
    """The scene that FOLDER/NAME stands for, as in scenes/S06001."""

    def found(*endings: str) -> list[Path]:
        return [file for ending in endings if (file := path.parent / f"{path.name}_{ending}.wav").is_file()]

    for kind in ("mix", "mixed"):
        if found(f"{kind}_CH1"):
            mixture = tuple(found(*(f"{kind}_CH{pair}" for pair in (1, 2, 3))))
            target = next(iter(found("target_CH1", "reference")), None)
            ideal = next(iter(found("reference", "target_anechoic_CH1", "target_anechoic")), None)
            return ClarityScene(path.name, mixture, target, ideal, ideal in found("target_anechoic_CH1"))
    return None


def clarity_names(files: list[str]) -> list[str]:
    return sorted(match[1] for match in map(_MIXTURE.fullmatch, files) if match)


def clarity_snrs(scenes: Path) -> dict[str, float]:
    """From the `metadata` folder that lies beside the folder of a set, as in dev/scenes."""
    facts = scenes.parent.parent / "metadata" / f"scenes.{scenes.parent.name}.json"
    listed = read_json(facts, "list of scenes") if facts.is_file() else []
    rows = [row for row in listed if isinstance(row, dict)] if isinstance(listed, list) else []
    return {str(row.get("scene")): row["SNR"] for row in rows if isinstance(row.get("SNR"), int | float)}


def clarity_listeners(metadata: Path) -> tuple[Path, dict[str, list[str]]]:
    """The file of audiograms, and who hears each scene."""
    audiograms, lists = metadata / "listeners.json", sorted(metadata.glob("scenes_listeners*.json"))
    if not (audiograms.is_file() and lists):
        raise InputError(f"{metadata} is not Clarity's metadata, with listeners.json and scenes_listeners.*.json.")
    listeners: dict[str, list[str]] = {}
    for file in lists:
        pairs = read_json(file, "list of listeners")
        if not (isinstance(pairs, dict) and all(isinstance(names, list) for names in pairs.values())):
            raise InputError(f"{file} should give a list of listeners for each scene.")
        listeners |= {scene: list(map(str, names)) for scene, names in pairs.items()}
    return audiograms, listeners
