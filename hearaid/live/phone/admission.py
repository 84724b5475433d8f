"""Who is let in, and how often."""

import secrets
import time
from collections.abc import Callable

NEW_CODE = "On the computer, add the phone, and scan the code that it shows."


class Refusal(Exception):
    """An HTTP status and its cause. Where a person may read it, a second line gives their next step."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


class Pairing:
    """A code that one phone can trade, once and for a while, for the token that it shows from then on."""

    def __init__(self, seconds: float, now: Callable[[], float] = time.monotonic) -> None:
        self.code = secrets.token_urlsafe(16)
        self._now, self._ends = now, now() + seconds
        self._token: str | None = None

    def knows(self, token: str) -> bool:
        return self._token is not None and _same(token, self._token)

    def check(self, code: str) -> None:
        """Looking at the page does not use the code up, since a browser asks again after its warning."""
        if not _same(code, self.code):
            raise Refusal(403, f"This code is not the one that the computer shows\n{NEW_CODE}")
        if self._token:
            raise Refusal(
                403, f"This code has been used\nIf a phone is still added on the computer, remove it. {NEW_CODE}"
            )
        if self._now() >= self._ends:
            raise Refusal(403, "This code has expired\nAsk the computer for a new code, and scan that one.")

    def redeem(self, code: str) -> str:
        self.check(code)
        self._token = secrets.token_urlsafe(32)
        return self._token


def _same(given: str, secret: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, secret)


class Allowance:
    """A token bucket."""

    def __init__(self, per_second: float, most: float, now: Callable[[], float] = time.monotonic) -> None:
        self._per_second, self._most, self._now = per_second, most, now
        self._left, self._then = most, now()

    def spend(self, amount: float = 1) -> None:
        now = self._now()
        self._left, self._then = min(self._most, self._left + (now - self._then) * self._per_second), now
        if amount > self._left:
            raise Refusal(429, "The computer is busy\nWait a moment, then load this page again.")
        self._left -= amount
