from itertools import product

import numpy as np
import pytest

from hearaid.array.layout import head_layout
from hearaid.array.steering import DEGREES, STFT
from hearaid.live.chain.beamformer import Beamformer
from hearaid.settings.presets import load_settings
from hearaid.talkers import markov
from hearaid.talkers.markov import Floor
from hearaid.talkers.sector import partner_prior
from hearaid.talkers.tracker import Tracker
from tests.auto.rig import scene

EARS = head_layout(phone=0)


def tracked(heard, gains=1, **settings):
    tracker = Tracker(EARS, load_settings(**settings), STFT.forward(heard.calibration[:, :6] * np.float32(gains)))
    spectra = STFT.forward(heard.mixture[:, :6] * np.float32(gains))
    tracks = [tracker.update(spectra[..., first : first + 2]) for first in range(0, spectra.shape[2], 2)]
    return tracker, np.concatenate([track.degrees for track in tracks])


def test_smoothing_equals_the_sum_over_all_paths(monkeypatch):
    monkeypatch.setattr(markov, "_RESTLESSNESS", np.ones(1))
    floor, evidence = Floor(np.array([0.0, 5.0]), np.ones(2)), -np.random.default_rng(0).random((4, 3))
    (transitions,) = floor._transitions(slice(None))
    states, beginnings = list(product(range(2), range(3))), floor._beginnings()

    def step(old, new):
        return transitions[states.index(old), states.index(new)]

    assert [sum(step(old, new) for new in states) for old in states] == pytest.approx([1] * 6)
    exact = np.zeros((4, 2, 3))
    for path in product(states, repeat=4):
        chance = sum(beginnings[place] * step((1, place), path[0]) for place in range(3))
        chance *= np.prod([step(path[frame - 1], path[frame]) for frame in range(1, 4)])
        chance *= np.exp(sum(evidence[frame, place] for frame, (pause, place) in enumerate(path) if not pause))
        exact[range(4), *zip(*path, strict=True)] += chance
    np.testing.assert_allclose(floor.smooth(evidence), exact / exact[0].sum(), rtol=1e-6)


def test_a_new_talker_is_found_within_a_syllable():
    heard = scene(talkers=((-35, 0, 3), (35, 3, 99)), seconds=6, snr_db=0)
    onset = 3 * 16000 + np.argmax(np.abs(heard.target[3 * 16000 + 1600 :, 1]) > heard.target.std()) + 1600
    degrees = tracked(heard)[1]
    assert np.median(degrees[60:180]) == pytest.approx(-35, abs=8)
    assert degrees[(onset + 4000) // STFT.hop] == pytest.approx(35, abs=10)


def test_a_lone_talker_at_the_side_is_kept_unless_the_sector_is_narrowed():
    heard = scene(talkers=((85, 0, 99),), seconds=3, snr_db=0)
    assert np.median(tracked(heard)[1][60:]) == pytest.approx(85, abs=15)
    assert np.abs(tracked(heard, talkers={"width_degrees": 30})[1]).max() <= 42


def test_the_head_model_learns_a_gain_that_the_sphere_lacks():
    tracker = tracked(scene(snr_db=3), gains=[1, 1, 1, 2, 2, 2])[0]
    ratios = np.abs(tracker.head.steering(10) / tracker.head.sphere(10))[10:100]
    assert np.median(ratios[:, 3] / ratios[:, 0]) == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize("layout", [EARS, head_layout(1, 0), head_layout(1, 0).keep([0])], ids=len)
@pytest.mark.parametrize("direction", [None, -180, 100])
def test_any_choice_of_who_is_heard_leaves_somewhere_to_listen(layout, direction):
    settings = load_settings(direction=direction, talkers={"width_degrees": 15, "shut_out_degrees": direction or 0})
    assert partner_prior(settings, layout).sum() == pytest.approx(1)


def test_a_voice_that_is_shut_out_is_not_followed():
    prior = partner_prior(load_settings(talkers={"shut_out_degrees": 40}), EARS)
    assert not prior[np.abs(DEGREES - 40) <= 20].any() and prior[DEGREES == 0] > 0


def test_a_partner_is_not_taken_for_the_wearer_because_of_what_came_before_the_calibration():
    heard = scene(talkers=((0, 0, 99),), snr_db=0)
    live = Beamformer(heard.layout, load_settings(), list(range(8)), None)

    def wearer(gain):
        live.calibrate(gain * heard.calibration)
        return np.mean([live.hear(gain * block) and live.track.wearer.mean() for block in np.split(heard.mixture, 80)])

    wearer(0.1)
    assert wearer(1) < 0.1
