"""`hearaid listen` on a live stream."""

import argparse
import math
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from hearaid.array.layouts import describe_layout
from hearaid.audio.choice import PLAY_A_FILE, SIMULATED_ROOM, Choice, load_choice, save_choice
from hearaid.audio.devices import NoSound
from hearaid.children import on_termination
from hearaid.cli import options
from hearaid.cli.listen_phone import TerminalPhone, phone_place
from hearaid.errors import InputError
from hearaid.fitting.levels import FULL_SCALE_DB, MOST_VOLUME_DB
from hearaid.folders import make_folder
from hearaid.live.runtime.controller import Listener
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.status import Status
from hearaid.settings.validation import validated
from hearaid.workbench.listening import Hardware, cautions, make_plan, output_question, pinned
from hearaid.workbench.live_session import write_session
from hearaid.workbench.profiles import current_folder, dose_file, find_profile, read_profile

_KEYS = "Enter mutes. Type m to unmute, c to calibrate again, b to bypass, + or - for the volume, or q to stop."
_QUIETEST_DB = -60.0


def run(args: argparse.Namespace) -> int:
    folder = find_profile(args.profile) if args.profile else current_folder()
    profile = read_profile(folder) if args.profile else None
    settings = options.settings_from(args, profile.settings if profile else None)
    audiogram = options.audiogram_from(args) or (profile.fitted if profile else None)
    if args.seconds is not None and not args.seconds > 0:
        raise InputError("--seconds must be more than 0.")
    if args.volume is not None and not _QUIETEST_DB <= args.volume <= MOST_VOLUME_DB:
        raise InputError(f"--volume must be from {_QUIETEST_DB:g} to {MOST_VOLUME_DB:g} dB.")
    if args.record:
        make_folder(args.record)
    where = phone_place(args)
    hardware = Hardware.find()
    choice = _choice(args, hardware, (profile and profile.devices) or load_choice())
    full_scale_db = FULL_SCALE_DB if args.full_scale_db is None else args.full_scale_db
    plan = make_plan(choice, hardware, settings, files=args.play or (), full_scale_db=full_scale_db)
    if plan.captured and not plan.output and not args.record:
        raise NoSound(plan.why_silent)
    if question := output_question(choice, plan):
        _agree(question)
    if not args.play:
        save_choice(choice := pinned(choice, plan))

    _say(f"Input: {plan.input.key if plan.captured else plan.input.name}, at {plan.rate} Hz.")
    _say(f"Layout: {describe_layout(plan.whole_layout)}.")
    _say(*([f"Output: {plan.output.key}."] if plan.output else []), *cautions(plan))
    _say(f"Fitting: on, for {audiogram.name or 'an unnamed listener'}." if audiogram else "Fitting: off.")
    listener = Listener(settings, audiogram, profile.gear if profile else None)
    listener.keep_dose(dose_file(folder))
    listener.keep_head(folder)
    if args.forget_head:
        listener.forget_head(plan)
    remote = TerminalPhone(listener, plan, settings, audiogram, where, _say)
    # With a fitting the chain only turns down, and the volume that is shown must be the one that is heard.
    session = _Session(listener, remote, args.seconds or math.inf, float(MOST_VOLUME_DB) if audiogram is None else 0.0)
    restore_signals = on_termination(signal.default_int_handler)
    try:
        session.set_volume((profile.volume_db if profile else 0.0) if args.volume is None else args.volume)
        if where:
            remote.invite()
        listener.open(plan)
        listener.listen()
        session.follow(
            args.record and partial(listener.record, args.record, partial(write_session, settings, audiogram, choice))
        )
    except KeyboardInterrupt:
        pass
    finally:
        listener.close()
        remote.phone.shutdown()
        listener.shutdown()
        restore_signals()
    session.tell()
    if args.json:
        options.print_json({"method": settings.method} | session.summary(plan))
    return 0


def _choice(args: argparse.Namespace, hardware: Hardware, choice: Choice) -> Choice:
    """The remembered choice with what was given."""
    if args.play:
        choice = Choice(input=PLAY_A_FILE, output=choice.output)
    elif args.input and args.input.strip().casefold() in (SIMULATED_ROOM.casefold(), "simulated"):
        choice = choice.with_input(SIMULATED_ROOM)
    elif args.input:
        choice = choice.with_input(hardware.device(args.input, "input").key)
    elif choice.input == PLAY_A_FILE or "input" not in choice.model_fields_set:
        try:
            choice = choice.with_input(hardware.device(None, "input").key)
        except NoSound as error:
            raise NoSound(f'{error}. With no hardware, try --input "{SIMULATED_ROOM}".') from None
    values: dict[str, Any] = dict(choice)
    if args.output_device:
        values["output"] = hardware.device(args.output_device, "output").key
    if args.phone_input:
        none = args.phone_input.casefold() == "none"
        values["phone_input"] = None if none else hardware.device(args.phone_input, "input").key
    values |= {name: getattr(args, name) for name in ("layout", "rate", "block") if getattr(args, name) is not None}
    values["block"] = values["block"] or None
    if args.layout and Path(args.layout).is_file():
        values["layout"] = str(Path(args.layout).absolute())
    return validated(Choice, values, "The options")


def _agree(question: str) -> None:
    if sys.stdin and sys.stdin.isatty():
        _say(f"{question} Type yes if it is a pair of earphones.")
        if sys.stdin.readline().strip().casefold() in ("y", "yes"):
            return
    raise NoSound(f"{question} Name the earphones with --output; `hearaid devices` lists them.")


def _say(*lines: str) -> None:
    for line in lines:
        tqdm.write(line, sys.stderr)


class _Session:
    def __init__(self, listener: Listener, remote: TerminalPhone, seconds: float, loudest_db: float) -> None:
        self._listener, self._remote, self._seconds, self._loudest_db = listener, remote, seconds, loudest_db
        self._last, self._began = Status(), math.inf
        self._warnings: list[str] = []
        self._typed: queue.SimpleQueue[str] = queue.SimpleQueue()

    def set_volume(self, volume_db: float) -> None:
        self._remote.phone.set_limit(min(max(volume_db, _QUIETEST_DB), self._loudest_db))

    def follow(self, on_listening: Callable[[], None] | None) -> None:
        """Show what happens and obey the keys, until the time is up or the user stops."""
        if sys.stdin and sys.stdin.isatty():
            threading.Thread(target=self._read_keys, daemon=True).start()
            _say(_KEYS)
        _say("Starting. The first start after installing compiles, and takes longer.")
        waited = False
        with tqdm(bar_format="{desc}", file=sys.stderr, disable=None, leave=False) as line:
            while self._last.seconds - self._began < self._seconds:
                time.sleep(0.1)
                self.tell()
                self._remote.poll()
                status = self._listener.status
                if status.audio.waiting and not waited:
                    waited = True
                    _say("Another hearaid is compiling the same code. Waiting for it.")
                if status.phase in ("closed", "starting", "lost"):
                    continue
                if status.countdown is not None and self._last.countdown is None:
                    _say(f"Calibrating for {status.countdown:.0f} s: let no one near you talk.")
                if status.phase == "listening" and self._began == math.inf:
                    self._began = status.seconds
                    if status.plan and status.plan.output and status.levels.notice:
                        _say(status.levels.notice)
                    _say(f"Listening, with a delay of {status.delay_ms:.1f} ms. Ctrl+C stops.")
                    if on_listening:
                        on_listening()
                self._last = status
                line.set_description_str(self._line(status))
                if not self._typed.empty() and not self._obey(self._typed.get(), status):
                    return

    def tell(self) -> None:
        for notice in self._listener.notices():
            if notice.kind == "error":
                raise InputError(notice.text)
            if notice.kind == "warning":
                self._warnings.append(notice.text)
            _say(("Warning: " if notice.kind == "warning" else "") + notice.text)

    def summary(self, plan: Plan) -> dict[str, Any]:
        status = self._last
        return {
            "input": plan.input.key if plan.captured else plan.input.name,
            "output": plan.output and plan.output.key,
            "rate": plan.rate,
            "layout": plan.layout.name,
            "seconds": max(status.seconds - self._began, 0),
            "delay_samples": round(status.audio.chain_delay * plan.rate),
            "delay_ms": status.delay_ms,
            "output_db": status.loudness.average and round(max(status.loudness.average), 1),
            "dose_percent": self._listener.status.loudness.dose_percent,
            "block": status.audio.block,
            "real_time_priority": status.audio.real_time,
            "dropouts": status.audio.dropouts,
            "cores": status.load,
            "filters": status.learner.filters,
            "learner_restarts": status.restarts,
            "attenuation_db": status.learner.attenuation_db,
            "sdr_gain_db": self._true_gain(),
            "phone": status.late.state if status.plan and status.plan.late else None,
            "recording": status.recording,
            "warnings": [*cautions(plan), *self._warnings],
        }

    def _true_gain(self) -> float | None:
        """Over the last five seconds in which the talker spoke."""
        if not (views := self._listener.views):
            return None
        views.refresh(spectrograms=False)
        gains = [after - before for _, before, after in views.scores if math.isfinite(after)]
        return float(np.mean(gains[-10:])) if gains else None

    def _line(self, status: Status) -> str:
        if status.countdown is not None:
            return f"Calibrating: {status.countdown:.1f} s"
        true, estimate = self._true_gain(), status.learner.attenuation_db
        flags = {"MUTED": status.wishes.mute, "BYPASS": status.wishes.bypass, "RECORDING": status.recording}
        parts = [name for name, on in (flags | {"HOWLING": status.audio.howling}).items() if on]
        if true is not None:
            parts.append(f"SDR gain {true:+.1f} dB")
        elif estimate is not None:
            parts.append(f"room turned down {estimate:.0f} dB")
        if ears := status.loudness.ears:
            parts.append(f"{ears[0]:.0f} | {ears[1]:.0f} dB(A)" + " limited" * status.loudness.limiting)
        parts += [
            f"dose {status.loudness.dose_percent:.0f}%",
            f"volume {status.wishes.volume_db:+.0f} dB",
            f"load {status.load:.0%}",
        ]
        return ", ".join([*parts, f"{status.audio.dropouts} dropouts"])

    def _read_keys(self) -> None:
        for text in sys.stdin:
            self._typed.put(text.strip().casefold())

    def _obey(self, key: str, status: Status) -> bool:
        listener, wishes = self._listener, status.wishes
        if key in ("", "m"):
            listener.adjust(mute=not (key and wishes.mute))
        elif key == "b":
            listener.adjust(bypass=not wishes.bypass)
        elif key == "c":
            listener.calibrate()
        elif key in ("+", "-"):
            self.set_volume(self._remote.phone.limit_db + (3 if key == "+" else -3))
        elif key == "p":
            self._remote.invite()
        elif key != "q":
            _say(_KEYS)
        return key != "q"
