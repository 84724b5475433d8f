"""What the wearer hears when the phone goes and comes back, on a simulated clock."""

import numpy as np
import pytest
from scipy.signal import butter, sosfilt, sosfiltfilt

from hearaid.array.layout import head_layout
from hearaid.arrays import RATE
from hearaid.live.clock import SimulatedClock
from hearaid.scenes.arrange import plain_room, revised
from hearaid.scenes.folder import render
from hearaid.scenes.recipe import Recipe
from hearaid.settings.presets import load_settings
from tests.live.late_rig import carried

GONE, BACK, END = 3.0, 3.7, 6


@pytest.fixture(scope="module")
def sound():
    """The calibration twice, then the mixture, with little above 2 kHz, so that a click stands out there."""
    spec = plain_room("steady")
    scene = render(Recipe(spec=revised(spec, seconds=END, snr_db=0, phone=spec.wearer.ahead(0.8))))
    whole = np.concatenate([scene.calibration, scene.calibration, scene.mixture])[:, [0, 3, 6, 7]]
    low = sosfilt(butter(8, 1500, fs=RATE, output="sos"), whole, axis=0)
    return (low + np.random.default_rng(0).normal(0, 1e-3 * low.std(), low.shape)).astype(np.float32)


@pytest.mark.parametrize("remote", [False, True])
def test_a_phone_that_drops_out_and_returns_makes_no_click_and_no_hole(sound, remote):
    ears, phone = np.hsplit(sound, 2)
    phone, _ = carried(
        ears, phone, drift=1e-4, absent=(4 + GONE, 4 + BACK), deadline=0.096, calibration=slice(2 * RATE, 4 * RATE)
    )
    _, noise, mixture = np.split(np.hstack([ears, phone]), [2 * RATE, 4 * RATE])
    assert np.isnan(mixture[round(3.1 * RATE) : round(3.6 * RATE), 2:]).all()
    settings = load_settings(live={"remote_microphone": remote})
    clock = SimulatedClock(RATE, head_layout(1, 2), settings, noise, phone_delay_ms=96)
    pieces, used = [], []
    for piece in np.split(mixture, 2 * END):
        pieces.append(clock.process(piece))
        used.append(clock.report.get("phone_used"))
    heard = np.concatenate(pieces)[clock.delay :]
    assert used[5] == used[-1] == remote, used
    assert (clock.delay > 0.09 * RATE) == remote

    around = slice(round((GONE - 0.2) * RATE), round((BACK + 0.5) * RATE))
    treble = sosfiltfilt(butter(8, 4000, "high", fs=RATE, output="sos"), heard, axis=0)
    # The beamformer passes the microphones' own hiss, whatever the phone does. A click would stand above that.
    # A phone lowers that hiss, so the measure is what the ears' microphones alone give.
    alone = SimulatedClock(RATE, head_layout(1, 0), load_settings(), noise[:, :2]).process(mixture[:, :2])
    hiss = abs(sosfiltfilt(butter(8, 4000, "high", fs=RATE, output="sos"), alone, axis=0)[around]).max()
    assert abs(treble[around]).max() < 1.2 * hiss < 0.05 * heard[around].std()
    levels, room = (x[around][: 160 * 160].reshape(160, -1).std(axis=1) for x in (heard, mixture[:, :2]))
    assert (levels / room).min() > 0.02
