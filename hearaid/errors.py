"""The exceptions that callers are meant to catch."""


class InputError(ValueError):
    """The user's input cannot be used. The message is one line that names the cause."""


class MethodError(InputError):
    """A method from outside hearaid failed or returned nonsense. The message names it."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work."""
