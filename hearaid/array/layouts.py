"""Choosing a layout for a recording, and keeping the user's own."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from hearaid.array.layout import Layout, Microphone, head_layout
from hearaid.audio.source import MAX_CHANNELS
from hearaid.errors import InputError
from hearaid.settings.documents import read_document, write_document
from hearaid.settings.shelf import Shelf
from hearaid.settings.validation import validated

LayoutChoice = Layout | str | os.PathLike[str] | None

_SHELF = Shelf("layout", "layouts")
_DEFAULTS = {2: "stereo", 6: "ears", 7: "ears+mono-phone", 8: "ears+phone"}
_ARRAY = "array"


class LayoutNeeded(InputError):
    """The number of channels does not tell which microphone is where."""


def array_layout(channels: int) -> Layout:
    microphones = (Microphone(name=f"microphone {number + 1}", side="array") for number in range(channels))
    return Layout(name=_ARRAY, microphones=tuple(microphones))


def resolve_layout(choice: LayoutChoice, channels: int, paths: Sequence[Path] = ()) -> Layout:
    """The layout chosen by name or file, or else the default for these channels and file names."""
    if choice is None:
        choice = clarity_layout(paths, channels) or _default(channels)
        if choice is None:
            names = ", ".join(list_layouts(channels))
            raise LayoutNeeded(f"Four channels are ambiguous: choose the layout with --layout ({names}, or a file).")
    if isinstance(choice, str) and choice.casefold() == _ARRAY:
        return array_layout(channels)
    layout = choice if isinstance(choice, Layout) else load_layout(choice)
    if len(layout) != channels:
        raise InputError(
            f"The layout {layout.name!r} has {len(layout)} microphones, but there are {channels} channels."
        )
    return layout


@cache
def _default(channels: int) -> Layout | None:
    return None if channels == 4 else resolve_layout(_DEFAULTS.get(channels, _ARRAY), channels)


def clarity_layout(paths: Sequence[Path], channels: int) -> Layout | None:
    """For stereo files named _CH1 to _CH3, in whatever order they were given, and a phone's file after them."""
    matches = [re.search(r"_CH([123])$", path.stem, re.IGNORECASE) for path in paths]
    pairs = [int(match[1]) - 1 for match in takewhile(bool, matches) if match]
    phones = channels - 2 * len(pairs)
    if not pairs or len(set(pairs)) < len(pairs) or (len(paths) - len(pairs), phones) not in ((0, 0), (1, 1), (1, 2)):
        return None
    ears = load_layout("clarity").keep([2 * pair + ear for pair in pairs for ear in (0, 1)])
    phone = head_layout(1, phones).microphones[2:]
    return Layout(name="clarity+phone" if phone else "clarity", microphones=ears.microphones + phone)


def load_layout(name: str | os.PathLike[str]) -> Layout:
    path = _SHELF.find(name, (_ARRAY,))
    return _checked(validated(Layout, {"name": path.stem} | read_document(path), path), path)


def _checked(layout: Layout, origin: object) -> Layout:
    names = [microphone.name for microphone in layout.microphones]
    if not 1 <= len(names) <= MAX_CHANNELS:
        raise InputError(f"{origin}: microphones must list 1 to {MAX_CHANNELS}, not {len(names)}.")
    for number, name in enumerate(names, 1):
        if not name.strip() or not name.isprintable() or name in names[: number - 1]:
            raise InputError(f"{origin}: microphones.{number}.name must be one line that no other has, not {name!r}.")
    return layout


def list_layouts(channels: int | None = None) -> list[str]:
    """The names of all readable layouts, or of those for so many channels."""
    names = []
    for name, path in (_SHELF.shipped() | _SHELF.own()).items():
        with suppress(InputError):
            if channels in (None, len(load_layout(path))):
                names.append(name)
    return [*names, _ARRAY]


def save_layout(layout: Layout, path: Path | None = None) -> Path:
    """Write it to `path`, or keep it under its name among the user's layouts."""
    path = path or _SHELF.place(layout.name, (_ARRAY,))
    write_document(path, _checked(layout, "The layout").model_dump())
    return path


def describe_layout(layout: Layout) -> str:
    return f"{layout.name} ({', '.join(microphone.name for microphone in layout.microphones)})"
