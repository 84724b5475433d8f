"""A check on shared scenes. Nothing was trained on them, but docs/measurements.md says how they prompted changes."""

import pytest

import hearaid
from benchmarks import yardstick


@pytest.mark.parametrize(
    ("name", "least_db"), [("paper/100cm_-05dB", 11), ("faults/free_running_phone", 10), ("moving/open", 6)]
)
def test_default_settings(shared, name, least_db):
    scene = yardstick.load(name)
    scores = scene.score(hearaid.enhance(scene.mixture, 16000, scene.calibration).audio)
    assert scores["sdr_gain"] > least_db
    assert scores["estoi_gain"] > 0.05
    assert scores["colour_db"] < 12
