"""The process that plays a simulated room or a file in place of microphones, and scores what the chain made of it."""

import time
from dataclasses import replace

import numpy as np
import soxr

from hearaid.arrays import RATE, Audio
from hearaid.children import follow_parent
from hearaid.errors import InputError
from hearaid.live.chain.snapshot import CORE_DELAY
from hearaid.live.runtime.link import Link, SourceReport
from hearaid.live.runtime.plan import Plan, Played
from hearaid.threads import use_one_thread

_LEAD_SECONDS = 0.5
"""How far it keeps ahead of the sound. A change in the room takes this long to be heard."""
_BLOCK_SECONDS = 0.064
_SCORE_EVERY, _SCORE_OVER = RATE // 2, 2 * RATE


def run(plan: Plan, link: Link) -> None:
    follow_parent()
    assert isinstance(plan.input, Played)
    try:
        _play(plan.input, plan, link)
    except InputError as error:
        link.source.put(SourceReport(error=str(error)))


def _play(played: Played, plan: Plan, link: Link) -> None:
    sound, scorer = played.open(), _Scorer(played, plan, link)
    use_one_thread()
    to_device = soxr.ResampleStream(played.rate, plan.rate, len(plan.layout))
    to_reference = soxr.ResampleStream(played.rate, RATE, 2)
    report, talker, made = SourceReport(), True, 0
    while True:
        if (wanted := link.talker.take()) is not None and wanted != talker:
            talker = wanted
            link.source.put(report := replace(report, quiet_since=None if talker else made * RATE // played.rate))
        if (change := link.change.take()) is not None:
            try:
                sound.update(change)
            except InputError as error:
                link.source.put(replace(report, complaint=str(error)))
        if link.feed.count < link.microphones.count + _LEAD_SECONDS * plan.rate:
            mixture, target = sound.read(round(_BLOCK_SECONDS * played.rate), talker)
            made += len(mixture)
            link.feed.write(to_device.resample_chunk(np.ascontiguousarray(mixture)))
            if target is not None:
                link.target.write(to_reference.resample_chunk(np.ascontiguousarray(target)))
        else:
            scorer.step()
            time.sleep(_BLOCK_SECONDS / 3)


class _Scorer:
    def __init__(self, played: Played, plan: Plan, link: Link) -> None:
        self._score, self._link, self._ears = played.score, link, plan.layout.ears
        self._delay = CORE_DELAY + (plan.remote.delay if plan.remote else 0)
        self._due, self._loudest = _SCORE_OVER, 0.0
        if self._score:
            # Its imports are slow, and must not come while the sound depends on this process.
            noise = np.random.default_rng(0).standard_normal((RATE // 4, 2), np.float32)
            self._score(noise, noise[::-1])

    def step(self) -> None:
        link = self._link
        self._delay = link.lag.take() or self._delay
        end = link.heard.count - self._delay
        if not self._score or end < self._due:
            return
        self._due, start = end + _SCORE_EVERY, end - _SCORE_OVER
        target = link.target.read(start, end)
        power = float(np.mean(target**2))
        self._loudest = max(0.99 * self._loudest, power)
        scores = [np.nan, np.nan]
        # While the talker is silent there is nothing to score.
        if power > 0.03 * self._loudest:
            heard = link.heard.read(start, end)[:, self._ears]
            enhanced = link.enhanced.read(start + self._delay, end + self._delay)
            scores = [self._score(target, heard), self._score(target, enhanced)]
        row: Audio = np.array([[end / RATE, *scores]], np.float32)
        link.scores.write(row)
