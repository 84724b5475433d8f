"""Compiling the kernels of live listening and of the methods, ahead of their first use."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

import hearaid
from hearaid.arrays import RATE
from hearaid.storage import user_folder

_METHODS = ("bs-ilrma+rcscme", "ss-ilrma", "rntf", "srntf", "rnmf", "auto")


def compile_methods(progress: Callable[[float], None]) -> None:
    """Run each once for each installation. It lowers the process's priority for good, so give it one of its own."""
    package = Path(hearaid.__file__).parent
    stamp = user_folder() / "compiled"
    installation = f"{package} {max(path.stat().st_mtime_ns for path in package.rglob('*.py'))}".encode(
        errors="replace"
    )
    if stamp.exists() and stamp.read_bytes() == installation:
        return
    from hearaid.workbench.listening import compile_listening

    # Listen may be waiting for these, so they come first, and at the usual priority.
    compile_listening()
    psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS if os.name == "nt" else 19)
    mixture, noise = np.random.default_rng(0).normal(0, 0.01, (2, RATE, 8))
    for index, method in enumerate(_METHODS):
        progress(index / len(_METHODS))
        hearaid.enhance(mixture, RATE, noise, method)
    stamp.write_bytes(installation)
