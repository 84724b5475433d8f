"""From what the user chose to a plan for live listening."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from hearaid.array.layout import Layout, Microphone
from hearaid.array.layouts import array_layout, list_layouts, load_layout, resolve_layout
from hearaid.arrays import RATE, Audio
from hearaid.audio.choice import PLAY_A_FILE, SIMULATED_ROOM, Choice
from hearaid.audio.devices import Device, Kind, NoSound, find_device, forget_asio, list_devices
from hearaid.audio.files import open_audio
from hearaid.audio.pairing import automatic_output, belongs_to
from hearaid.audio.source import MAX_CHANNELS
from hearaid.errors import InputError
from hearaid.fitting.levels import FULL_SCALE_DB
from hearaid.live.runtime.file_sound import FileSound
from hearaid.live.runtime.plan import Late, Plan, Played, Sound
from hearaid.live.runtime.rehearsal import in_turn, rehearse_chain, rehearse_learner
from hearaid.scenes.contents import scene_files
from hearaid.scenes.demo import SIMULATED_CONVERSATION
from hearaid.scenes.recipe import Recipe
from hearaid.settings.presets import load_settings
from hearaid.settings.schema import Settings
from hearaid.workbench.replay import recording_in
from hearaid.workbench.session import is_session, open_session

_MOST_PHONE_CHANNELS = 2
_USUAL_CHANNELS = 8
_SLOW_HOST_APIS = ("MME", "Windows DirectSound")


@dataclass(frozen=True)
class Hardware:
    devices: tuple[Device, ...] = ()
    trouble: str = ""
    """Why there is no list."""

    @classmethod
    def find(cls, running: Plan | None = None) -> "Hardware":
        """It waits for another process. The devices of a running plan are kept, since ALSA hides those in use."""
        used = (running.input, running.output, running.late and running.late.device) if running else ()
        if not running:
            forget_asio()
        try:
            kept = list(dict.fromkeys(device for device in used if isinstance(device, Device)))
            others = [device for device in list_devices() if not any(map(device.same_as, kept))]
            return cls((*kept, *others))
        except NoSound as error:
            return cls(trouble=str(error))

    def device(self, query: str | None, kind: Kind) -> Device:
        if self.trouble:
            raise NoSound(self.trouble)
        return find_device(self.devices, query, kind)


def make_plan(
    choice: Choice,
    hardware: Hardware,
    settings: Settings,
    *,
    recipe: Recipe | None = None,
    files: Sequence[Path] = (),
    full_scale_db: float = FULL_SCALE_DB,
) -> Plan:
    """`recipe` is the simulated room, by default the demo's. `files` are those of "Play a file"."""
    source: Device | Played
    late = None
    if choice.input == SIMULATED_ROOM:
        source, layout = _room(recipe or SIMULATED_CONVERSATION)
    elif choice.input == PLAY_A_FILE:
        source, layout = _file(files, choice.layout, settings.live.calibration_seconds)
    else:
        source = hardware.device(choice.input, "input")
        layout = device_layout(source, choice.layout)
        if choice.phone_input:
            phone = hardware.device(choice.phone_input, "input")
            if phone == source:
                raise InputError("The phone's input must be another device than the ears'.")
            late = late_input(min(phone.inputs, _MOST_PHONE_CHANNELS), phone.rate, settings, phone)
            # The second device takes the place of the layout's own phone channels.
            layout = _without_trailing_phone(layout)
    output, why_silent = _output(choice, hardware, source)
    if isinstance(source, Device):
        rate = choice.rate or source.rate
        return _checked(Plan(source, layout, rate, output, why_silent, choice.block, late, full_scale_db))
    return Plan(source, layout, output.rate if output else RATE, output, why_silent, full_scale_db=full_scale_db)


def cautions(plan: Plan) -> list[str]:
    """What the user should know before they listen."""
    if plan.output is None:
        return [f"There is no sound, since {plan.why_silent.rstrip('.')}. Everything else works."]
    found = []
    if plan.captured and plan.output.follows_system:
        found += [
            f"The system may send {plan.output.name!r} to a loudspeaker if the earphones go. Choose them by name."
        ]
    if plan.captured and plan.output.host_api in _SLOW_HOST_APIS:
        found += [
            f"{plan.output.host_api} delays the sound by 0.1 s or more, which is heard as an echo. "
            "Choose the same devices with ASIO or WASAPI after their names."
        ]
    return found


def late_input(channels: int, rate: int, settings: Settings, device: Device | None = None) -> Late:
    live = settings.live
    return Late(channels, rate, device, round(live.remote_delay_ms * RATE / 1000) if live.remote_microphone else 0)


def with_phone(plan: Plan, channels: int, rate: int, settings: Settings) -> Plan:
    """The plan with a phone whose sound is handed to `Listener.deliver`, in place of any second device."""
    return _checked(replace(plan, late=late_input(channels, rate, settings)))


def _checked(plan: Plan) -> Plan:
    if len(plan.whole_layout) > MAX_CHANNELS:
        raise InputError(f"With the phone there are {len(plan.whole_layout)} microphones; at most {MAX_CHANNELS} work.")
    return plan


def pinned(choice: Choice, plan: Plan) -> Choice:
    """The choice to remember. Microphones keep their output, even if the system's default changes."""
    return choice.model_copy(update={"output": plan.output.key}) if plan.captured and plan.output else choice


def output_question(choice: Choice, plan: Plan) -> str:
    """What the user must agree to before `plan` is heard or pinned, if anything."""
    source, output = plan.input, plan.output
    if choice.output or not (isinstance(source, Device) and output) or belongs_to(source, output):
        return ""
    return (
        f"The microphones of {source.name} would play through {output.name}, which may be a loudspeaker. "
        "A loudspeaker would howl."
    )


def layouts_for(device: Device) -> list[str]:
    """A layout takes a device's first inputs, so any that is not too large will do."""
    return [name for name in list_layouts() if name == "array" or len(load_layout(name)) <= device.inputs]


def device_layout(device: Device, name: str | None) -> Layout:
    if name is None:
        # A sound server's stand-in, such as "default", claims dozens of inputs and has two.
        channels = (
            device.inputs if device.inputs <= _USUAL_CHANNELS else 2 if device.follows_system else _USUAL_CHANNELS
        )
        return resolve_layout(None, channels)
    if name.casefold() == "array":
        return array_layout(min(device.inputs, MAX_CHANNELS))
    layout = load_layout(name)
    if len(layout) > device.inputs:
        raise InputError(
            f"The layout {layout.name!r} has {len(layout)} microphones, but {device.key} has {device.inputs}."
        )
    return layout


def tapped_layout(layout: Layout, left: int, right: int) -> Layout:
    """The layout in which these two channels are at the left and the right ear."""
    microphones = layout.microphones
    sides = microphones[left].side, microphones[right].side
    if sides == ("left", "right"):
        return layout
    if sides == ("right", "left"):
        other: dict[str, Any] = {"left": "right", "right": "left"}
        mirrored = [
            Microphone(name=f"{other[each.side]} {each.place}", side=other[each.side], place=each.place)
            if each.side in other
            else each
            for each in microphones
        ]
        return Layout(name="tapped", microphones=tuple(mirrored))
    found = list(array_layout(max(left, right) + 1).microphones)
    found[left], found[right] = load_layout("stereo").microphones
    return Layout(name="tapped", microphones=tuple(found))


def _without_trailing_phone(layout: Layout) -> Layout:
    ears = [channel for channel, microphone in enumerate(layout.microphones) if microphone.side != "phone"]
    return layout.keep(range(max(ears, default=len(layout) - 1) + 1))


def _output(choice: Choice, hardware: Hardware, source: Device | Played) -> tuple[Device | None, str]:
    """A chosen output that is missing is never replaced by another."""
    if choice.output is None and isinstance(source, Device):
        own = automatic_output(hardware.devices, source)
        return own, "" if own else f"{source.host_api} has no default output device: choose one"
    try:
        output = hardware.device(choice.output, "output")
    except NoSound as error:
        return None, str(error)
    if isinstance(source, Device) and output.host_api != source.host_api:
        raise InputError(f"The input uses {source.host_api} and the output {output.host_api}: choose both from one.")
    return output, ""


def _room(recipe: Recipe) -> tuple[Played, Layout]:
    layout = recipe.spec.layout
    if recipe.responses:
        from hearaid.scenes.measured import load_responses

        layout = load_responses(recipe.responses, recipe.layout).layout(recipe.spec)
    return Played(SIMULATED_ROOM, recipe.model_dump_json(), RATE, partial(_open_room, recipe), _sdr), layout


def _open_room(recipe: Recipe) -> Sound:
    from hearaid.scenes.stream import SimulatedRoom

    with in_turn("room"):
        return SimulatedRoom(recipe)


def _sdr(reference: Audio, estimate: Audio) -> float:
    from hearaid.metrics.scores import sdr

    return sdr(reference, estimate)


def _file(files: Sequence[Path], layout: str | None, calibration_seconds: float) -> tuple[Played, Layout]:
    """The recording of a scene or a session brings its calibration and reference. Any other must begin with noise."""
    if not files:
        raise InputError("Choose a file to play.")
    paths, known = _with_belongings(list(files))
    source, reference = open_audio(paths), known.get("reference")
    noise = known.get("noise") or known.get("noise_span") or (0.0, calibration_seconds)
    opener = partial(FileSound, paths, noise, reference)
    played = Played(paths[0].name, repr(paths), source.rate, opener, _sdr if reference else None)
    return played, resolve_layout(layout or known.get("layout"), source.channels, paths)


def _with_belongings(files: list[Path]) -> tuple[list[Path], dict[str, Any]]:
    first = files[0].resolve()
    scene = scene_files(first.parent)
    if first.is_dir() or is_session(first):
        return recording_in(first)
    if (scene and scene.mixture == first) or (
        is_session(first.parent) and first in open_session(first.parent).recording
    ):
        return recording_in(first.parent)
    return files, {}


def compile_listening() -> None:
    """Compile what the first press of Listen needs."""
    recipe, settings = SIMULATED_CONVERSATION, load_settings()
    rehearse_chain(48000, recipe.spec.layout, settings)
    rehearse_learner(recipe.spec.layout, settings)
    _open_room(recipe)
