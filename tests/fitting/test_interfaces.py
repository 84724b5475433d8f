import json

import numpy as np
import pytest
import soundfile

import hearaid
from hearaid.array.layout import head_layout
from hearaid.cli.main import main
from hearaid.fitting.audiogram import STANDARD_AUDIOGRAMS
from hearaid.fitting.feedback import least_latency
from hearaid.fitting.levels import Levels, at_level
from hearaid.fitting.prescription import nal_rp
from hearaid.live.chain.chain import Chain, Controls
from hearaid.scenes.demo import demo_voices
from hearaid.settings.presets import load_settings
from tests.fitting.loop import leak, sound
from tests.fitting.spectra import FREQUENCIES, third_octave_gains

N3 = STANDARD_AUDIOGRAMS["N3"]


def test_the_command_line_fits_the_chosen_listener(tmp_path, capsys):
    voice = at_level(demo_voices()[0][:80000], 55)
    soundfile.write(tmp_path / "in.wav", voice, 16000, "FLOAT")
    listener = {"audiogram_cfs": N3.frequencies, "audiogram_levels_l": N3.left, "audiogram_levels_r": [0] * 10}
    (tmp_path / "two.json").write_text(json.dumps({"one": {}, "two": listener}))
    command = ["enhance", str(tmp_path / "in.wav"), "-o", str(tmp_path / "out.wav"), "--strength", "0"]
    command += ["--full-scale-db", "110", "--audiogram", str(tmp_path / "two.json")]
    assert main(command) == 2 and "--listener" in capsys.readouterr().err
    assert main([*command, "--listener", "two"]) == 0
    plain, fitted = hearaid.enhance(voice[:, None], 16000, strength=0).audio, soundfile.read(tmp_path / "out.wav")[0]
    assert third_octave_gains(plain, fitted)[0] == pytest.approx(nal_rp(N3, FREQUENCIES)[0], abs=2)
    assert third_octave_gains(plain, fitted)[1] == pytest.approx(0, abs=1)


@pytest.mark.parametrize(("cancel", "round_trip"), [(False, 128), (True, 128), (True, 320), (True, 1600)])
def test_the_live_chain_keeps_its_gain_on_a_leaking_earpiece_only_with_the_canceller(cancel, round_trip):
    rate, block, layout = 16000, 64, head_layout(1, 0)
    settings = load_settings(fitting={"cancel_feedback": cancel, "ratio": 1, "expansion_ratio": 1})
    chain = Chain(rate, layout, settings, N3, Levels(100, 100), latency=least_latency(round_trip, rate))
    chain.controls = Controls(bypass=True)
    # N3 gets about 22 dB, which is 10 dB more than this leak allows.
    paths, wave = leak(rate, layout, 10) * 10 ** (8 / 20), sound("speech", rate, 4)
    played = np.zeros((round_trip + paths.shape[2] + len(wave), 2))
    past = np.lib.stride_tricks.sliding_window_view(played, paths.shape[2], 0)
    for at in range(0, len(wave), block):
        feedback = np.einsum("tek,mek->tm", past[at + 1 :][:block], paths[:, :, ::-1])
        played[at - len(wave) :][:block] = chain.process((wave[at:, None][:block] + feedback).astype(np.float32))
    gains = third_octave_gains(np.stack([wave, wave], 1)[2 * rate :], played[-2 * rate :])
    assert chain.howling != cancel
    assert (np.abs(gains - nal_rp(N3, FREQUENCIES)).max() < 2) == cancel
