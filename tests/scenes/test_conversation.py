"""Conversations, and sound at a head that turns."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

from hearaid.scenes import seating, turning
from hearaid.scenes.arrange import plain_room, revised, with_talker_at
from hearaid.scenes.conversation import draw_conversation, take_turns
from hearaid.scenes.folder import render
from hearaid.scenes.heads import behind_the_ear
from hearaid.scenes.materials import load_materials
from hearaid.scenes.motion import head_yaw
from hearaid.scenes.recipe import Recipe
from hearaid.scenes.simulate import simulate
from hearaid.scenes.spec import Room, Talker
from hearaid.scenes.stream import SimulatedRoom
from tests.scenes.cues import RATE, decibels, lead_us

STILL = revised(plain_room("steady"), seconds=2, calibration_seconds=0.25, mismatch_db=0, room=Room(rt60=0.2))
STILL = revised(STILL, noises=STILL.noises[:2])
HISS = np.random.default_rng(0).standard_normal(4 * RATE).astype(np.float32)


def heard(spec, head=None, **changes):
    return simulate(revised(spec, **changes), [HISS], acoustics=head)


def moving(spec, **changes):
    return revised(spec, wearer=revised(spec.wearer, **changes))


def woodworth_us(degrees):
    """The left ear's lead for a talker so far to the right."""
    return -STILL.wearer.radius / 343e-6 * (np.radians(degrees) + np.sin(np.radians(degrees)))


def test_the_itd_follows_the_yaw():
    scene = heard(moving(STILL, sway_degrees=25), target="direct")
    spans = [slice(start, start + 640) for start in range(1600, 2 * RATE - 640, 1600)]
    yaws = np.array([scene.yaw[span].mean() for span in spans])
    assert np.ptp(yaws) > 40
    for ears in (scene.target, scene.speech[:, scene.layout.ears]):
        np.testing.assert_allclose([lead_us(*ears[span].T) for span in spans], woodworth_us(-yaws), atol=60)


def test_a_head_that_holds_still_sounds_as_the_static_renderer_has_it():
    spec = with_talker_at(moving(STILL, speaks=[(1, 2)]), STILL.wearer.ahead(1.2, 40))
    head = behind_the_ear(spec.wearer)
    turned, static, sphere = heard(spec, target="direct"), heard(spec, head), heard(spec)
    assert decibels(turned.mixture - static.mixture, static.mixture) < -50
    assert decibels(turned.calibration - static.calibration, static.calibration) < -50
    for channel in range(1, 8):
        ours, theirs = (scene.speech[:, [0, channel]].T for scene in (turned, sphere))
        assert decibels(*ours) == pytest.approx(decibels(*theirs), abs=0.7)
        assert channel > 5 or lead_us(*ours) == pytest.approx(lead_us(*theirs), abs=15)


def test_the_direct_target_has_the_mixture_s_level_and_timing_but_no_echo():
    scene = heard(STILL, target="direct", room=Room(rt60=0.6), talkers=[revised(STILL.talkers[0], spans=[(0, 1.5)])])
    ears = scene.speech[:, scene.layout.ears]
    assert np.sum(ears * scene.target) / np.sum(scene.target**2) == pytest.approx(1, abs=0.05)
    after = slice(round(1.55 * RATE), round(1.65 * RATE))
    assert decibels(scene.target[after], scene.target) < -60 < -25 < decibels(ears[after], scene.target)


def test_one_turn_of_the_head_holds_for_the_direct_target_too():
    target = heard(moving(STILL, turn=(0.8, 40)), target="direct").target
    assert [lead_us(*part.T) for part in (target[:6000], target[-8000:])] == pytest.approx(
        [0, woodworth_us(-40)], abs=30
    )


@pytest.mark.parametrize("people", [2, 5])
def test_people_take_turns_that_sometimes_overlap(people):
    spans = take_turns(np.random.default_rng(0), people, 600)
    turns = sorted((begin, end, who) for who, each in enumerate(spans) for begin, end in each)
    gaps = np.array([later[0] - earlier[1] for earlier, later in pairwise(turns)])
    assert all(earlier[2] != later[2] for earlier, later in pairwise(turns))
    assert 0.25 < np.mean(gaps < 0) < 0.45
    assert np.abs(gaps).max() < 0.72
    assert np.median([end - begin for begin, end, _ in turns]) == pytest.approx(2.2, abs=0.3)
    assert min(map(len, spans)) > 0.6 * len(turns) / people
    assert 599 < turns[-1][1] <= 600


def test_the_head_turns_to_whoever_speaks():
    partners = [
        Talker(position=STILL.wearer.ahead(1, angle), spans=[span]) for angle, span in ((-50, (0, 2)), (30, (2, 4)))
    ]
    yaw = head_yaw(moving(revised(STILL, talkers=partners), follows=0.5), np.array([-1, 1.8, 3.8]))
    assert yaw == pytest.approx([0, -25, 15], abs=0.1)


def test_neighbours_are_noise_that_the_calibration_lacks():
    spec = revised(STILL, target="direct", snr_db=15)
    alone, crowded = heard(spec), heard(seating.with_neighbours(spec, 1))
    np.testing.assert_allclose(crowded.calibration, alone.calibration, atol=1e-6)
    np.testing.assert_array_equal(crowded.target, alone.target)
    added = (crowded.mixture - alone.mixture)[RATE:]
    assert decibels(added[:, [0, 3]], alone.speech[RATE:, [0, 3]]) == pytest.approx(0, abs=0.5)
    assert lead_us(added[:, 2], added[:, 0]) > 30


def test_phase_mismatch_turns_phases_and_keeps_levels():
    plain, turned = (np.fft.rfft(heard(STILL, mismatch_degrees=each).speech, axis=0)[600:10000] for each in (0, 10))
    ratios = (turned * plain.conj()).reshape(20, -1, 8).sum(1) / (abs(plain) ** 2).reshape(20, -1, 8).sum(1)
    errors = np.abs(np.angle(ratios, deg=True)).max(axis=0)
    np.testing.assert_allclose(np.abs(ratios), 1, atol=0.01)
    assert errors[[0, 3]].max() < 0.01
    assert np.all((errors[[1, 2, 4, 5, 6, 7]] > 1) & (errors[[1, 2, 4, 5, 6, 7]] <= 10))


@pytest.mark.parametrize("seed", range(8))
def test_a_drawn_conversation_is_a_possible_scene(seed):
    spec = Recipe(spec=draw_conversation(seed, neighbours=1)).spec
    assert all(abs(spec.wearer.bearing(each.position)[1]) <= 66 for each in spec.talkers)
    assert abs(spec.wearer.bearing(spec.neighbours[0].position)[1]) > 120
    assert spec.neighbours[0].spans[0][0] > 0


def test_a_long_conversation_is_made_in_stretches_with_no_seams_and_in_less_memory(monkeypatch):
    spec, found = seating.as_conversation(revised(STILL, seconds=6), 2), []
    head, yaw = behind_the_ear(spec.wearer), np.linspace(-20, 20, 6 * RATE)
    for stretch in (turning._STRETCH, 32 * turning.HOP):
        monkeypatch.setattr(turning, "_STRETCH", stretch)
        sound, dry = np.zeros((6 * RATE, 8), np.float32), np.resize(HISS, (1, 6 * RATE))
        tracemalloc.start()
        turning.TurningHead(spec, head, yaw).add(sound, dry, [spec.talkers[1].position])
        found.append((sound, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    (whole, most), (pieced, less) = found
    assert decibels(pieced - whole, whole) < -70
    assert less < most / 3


def test_drawn_turns_follow_the_length_but_written_ones_stay():
    spec = seating.with_turns(seating.as_conversation(STILL, 4), True)
    longer = seating.turn_taking(seating.retimed(spec, seconds=60))
    assert {who for who, *_ in longer.turns} == {0, 1, 2, 3}
    assert max(longer.turns[-1][2], longer.wearer_spans[-1][1]) > 58
    written = moving(spec, speaks=[(0.5, 1)])
    assert seating.retimed(written, seconds=60) == revised(written, seconds=60)
    assert seating.turn_taking(seating.retimed(STILL, seconds=60)) is None


def test_everyone_in_a_conversation_has_a_voice_of_their_own():
    spec = seating.with_neighbours(seating.as_conversation(STILL, 4), 3)
    made = load_materials(Recipe(spec=spec))
    starts = [made.voice(spec, role)[: 2 * RATE] for role in range(8)]
    assert np.abs(np.corrcoef(starts) - np.eye(8)).max() < 0.1


def test_the_live_room_plays_the_turns_at_a_moving_head():
    partners = [
        Talker(position=STILL.wearer.ahead(1, angle), spans=[span]) for angle, span in ((-60, (0, 2)), (60, (2, 3.5)))
    ]
    spec = moving(revised(STILL, talkers=partners, target="direct", snr_db=30, seconds=5), follows=0.5, speaks=[(4, 5)])
    room = SimulatedRoom(Recipe(spec=revised(spec, mismatch_degrees=2)))
    mixture, target = room.read(7 * RATE)

    def between(sound, begin, end):
        return sound[round(begin * RATE) : round(end * RATE)]

    for span, angle in (((0, 0.25), -60), ((1, 2), -30), ((2.05, 2.2), 90), ((2.9, 3.5), 30), ((6, 7), -30)):
        assert lead_us(*between(target, *span).T) == pytest.approx(woodworth_us(angle), abs=60)
    assert decibels(between(target, 4, 4.9) + 1e-9, target) < -80
    assert decibels(between(mixture, 4, 5)[:, [0, 3]], between(mixture, 0, 3.5)[:, [0, 3]]) == pytest.approx(12, abs=4)


def test_the_live_room_sounds_as_the_written_scene():
    recipe = Recipe(spec=revised(with_talker_at(STILL, STILL.wearer.ahead(1, 50)), target="direct", snr_db=60))
    scene, (mixture, target) = render(recipe), SimulatedRoom(recipe).read(3 * RATE)
    written = np.hstack([scene.mixture, scene.target])[RATE // 2 : RATE + RATE // 2]
    start = np.argmax(np.correlate(target[: RATE + 10000, 0], written[:, 8]))
    live = np.hstack([mixture, target])[start : start + RATE]
    assert np.corrcoef(live.ravel(), written.ravel())[0, 1] > 0.999
    assert decibels(live, written) == pytest.approx(0, abs=2)


def test_live_neighbours_wait_for_the_calibration_and_people_come_and_go():
    spec = seating.with_neighbours(revised(STILL, snr_db=20, seconds=8), 2)
    room = SimulatedRoom(Recipe(spec=spec))
    calibration = room.read(2 * RATE, talker=False)[0][:, [0, 3]]
    assert calibration.std() == pytest.approx(0.002, rel=0.2)
    mixture, target = room.read(RATE)
    assert decibels(mixture[:, [0, 3]] - target, calibration) > 15
    for edit in (seating.as_conversation, lambda spec: seating.with_turns(spec, True), lambda _: STILL):
        room.update(edit(room.spec))
        assert 0.002 < room.read(RATE)[0][:, [0, 3]].std() < 0.15
