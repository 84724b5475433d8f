"""The chosen metrics of one sound, over the part of a recording that is scored."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from hearaid.audio.source import Source
from hearaid.metrics import scores
from hearaid.metrics.conversation import Spliced, partner_levels
from hearaid.metrics.cues import cue_errors
from hearaid.metrics.turn_taking import TurnTaking


def scored_part(sound: Source, talk: TurnTaking | None, skip: float = 0.0) -> Spliced:
    """Without the first `skip` seconds and the wearer's turns."""
    return Spliced(sound, [(-1, skip - 1 / sound.rate), *(talk.wearer_spans if talk else ())])


def measure(clean: Any, sound: Any, heard: Any, talk: TurnTaking | None, metrics: Collection[str]) -> dict[str, float]:
    """The sounds are each a `scored_part`. `heard`, the unprocessed sound, is for SIR and SAR, and may be None."""
    rate, found = clean.rate, dict[str, float]()
    if heard is not None and {"sir", "sar"} & set(metrics):
        found = asdict(scores.score(clean, sound, heard, rate))
    for name, function in (("sdr", scores.sdr), ("si_sdr", scores.si_sdr), ("estoi", scores.estoi)):
        if name in metrics and name not in found:
            found[name] = function(clean, sound, rate)
    if {"ild", "itd"} & set(metrics):
        found["ild"], found["itd"] = map(abs, cue_errors(clean, sound, rate))
    levels = partner_levels(clean, sound, talk or TurnTaking()) if "levels" in metrics else {}
    return {name: value for name, value in found.items() if name in metrics} | levels
