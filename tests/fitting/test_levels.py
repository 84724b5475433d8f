import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hearaid.errors import InputError
from hearaid.fitting.levels import Levels, device_levels, save_input_level, save_output_level
from hearaid.fitting.measuring import calibration_tone, steady_level


def test_a_device_is_cautious_until_it_is_calibrated():
    save_input_level("microphones", 114)
    save_output_level("earphones", 120)
    other, known = device_levels("microphones", "speaker"), device_levels("microphones", "earphones")
    assert (other.ceiling, other.gain_cap_db, other.trim_db) == (pytest.approx(0.2512, abs=1e-4), 20, 0)
    assert (known.ceiling, known.gain_cap_db, known.trim_db) == (pytest.approx(0.1), math.inf, -6)
    save_output_level("earphones", None)
    assert device_levels("microphones", "earphones") == Levels(114)


def test_the_ceiling_goes_up_to_110_db_and_never_past_full_scale():
    assert Levels(100, 130, 110).ceiling == pytest.approx(0.1)
    assert Levels(100, 90).ceiling == 1
    for level, ceiling in ((120, 111), (math.nan, 100), (10, 100)):
        with pytest.raises(InputError):
            save_output_level("earphones", level, ceiling)


@pytest.mark.parametrize("content", ['{"version": 2}', "{", '{"version": 1, "inputs": {"a": NaN}}'])
def test_a_newer_or_damaged_store_is_refused_untouched(user_folder, content):
    (user_folder / "levels.json").write_text(content)
    for use in (lambda: device_levels("a", "b"), lambda: save_input_level("a", 100)):
        with pytest.raises(InputError, match=r"levels\.json"):
            use()
    assert (user_folder / "levels.json").read_text() == content


@pytest.mark.parametrize("levels", [Levels(), Levels(100, 150, 70)])
def test_the_tone_has_its_stated_level_under_any_ceiling(levels):
    tone = calibration_tone(48000, 2, levels, 2)[24000:72000]
    assert steady_level(tone * np.float32([0.5, 1])) == (1, pytest.approx(levels.tone_dbfs, abs=0.01))


@pytest.mark.parametrize(("gain", "message"), [(0, "silent"), (2, "clipped"), (np.linspace(0, 0.5, 800), "not steady")])
def test_a_useless_measurement_is_refused(gain, message):
    with pytest.raises(InputError, match=message):
        steady_level((gain * np.sin(np.arange(800)))[:, None])


def test_writers_at_the_same_time_lose_no_entry():
    names = [f"device {number}" for number in range(16)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: (save_input_level(name, 90), save_output_level(name, 110)), names))
    assert {device_levels(name, name) for name in names} == {Levels(90, 110)}
