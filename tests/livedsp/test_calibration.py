import numpy as np
import pytest

from hearaid.arrays import RATE
from hearaid.live.learner.calibration import check_calibration
from tests.livedsp.rig import LAYOUT, crowd, tone


def _without_phone(noise):
    return np.where(np.arange(8) < 6, noise, np.nan)


@pytest.mark.parametrize(
    ("change", "kinds"),
    [
        (lambda noise: noise, []),
        (lambda noise: noise / 100, []),
        (lambda noise: noise + 0.1 * tone(200, 2)[:, None], []),
        (_without_phone, []),
        (lambda noise: noise * 0, ["silent"]),
        (lambda noise: noise * 1e-4 + 0.01, ["silent"]),
        (lambda noise: noise[:0], ["silent"]),
        (lambda noise: np.clip(noise * 30, -1, 1), ["clipped"]),
        (lambda noise: noise + 3 * crowd().speech[RATE : 3 * RATE], ["voice"]),
    ],
)
def test_a_calibration_is_judged(change, kinds):
    assert [problem.kind for problem in check_calibration(change(crowd().calibration), LAYOUT)] == kinds


def test_one_silent_microphone_is_named():
    (problem,) = check_calibration(crowd().calibration * (np.arange(8) != 4), LAYOUT)
    assert "right middle" in problem.message
