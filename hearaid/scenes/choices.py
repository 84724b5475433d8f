"""From the options of `hearaid simulate` to a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hearaid.errors import InputError
from hearaid.scenes import arrange, seating
from hearaid.scenes.draw import Situation
from hearaid.scenes.recipe import Recipe, load_recipe
from hearaid.scenes.spec import Point, SceneSpec


@dataclass(frozen=True)
class Choices:
    """What is not given stays as in the scene `start`, or else as in the plain room."""

    start: Path | None = None
    seconds: float | None = None
    seed: int | None = None
    room: Point | None = None
    rt60: float | None = None
    responses: Sequence[Path] | None = None
    layout: str | None = None
    speech: Sequence[Path] | None = None
    distance: float | None = None
    angle: float | None = None
    snr: float | None = None
    situation: Situation | None = None
    noise: Sequence[Path] | None = None
    partners: int | None = None
    wearer_talks: bool | None = None
    neighbours: int | None = None
    head_sway: float | None = None
    follows: float | None = None
    head_yaw: Path | None = None
    target: str | None = None
    head: Path | None = None
    gain_mismatch: float | None = None
    phase_mismatch: float | None = None
    phone_on_table: bool = False
    per_ear: int | None = None
    phone: int | None = None
    sway: float | None = None
    shaded: Sequence[int] | None = None


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def recipe_of(chosen: Choices) -> Recipe:

    recipe = load_recipe(chosen.start) if chosen.start else Recipe(spec=arrange.plain_room())
    plain = _given(
        seconds=chosen.seconds, seed=chosen.seed, snr_db=chosen.snr, sway=chosen.sway, phone_microphones=chosen.phone
    )
    spec = seating.retimed(
        recipe.spec,
        room=arrange.revised(recipe.spec.room, **_given(rt60=chosen.rt60)),
        wearer=arrange.revised(recipe.spec.wearer, **_given(per_ear=chosen.per_ear)),
        **plain,
    )
    if chosen.shaded:
        if not all(1 <= channel <= len(spec.layout) for channel in chosen.shaded):
            raise InputError(f"--shaded takes channels from 1 to {len(spec.layout)}.")
        spec = arrange.revised(spec, shaded=[channel - 1 for channel in chosen.shaded])
    if chosen.room:
        spec = arrange.with_room_size(spec, chosen.room)
    if chosen.noise:
        spec = arrange.with_recordings(spec, len(chosen.noise))
    elif chosen.situation or not chosen.start:
        spec = arrange.with_situation(spec, chosen.situation or "crowd")
    if chosen.distance is not None or chosen.angle is not None:
        spec = _with_talker(spec, chosen.distance, chosen.angle)
    spec = _with_conversation(spec, chosen)

    files = _given(speech=chosen.speech, recordings=chosen.noise, responses=chosen.responses)
    files = {key: [path.absolute() for path in paths] for key, paths in files.items()}
    files |= {key: path.absolute() for key, path in _given(head=chosen.head, head_yaw=chosen.head_yaw).items()}
    recipe = recipe.changed(spec=spec, **files, **_given(layout=chosen.layout))
    if recipe.layout and not recipe.responses:
        raise InputError("--layout names the channels of --responses; otherwise use --per-ear and --phone.")
    return recipe


def _with_conversation(spec: SceneSpec, chosen: Choices) -> SceneSpec:

    if chosen.partners is not None:
        if not 1 <= chosen.partners <= seating.MOST_PARTNERS:
            raise InputError(f"--partners takes a count from 1 to {seating.MOST_PARTNERS}.")
        spec = (seating.with_partners if spec.turning else seating.as_conversation)(spec, chosen.partners)
    if chosen.wearer_talks is not None:
        spec = seating.with_turns(spec, chosen.wearer_talks)
    if chosen.neighbours is not None:
        if not 0 <= chosen.neighbours <= seating.MOST_NEIGHBOURS:
            raise InputError(f"--neighbours takes a count from 0 to {seating.MOST_NEIGHBOURS}.")
        spec = seating.with_neighbours(spec, chosen.neighbours)
    if chosen.phone_on_table:
        spec = seating.with_phone_on_table(spec)
    if chosen.head_yaw:
        spec = seating.with_swaying_head(spec)
    wearer = arrange.revised(spec.wearer, **_given(sway_degrees=chosen.head_sway, follows=chosen.follows))
    errors = _given(mismatch_db=chosen.gain_mismatch, mismatch_degrees=chosen.phase_mismatch)
    return arrange.revised(spec, wearer=wearer, **errors, **_given(target=chosen.target, sway=chosen.sway))


def _with_talker(spec: SceneSpec, distance: float | None, angle: float | None) -> SceneSpec:

    now = spec.wearer.bearing(spec.talkers[0].position)
    distance, angle = now[0] if distance is None else distance, now[1] if angle is None else angle
    if not (arrange.NEAREST <= distance <= 60 and abs(angle) <= 360):
        raise InputError(
            f"The talker's distance is from {arrange.NEAREST} to 60 m, and the angle from -360 to 360 degrees."
        )
    moved = arrange.with_talker_at(spec, spec.wearer.ahead(distance, angle))
    if abs(moved.wearer.bearing(moved.talkers[0].position)[0] - distance) > 0.01:
        raise InputError(
            f"A talker {distance:g} m away at {angle:g}° does not fit in the room; enlarge it with --room."
        )
    return moved
