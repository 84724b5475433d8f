"""Presets and layouts by name."""

import os
from importlib.resources import files
from itertools import chain, count
from pathlib import Path

from hearaid.errors import InputError
from hearaid.folders import is_reserved, make_folder
from hearaid.storage import user_folder


class Shelf:
    """The files of one kind by name: those shipped in `shipped`, and the user's own."""

    def __init__(self, kind: str, shipped: str = "") -> None:
        self.kind, self._shipped = kind, shipped

    def shipped(self) -> dict[str, Path]:
        return _by_name(Path(str(files("hearaid_presets"))) / self._shipped)

    def own(self) -> dict[str, Path]:
        return _by_name(user_folder() / f"{self.kind}s")

    def find(self, name: str | os.PathLike[str], others: tuple[str, ...] = ()) -> Path:
        """The file for a name or a path. `others` are further names to offer when there is none."""
        known = self.shipped()
        if isinstance(name, str) and _folded(name) not in known:
            known |= self.own()
        known = {_folded(key): path for key, path in known.items()}
        if isinstance(name, str) and _folded(name) in known:
            return known[_folded(name)]
        if not Path(name).suffix and not os.path.isfile(name):  # noqa: PTH113 (Path raises on very long names)
            raise InputError(
                f"There is no {self.kind} or file {str(name)!r}. Choose from {', '.join([*others, *known])}."
            )
        return Path(name)

    def place(self, name: str, taken: tuple[str, ...] = ()) -> Path:
        """Where the user's file of this name belongs."""
        name = name.strip()
        if not 0 < len(name) <= 60 or name[0] == "." or not name.isprintable() or set(name) & set('/\\:*?"<>|'):
            raise InputError(f"A {self.kind}'s name has 1 to 60 characters, no leading dot and none of /\\:*?\"<>|.")
        if is_reserved(name):
            raise InputError(f"Windows keeps the name {name!r} for a device; choose another name.")
        if _folded(name) in (*self.shipped(), *taken):
            raise InputError(f"{name!r} is a built-in {self.kind}; choose another name.")
        return self.namesake(name) or make_folder(user_folder() / f"{self.kind}s") / f"{name}.toml"

    def namesake(self, name: str) -> Path | None:
        """The user's file that saving under this name would replace. "My_rig" and "my rig" are one name."""
        return next((path for key, path in self.own().items() if _folded(key) == _folded(name)), None)

    def free_name(self, name: str) -> str:
        taken = {_folded(key) for key in self.shipped() | self.own()}
        numbered = (f"{name} {number}" for number in count(2))
        return next(free for free in chain([name], numbered) if _folded(free) not in taken)


def _by_name(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!.]*.toml"))}


def _folded(name: str) -> str:
    return name.strip().casefold().replace("_", "-").replace(" ", "-")
