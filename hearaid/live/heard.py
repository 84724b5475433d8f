"""What the ears get live from each method, in words. It imports no method."""

from hearaid.methods.registry import BUILT_IN, method_title
from hearaid.settings.schema import Settings


def plays_itself(method: str) -> bool:
    """Whether it is known to be causal, so that what is heard is as published already."""
    return method in BUILT_IN and BUILT_IN[method].block is not None


def heard_live(settings: Settings) -> str:
    method, late = settings.method, f"{settings.live.published_delay_seconds:g} s late"
    if plays_itself(method):
        return f"You hear {method_title(method)} itself."
    if method not in BUILT_IN:
        other = f"its own output, {late}" if settings.live.as_published else "a filter fitted to its output"
        return f"You hear the method itself if it is a block processor, and otherwise {other}."
    if settings.live.as_published:
        return f"You hear the exact output of {method_title(method)}, {late}."
    return f"You hear {BUILT_IN[method].heard_live}."
