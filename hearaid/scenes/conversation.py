"""Conversations at a table, drawn at random: who sits where, and who talks when."""

from typing import Any

import numpy as np

from hearaid.scenes.draw import Situation, draw_scene, inside
from hearaid.scenes.spec import SceneSpec, Talker

Spans = list[tuple[float, float]]
_TURN_SECONDS = 2.2
"""The median length of a turn."""
_WIDEST, _APART = 65, 28
"""Degrees: how far to the side a partner sits, and how close to another."""


def take_turns(rng: np.random.Generator, people: int, seconds: float) -> list[Spans]:
    """Each person's turns. The first person begins, and about a third of the turns overlap the last one's end."""
    if people == 1:
        return [[(0.2, seconds)]]
    turns: list[Spans] = [[] for _ in range(people)]
    who, begin = 0, 0.2
    while begin < seconds - 0.5:
        end = begin + float(np.clip(rng.lognormal(np.log(_TURN_SECONDS), 0.5), 0.8, 7))
        turns[who].append((round(begin, 2), round(min(end, seconds), 2)))
        who, begin = (who + int(rng.integers(1, people))) % people, end + float(rng.uniform(-0.4, 0.7))
    return turns


def _seats(rng: np.random.Generator, partners: int) -> list[float]:
    slack = 2 * _WIDEST - _APART * (partners - 1)
    seats = np.sort(rng.uniform(0, slack, partners)) + _APART * np.arange(partners) - _WIDEST
    return sorted(seats * (0.4 if partners == 1 else 1), key=abs)


def draw_conversation(
    seed: int,
    situation: Situation = "crowd",
    *,
    partners: int | None = None,
    wearer_talks: bool | None = None,
    neighbours: int | None = None,
    sway_degrees: float | None = None,
    follows: float | None = None,
    seconds: float = 24,
    **changes: Any,
) -> SceneSpec:
    """One to four partners round a table, with the phone on it. What is not given is drawn.

    `changes` go to `draw_scene`. The target is the partners' direct sound.
    """
    rng = np.random.default_rng([seed, 4])
    drawn = rng.choice([1, 1, 2, 2, 3, 3, 4]), rng.random() < 0.5, rng.random() < 0.25
    sway, follow = rng.uniform(4, 13), rng.uniform(0.4, 0.9)
    partners = int(drawn[0]) if partners is None else partners
    wearer_talks = drawn[1] if wearer_talks is None else wearer_talks
    defaults = dict[str, Any](snr_db=-3, mismatch_degrees=2, target="direct", rt60=rng.uniform(0.25, 0.6))
    spec = draw_scene(seed, situation, seconds=seconds, **defaults | changes)
    wearer, turns = spec.wearer, take_turns(rng, partners + wearer_talks, seconds)

    def seated(degrees: float, near: float, far: float, spans: Spans) -> Talker:
        place = inside(wearer.ahead(rng.uniform(near, far), degrees, rng.uniform(-0.12, 0.12)), spec.room)
        return Talker(position=place, spans=tuple(spans), level_db=round(rng.uniform(-1.5, 1.5), 1))

    talkers = [seated(degrees, 0.8, 1.4, spans) for degrees, spans in zip(_seats(rng, partners), turns, strict=False)]
    strangers = [
        seated(rng.uniform(130, 230), 1.0, 1.8, [(round(rng.uniform(0.1, 0.4) * seconds, 2), seconds)])
        for _ in range(int(drawn[2]) if neighbours is None else neighbours)
    ]
    moves = {
        "sway_degrees": round(sway, 1) if sway_degrees is None else sway_degrees,
        "follows": round(follow, 2) * (partners > 1) if follows is None else follows,
        "speaks": tuple(turns[-1]) if wearer_talks else (),
    }
    phone = inside(wearer.ahead(rng.uniform(0.3, 0.6), rng.uniform(-30, 30), -0.42), spec.room)
    parts = {"talkers": talkers, "neighbours": strangers, "phone": phone, "wearer": dict(wearer) | moves}
    return SceneSpec.model_validate(dict(spec) | parts)
