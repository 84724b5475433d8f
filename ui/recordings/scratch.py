"""The folder where results wait until they are saved."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from hearaid.storage import user_folder

_LINGER_SECONDS = 5
"""Playback still reads a result while it fades out of it."""


class Scratch:
    """Kept with the user's things, since the system's temporary folder may be memory and a result may be gigabytes."""

    def __init__(self) -> None:
        parent = user_folder() / "scratch"
        parent.mkdir(exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=parent))
        threading.Thread(target=_remove_orphans, args=(parent,), daemon=True).start()

    def discard(self, results: Iterable[Path]) -> None:
        """Remove those of these results that lie here, with their separated outputs and histories."""
        stems = [result.stem for result in results if result.parent == self.folder]
        timer = threading.Timer(_LINGER_SECONDS, self._discard, (stems,))
        timer.daemon = True
        timer.start()

    def _discard(self, stems: list[str]) -> None:
        for file in (file for stem in stems for file in self.folder.glob(f"{stem}*")):
            with suppress(OSError):
                file.unlink()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _remove_orphans(parent: Path) -> None:
    """Those of windows that were killed."""
    for folder in parent.glob("*-*"):
        owner = folder.name.partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
