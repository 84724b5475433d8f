"""Making a scene a conversation, and changing who takes part."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hearaid.metrics.turn_taking import TurnTaking
from hearaid.scenes.arrange import revised, with_phone_at, with_talker_at
from hearaid.scenes.conversation import take_turns
from hearaid.scenes.spec import SceneSpec, Talker

_PARTNERS, _NEIGHBOURS = (0, -40, 40, 68), (180, 140, 220)
"""The seats in degrees, in the order in which they are taken."""
MOST_PARTNERS, MOST_NEIGHBOURS = len(_PARTNERS), len(_NEIGHBOURS)
_APART = 25
_NEIGHBOURS_TALK = ((1.0, 1e9),)
_SWAY_DEGREES = 8.0


def as_conversation(spec: SceneSpec, partners: int = 3) -> SceneSpec:
    """Partners round a table with the phone on it, a head that sways and turns, and a target of direct sound."""
    wearer = revised(spec.wearer, follows=0.7)
    spec = revised(spec, wearer=wearer, sway=0, target="direct", mismatch_degrees=spec.mismatch_degrees or 2)
    return with_partners(with_phone_on_table(with_swaying_head(spec)), partners)


def with_swaying_head(spec: SceneSpec) -> SceneSpec:
    """A head that sways already keeps its sway."""
    return revised(spec, wearer=revised(spec.wearer, sway_degrees=spec.wearer.sway_degrees or _SWAY_DEGREES))


def with_phone_on_table(spec: SceneSpec) -> SceneSpec:
    return with_phone_at(spec, spec.wearer.ahead(0.45, 10, -0.42))


def with_partners(spec: SceneSpec, count: int) -> SceneSpec:
    """Those who stay keep their seats. The turns are drawn anew."""
    spec = revised(spec, talkers=spec.talkers[:count])
    while len(spec.talkers) < count:
        place = spec.wearer.ahead(1.1, _free_seat(spec, _PARTNERS, spec.talkers))
        spec = with_talker_at(revised(spec, talkers=(*spec.talkers, Talker(position=place))), place, -1)
    return with_turns(spec, bool(spec.wearer.speaks))


def with_neighbours(spec: SceneSpec, count: int) -> SceneSpec:
    """Strangers behind the wearer, who begin to talk after the calibration."""
    spec = revised(spec, neighbours=spec.neighbours[:count])
    while len(spec.neighbours) < count:
        place = spec.wearer.ahead(1.3, _free_seat(spec, _NEIGHBOURS, spec.neighbours))
        spec = revised(spec, neighbours=(*spec.neighbours, Talker(position=place, spans=_NEIGHBOURS_TALK)))
        spec = with_talker_at(spec, place, -1, "neighbours")
    return spec


def _free_seat(spec: SceneSpec, seats: Sequence[float], seated: Sequence[Talker]) -> float:
    taken = [spec.wearer.bearing(each.position)[1] for each in seated]
    return max(seats, key=lambda seat: min([_APART, *(abs((seat - each + 180) % 360 - 180) for each in taken)]))


def with_turns(spec: SceneSpec, wearer_talks: bool) -> SceneSpec:
    """Turns drawn from the seed, for the whole length. One partner with a silent wearer talks without end."""
    people = len(spec.talkers) + wearer_talks
    if people == 1:
        talker = Talker.model_validate(spec.talkers[0].model_dump(exclude={"spans"}))
        return revised(spec, talkers=[talker], wearer=revised(spec.wearer, speaks=()))
    turns = take_turns(np.random.default_rng([spec.seed, 5]), people, max(spec.seconds, 1))
    # A wearer whose turn does not come gets one past the end, and so still takes part when the scene grows.
    speaks = (turns[-1] or [(spec.seconds, spec.seconds + 1)]) if wearer_talks else []
    talkers = [revised(each, spans=spans) for each, spans in zip(spec.talkers, turns, strict=False)]
    return revised(spec, talkers=talkers, wearer=revised(spec.wearer, speaks=speaks))


def retimed(spec: SceneSpec, **changes: Any) -> SceneSpec:
    """`revised`, where turns that were drawn follow a new length or seed. Turns that were written by hand stay."""
    changed, wearer_talks = revised(spec, **changes), bool(spec.wearer.speaks)
    return with_turns(changed, wearer_talks) if spec == with_turns(spec, wearer_talks) else changed


def turn_taking(spec: SceneSpec) -> TurnTaking | None:
    """The turns within the mixture. None for one talker before a still head."""
    if not (spec.turning or spec.wearer.speaks or len(spec.talkers) > 1):
        return None

    def heard(spans: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
        cut = [(max(begin, 0), min(end, spec.seconds)) for begin, end in spans]
        return [(begin, end) for begin, end in cut if begin < end]

    turns = [(who, begin, end) for who, each in enumerate(spec.talkers) for begin, end in heard(each.spans)]
    return TurnTaking(
        turns=tuple(sorted(turns, key=lambda turn: turn[1])), wearer_spans=tuple(heard(spec.wearer.speaks))
    )
