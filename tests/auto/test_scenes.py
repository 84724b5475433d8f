"""A check on shared scenes. Nothing was trained on them, but docs/measurements.md says how they prompted changes."""

import pytest

import hearaid
from benchmarks import yardstick
from benchmarks.conversations import heard


@pytest.mark.parametrize(
    ("name", "least_db"), [("paper/100cm_-05dB", 11), ("faults/free_running_phone", 10), ("moving/open", 6)]
)
def test_default_settings(shared, name, least_db):
    scene = yardstick.load(name)
    scores = scene.score(hearaid.enhance(scene.mixture, 16000, scene.calibration).audio)
    assert scores["sdr_gain"] > least_db
    assert scores["estoi_gain"] > 0.05
    assert scores["colour_db"] < 12


@pytest.mark.parametrize(
    ("way", "name", "least"),
    [("live", "two_restaurant", 0.2), ("file", "two_restaurant", 0.3), ("file", "one_talk", 0.2)],
)
def test_a_measured_hearing_aid_does_not_cancel_the_talker(shared, way, name, least):
    """Its noise is closer to singular than a simulated head's, so too little diagonal loading shows only here."""
    scene = yardstick.load(f"table/{name}")
    output = heard(way, scene.mixture[:, :6], scene.calibration[:, :6], "ears")
    assert scene.score(output, 3)["estoi_gain"] > least


@pytest.mark.parametrize("name", ["competing_talker", "quiet_room", "side_talker"])
def test_stereo_with_no_calibration_picks_the_partner(shared, name):
    scene = yardstick.load(f"hard/{name}")
    scores = scene.score(hearaid.enhance(scene.mixture[:, [0, 3]], 16000).audio)
    assert scores["sdr_gain"] > 0 and scores["estoi_gain"] > 0
