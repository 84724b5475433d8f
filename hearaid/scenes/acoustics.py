"""Where the microphones are, and how a source's sound reaches them."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Array
from hearaid.scenes.room import Microphones, impulse_responses
from hearaid.scenes.spec import Point, SceneSpec, Wearer

_PHONE_LENGTH = 0.13
_LOW_CUT_TAPS = 1600
_BUTTERWORTH = (1, 2.6131259, 3.4142136, 2.6131259, 1)


def microphones(spec: SceneSpec, wearer: Wearer) -> Microphones:
    """Where the microphones are while the wearer holds one pose."""
    centre = np.array(wearer.position)
    if spec.array:
        return Microphones(np.array(spec.array), np.zeros(len(spec.array), bool), centre, wearer.radius)
    step = np.degrees(wearer.spacing / wearer.radius)
    behind = {"front": 95 - step, "middle": 95, "rear": 95 + step}
    worn = [microphone for microphone in spec.layout.microphones if microphone.side != "phone"]
    points = [wearer.ahead(wearer.radius, behind[each.place] * (1 if each.side == "right" else -1)) for each in worn]
    along = np.subtract(spec.wearer.ahead(_PHONE_LENGTH / 2, 20, 0.02), centre)
    phone = [spec.phone + along, spec.phone - along][: spec.phone_microphones]
    return Microphones(np.array(points + phone), np.arange(len(spec.layout)) < len(worn), centre, wearer.radius)


@dataclass(frozen=True)
class Pose:
    wearer: Wearer
    microphones: Microphones


class Acoustics:
    """A spherical head in a box-shaped room. Measured responses override `layout` and `responses`."""

    about = ""
    """What the user should know about measured responses."""

    def layout(self, spec: SceneSpec) -> Layout:
        return spec.layout

    def responses(self, spec: SceneSpec, pose: Pose, source: Point, noise: int | None = None) -> Array:
        """(channels, taps) from `source`, which is the noise of that index or else a voice to be kept."""
        return impulse_responses(spec.room, source, pose.microphones)

    def picked_up(self, spec: SceneSpec, pose: Pose, source: Point, noise: int | None = None) -> Array:
        """`responses` through the microphones' low cut."""
        return low_cut(self.responses(spec, pose, source, noise), spec.low_cut_hz)


def low_cut(sounds: Array, hertz: float) -> Array:
    """(channels, samples) through a Butterworth high-pass. Without one, offsets and rumble would count in the SNR."""
    if not hertz:
        return sounds
    size = scipy.fft.next_fast_len(sounds.shape[1] + _LOW_CUT_TAPS, real=True)
    s = 1j * np.fft.rfftfreq(size, 1 / RATE) / hertz
    high_pass = (s**4 / np.polyval(_BUTTERWORTH, s)).astype(np.complex64)
    return scipy.fft.irfft(scipy.fft.rfft(sounds, size) * high_pass, size)
