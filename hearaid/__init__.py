"""hearaid: hear one talker instead of the crowd. A research prototype, not a medical device."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hearaid.errors import Cancelled, InputError, MethodError
from hearaid.kernel_cache import key_on_source
from hearaid.methods.declaration import Declaration

if TYPE_CHECKING:
    from hearaid.api import Result, enhance
    from hearaid.live.stream import Stream

__all__ = ["Cancelled", "Declaration", "InputError", "MethodError", "Result", "Stream", "enhance"]

# ONNX Runtime reads this as it loads. Without it, it stores a device id and queues an event for Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# What `threads.py` does to other BLAS libraries. Apple's Accelerate is out of threadpoolctl's reach.
os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
key_on_source()


def __getattr__(name: str) -> Any:
    # Loading the engine takes longer than `hearaid --help` may.
    if name in ("Result", "enhance"):
        return getattr(import_module("hearaid.api"), name)
    if name == "Stream":
        return import_module("hearaid.live.stream").Stream
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
