"""How SRNTF cuts a piece into mini-batches, so that it learns from each frame once however the pieces overlap."""

from typing import NamedTuple


class Span(NamedTuple):
    """The frames of one batch."""

    start: int
    stop: int
    first_new: int
    """The frames before this one already have their result, and only fill the batch up."""
    settles: bool
    """Whether the next batch inherits this one's posterior."""


def schedule(frames: int, begin: int, length: int) -> list[Span]:
    """Batches of `length` that cover `frames`, of which those before `begin` have been learnt from.

    A short batch separates badly, so those at the two ends reach into their neighbours, and nothing inherits from them.
    A last few frames are not worth a batch, and join the one before.
    """
    begin = min(begin, frames)
    end = frames - (frames - begin) % length
    spans = [Span(start, min(start + length, frames), start, False) for start in range(0, begin, length)]
    spans += [Span(start, start + length, start, True) for start in range(begin, end, length)]
    if begin < end and frames - end <= length // 16:
        spans[-1] = spans[-1]._replace(stop=frames)
    elif end < frames:
        spans.append(Span(max(0, frames - length), frames, end, False))
    return spans
