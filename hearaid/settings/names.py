"""A method's name as a setting. Which methods exist is for `methods/registry.py` to say."""

import re
from typing import Any

_LONGEST = 1000
_WORD = re.compile(r"\w[\w+.-]*")
_PLACE = re.compile(r"[^\x00-\x1f]+:[\w.<>]+")


class OwnCode(str):
    """`MODULE:FUNCTION`, with whether the user asked for it, and the function itself if they handed it over.

    Both travel with the settings to other processes, but a file keeps the name alone. So a name that comes from a
    preset or a session is never `asked`, and its code is not imported.
    """

    asked = False
    code: Any = None

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and (not isinstance(other, OwnCode) or vars(self) == vars(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def method_name(value: object) -> str:
    """A well-formed name. It need not be of a method that is here: a session may come from another computer."""
    if isinstance(value, OwnCode):
        return value
    if isinstance(value, str) and len(name := value.strip()) <= _LONGEST:
        if _WORD.fullmatch(name):
            return name.lower()
        if _PLACE.fullmatch(name):
            return OwnCode(name)
    raise ValueError(f"should be a method's name, MODULE:FUNCTION or a function, not {value!r:.40}")


def asked_for(method: Any) -> Any:
    """A method that the user gave just now: a name, a function or a declaration."""
    if isinstance(method, str) and not isinstance(method, OwnCode) and _PLACE.fullmatch(method.strip()):
        name = OwnCode(method.strip())
    elif code := getattr(method, "source", method if callable(method) else None):
        code = getattr(code, "func", code)  # That of a partial.
        known = code if hasattr(code, "__name__") else type(code)
        name = OwnCode(code if isinstance(code, str) else f"{known.__module__}:{known.__name__}")
        name.code = method
    else:
        return method
    name.asked = True
    return name
