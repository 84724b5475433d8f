"""Finding the smallest block that this computer holds, and remembering it for each pair of devices."""

import json
import math
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from hearaid.audio.devices import ASIO, JACK, Device
from hearaid.errors import InputError
from hearaid.live.runtime.link import AudioReport
from hearaid.live.runtime.plan import Plan
from hearaid.storage import user_folder, write_text
from hearaid.versions import NewerVersion, unversioned

_SHORTEST_SECONDS, _SIZES = 64 / 48000, 5
DROPOUTS, WITHIN_SECONDS = 5, 30.0
"""So many dropouts within this time show that a block is too small."""
_BURST_SECONDS = 0.2
"""One hitch can spoil several blocks in a row, and counts once."""
CLEAN_SECONDS = 600.0
"""After this long with no dropout, the next start tries half the block. So one busy day does not count for ever."""
_VERSION = 1


def block_sizes(rate: int) -> list[int]:
    """Powers of two, from about 1.3 to 21 ms."""
    return [2 ** (round(math.log2(rate * _SHORTEST_SECONDS)) + step) for step in range(_SIZES)]


def is_automatic(plan: Plan) -> bool:
    return isinstance(plan.input, Device) and plan.block is None and not plan.input.sets_block


class Dropouts:
    """Tells when they mount. Times are in seconds, on any clock."""

    def __init__(self, now: float, count: int = 0) -> None:
        self._count, self._last = count, now
        self._times: deque[float] = deque(maxlen=DROPOUTS)

    def note(self, now: float, count: int) -> None:
        """`count` is how many there have been in all."""
        if count > self._count and now - self._last > _BURST_SECONDS:
            self._times.append(now)
            self._last = now
        self._count = count

    @property
    def mounted(self) -> bool:
        return len(self._times) == DROPOUTS and self._times[-1] - self._times[0] <= WITHIN_SECONDS

    def clean(self, now: float) -> bool:
        return now - self._last >= CLEAN_SECONDS


def block_news(plan: Plan, audio: AudioReport, delay_ms: float) -> str:
    """For the user, once dropouts have mounted."""
    if not audio.strained:
        return f"The sound kept dropping out, so the block is now {audio.block} frames and the delay {delay_ms:.1f} ms."
    cure = "Close other programs."
    if isinstance(plan.input, Device) and plan.input.sets_block:
        place = "the ASIO driver's control panel" if plan.input.host_api == ASIO else "JACK's settings"
        cure = f"Choose a larger block in {place}."
    if plan.block and not (isinstance(plan.input, Device) and plan.input.host_api == JACK):
        cure = "Choose a larger block, or the automatic one."
    return f"The sound keeps dropping out, with blocks of {audio.block} frames. {cure}"


class _Stored(BaseModel):
    version: Literal[1] = 1
    blocks: dict[str, int] = {}


def _path() -> Path:
    return user_folder() / "blocks.json"


def _key(plan: Plan) -> str:
    return f"{plan.input.key} to {plan.output.key if plan.output else 'no output'} at {plan.rate} Hz"


def _stored() -> _Stored:
    try:
        return _Stored.model_validate(unversioned(json.loads(_path().read_bytes()), _VERSION, _path()))
    except NewerVersion:
        raise
    except (OSError, ValueError, RecursionError):
        return _Stored()


def blocks_to_try(plan: Plan) -> list[int | None]:
    """In rising order, from the one that is remembered. None leaves it to the device."""
    if not is_automatic(plan):
        return [plan.block]
    sizes, held = block_sizes(plan.rate), None
    with suppress(InputError):
        held = _stored().blocks.get(_key(plan))
    return [*sizes[sizes.index(held) if held in sizes else 0 :]]


def remember_block(plan: Plan, block: int) -> None:
    """Listening goes on if it cannot be stored, or if the file is a newer version's."""
    with suppress(InputError):
        write_text(_path(), _Stored(blocks=_stored().blocks | {_key(plan): block}).model_dump_json(indent=2))
