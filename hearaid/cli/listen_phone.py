"""The phone of `hearaid listen --phone`."""

import argparse
import io
import sys
import textwrap
import time
from collections.abc import Callable

import segno

from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.live.phone.addresses import Address, choose_address, own_addresses
from hearaid.live.phone.advice import CERTIFICATE_WARNING, WAY_PAST_WARNING, advice
from hearaid.live.phone.phone import Phone, PhoneState
from hearaid.live.runtime.controller import Listener
from hearaid.live.runtime.plan import Plan
from hearaid.settings.presets import changed
from hearaid.settings.schema import Settings
from hearaid.workbench.listening import with_phone

_LASTING_SECONDS = 3
"""Advice is printed once it has held for this long."""
_WHITE_ON_BLACK, _USUAL_COLOURS = "\x1b[97;40m", "\x1b[0m"


def phone_place(args: argparse.Namespace) -> tuple[Address, int | None] | None:
    """The address and the port to listen on, if a phone was asked for."""
    if not args.phone:
        if args.phone_address is not None or args.phone_port is not None:
            raise InputError("--phone-address and --phone-port need --phone.")
        return None
    if not 0 <= (args.phone_port or 0) <= 65535:
        raise InputError("--phone-port must be from 0 to 65535.")
    return choose_address(own_addresses(), args.phone_address), args.phone_port


class TerminalPhone:
    def __init__(
        self,
        listener: Listener,
        plan: Plan,
        settings: Settings,
        audiogram: Audiogram | None,
        where: tuple[Address, int | None] | None,
        say: Callable[..., None],
    ) -> None:
        """`where` is the address and the port. With None there is no phone, and only the volume passes through."""
        self._listener, self._plan, self._where, self._say = listener, plan, where, say
        self._settings, self._audiogram = settings, audiogram
        self.phone = Phone(listener, self._set_format, self._set_strength, lambda mute: listener.adjust(mute=mute))
        self._advice: tuple[list[str], float] = ([], 0)
        self._stage, self._ever_open = "closed", False

    def invite(self) -> None:
        """A new code. It removes the phone that there is."""
        if self._where:
            self.phone.open(*self._where)
        else:
            self._say("Start with --phone to add a phone.")

    def poll(self) -> None:
        state, now = self.phone.poll(), time.monotonic()
        if state.stage != self._stage:
            self._stage = state.stage
            self._announce(state)
        lines = advice(state, self._listener.status)
        if lines != self._advice[0]:
            self._advice = lines, now
        elif now - self._advice[1] > _LASTING_SECONDS:
            self._advice = lines, float("inf")
            self._say(*(lines or ["The phone is listening."] * (state.stage == "paired")))

    def _announce(self, state: PhoneState) -> None:
        if state.error and not self._ever_open:
            raise InputError(state.error)
        if state.error:
            self._say(f"Warning: {state.error} Listening goes on with the ears alone.")
        elif state.stage == "inviting":
            self._ever_open = True
            self._say(invitation(state))
        elif state.stage == "expired":
            self._say("The phone's code has expired. Type p for a new one.")
        elif state.stage == "paired":
            self._say("The phone is paired. Once it lies where it will stay, type c to calibrate with it.")

    def _set_format(self, sent: tuple[int, int] | None) -> None:
        try:
            self._listener.open(with_phone(self._plan, *sent, self._settings) if sent else self._plan)
        except InputError as error:
            self.phone.close(str(error))

    def _set_strength(self, strength: float) -> None:
        self._settings = changed(self._settings, strength=strength)
        self._listener.configure(self._settings, self._audiogram)


def invitation(state: PhoneState) -> str:
    assert state.address
    warning = f"{CERTIFICATE_WARNING} {WAY_PAST_WARNING.format(ip=state.address.ip)}"
    lines = [f"Listening for a phone on {state.address}. {state.address.caution}".strip(), textwrap.fill(warning, 100)]
    lines += [f"The certificate's SHA-256 fingerprint: {state.fingerprint}", *_qr_lines(state.url)]
    lines += [f"Scan the code, or open this. It works once, within {state.seconds_left / 60:.0f} minutes.", state.url]
    return "\n".join(lines)


def _qr_lines(url: str) -> list[str]:
    code, text = segno.make_qr(url, error="m"), io.StringIO()
    blocks = "▀".encode(sys.stderr.encoding or "ascii", "ignore")
    code.terminal(text, compact=bool(blocks))
    # The blocks are the light modules, whatever the terminal's own colours.
    coloured = blocks and sys.stderr.isatty()
    return [f"{_WHITE_ON_BLACK}{line}{_USUAL_COLOURS}" if coloured else line for line in text.getvalue().splitlines()]
