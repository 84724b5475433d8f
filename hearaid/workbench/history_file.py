"""The file beside a result that keeps what `auto` found over time, so that a saved session can show it again."""

import io
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from hearaid.array.steering import DEGREES
from hearaid.errors import InputError
from hearaid.storage import atomic, read_bytes
from hearaid.talkers.picture import History
from hearaid.workbench.results import Insight

_MOST_BYTES = 20_000_000
_ROWS = {"direction": 2, "activity": len(DEGREES), "beam_db": len(DEGREES)}
_DAMAGE = (BadZipFile, EOFError, InputError, KeyError, OSError, RuntimeError, TypeError, ValueError, zlib.error)


def write_history(path: Path, insight: Insight) -> None:
    """Its `share`, and its `history` if it has one."""
    views: dict[str, Any] = {"share": insight.share} | (vars(insight.history) if insight.history else {})
    views |= {key: view.astype(np.float16) for key, view in views.items() if np.ndim(view) == 2}
    with atomic(path) as scratch:
        np.savez_compressed(scratch, **views)


def read_history(path: Path) -> Insight | None:
    """None if it is damaged: it is only a picture, which Process draws anew."""
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(read_bytes(path, _MOST_BYTES, "a history"))) as stored:
            views = {key: stored[key].astype(np.float32) for key in ("share", *(_ROWS if "passed" in stored else ()))}
            if not all(view.ndim == 2 and view.size and np.isfinite(view).all() for view in views.values()):
                return None
            insight = Insight(share=views.pop("share"))
            if not views:
                return insight
            history = History(float(stored["seconds"]), stored["passed"].astype(bool), **views)
    except (*_DAMAGE, MemoryError):
        return None
    fits = history.passed.shape == DEGREES.shape and all(len(views[key]) == rows for key, rows in _ROWS.items())
    return Insight(history=history, share=insight.share) if fits and 0 < history.seconds < np.inf else None
