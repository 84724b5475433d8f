import threading
from functools import cache
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from hearaid.array.kept_head import HeadPlace, head_file, read_head, write_head
from hearaid.array.layout import head_layout
from hearaid.array.steering import unobserved
from hearaid.arrays import RATE
from hearaid.audio.devices import Device
from hearaid.live.chain.beamformer import Beamformer
from hearaid.live.learner import head_keeper
from hearaid.live.learner.head_keeper import SAVE_EVERY, HeadKeeper
from hearaid.live.runtime import learner_process
from hearaid.live.runtime.controller import Listener
from hearaid.live.runtime.link import Calibration, Link
from hearaid.live.runtime.plan import Plan, Played
from hearaid.live.runtime.shared import Slot
from hearaid.settings.presets import load_settings
from tests.livedsp.rig import LAYOUT, crowd

EARS = list(range(6))


def started(path, channels=EARS):
    beamformer = Beamformer(LAYOUT, load_settings(), channels, crowd().calibration[:, channels])
    keeper = HeadKeeper(LAYOUT)
    keeper.use(HeadPlace(path))
    keeper.follow([beamformer], 0)
    return keeper, beamformer


def listen(keeper, beamformer):
    beamformer.hear(crowd().mixture[: 2 * RATE])
    beamformer.tracker.head.refresh()
    keeper.follow([beamformer], SAVE_EVERY)
    keeper.wait()


def steering(beamformer):
    beamformer.tracker.head.refresh()
    return np.array([beamformer.tracker.head.steering(degrees) for degrees in (-40, 0, 7, 170)])


@cache
def sphere():
    return steering(started(None)[1])


@pytest.fixture
def path(tmp_path):
    return head_file(tmp_path, "microphones", LAYOUT)


def test_a_restored_head_gives_the_same_steering_vectors(path):
    listen(*(first := started(path)))
    assert abs(steering(first[1]) - sphere()).max() > 0.1
    np.testing.assert_allclose(steering(started(path)[1]), steering(first[1]), atol=1e-5)


def test_a_phone_is_not_kept_and_is_still_unknown_after_a_restart(path):
    listen(*(first := started(path, list(range(8)))))
    again = started(path, list(range(8)))[1]
    np.testing.assert_allclose(steering(again)[..., :6], steering(first[1])[..., :6], atol=1e-5)
    assert abs(steering(first[1])[..., 6:]).max() > 0.1
    assert not steering(again)[..., 6:].any()
    assert (again.tracker.head.uncertainty == 1).all()


def test_a_microphone_that_is_left_out_keeps_what_it_had(path):
    listen(*(whole := started(path)))
    before, rest = read_head(path, 6), [0, 2, 3, 4, 5]
    keeper, without = started(path, rest)
    without.tracker.head._prior[:] = whole[1].tracker.head._prior[rest]
    np.testing.assert_allclose(steering(without), steering(whole[1])[..., rest], atol=1e-5)
    listen(keeper, without)
    after = read_head(path, 6)
    assert np.array_equal(after.sums[..., 1], before.sums[..., 1])
    assert after.counts[..., 0].sum() > after.counts[..., 1].sum() == before.counts[..., 1].sum()


def test_a_reset_deletes_the_file_and_goes_back_to_the_sphere(path):
    keeper, beamformer = started(path)
    listen(keeper, beamformer)
    keeper.use(HeadPlace(path, resets=1))
    keeper.follow([beamformer], SAVE_EVERY + 1)
    assert not path.exists()
    np.testing.assert_allclose(steering(beamformer), sphere(), atol=1e-6)


def rewritten(path, **changes):
    with np.load(path) as stored:
        values = dict(stored)
    np.savez(path, **values | {name: change(values[name]) for name, change in changes.items()})


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes()[:5000] + b"junk" + path.read_bytes()[5004:]),
        lambda path: rewritten(path, sums=lambda sums: sums * np.nan),
        lambda path: rewritten(path, counts=lambda counts: counts - 10),
        lambda path: rewritten(path, sums=lambda sums: sums[..., :2]),
    ],
)
def test_a_damaged_file_is_named_and_learned_anew(path, damage):
    keeper, beamformer = started(path)
    keeper.follow([beamformer], SAVE_EVERY)
    keeper.wait()
    damage(path)
    keeper, beamformer = started(path)
    assert f"{path} is damaged" in keeper.trouble
    np.testing.assert_array_equal(steering(beamformer), sphere())
    keeper.follow([beamformer], SAVE_EVERY)
    keeper.wait()
    assert not started(path)[0].trouble


def test_a_newer_file_is_left_as_it_is(path):
    listen(*started(path))
    rewritten(path, version=lambda version: version + 1)
    before = path.read_bytes()
    keeper, beamformer = started(path)
    listen(keeper, beamformer)
    assert "newer hearaid" in keeper.trouble
    assert path.read_bytes() == before


def test_each_device_and_layout_has_its_own_file(tmp_path, path):
    assert head_file(tmp_path, "microphones", head_layout(phone=0)) == path
    assert path not in (head_file(tmp_path, "others", LAYOUT), head_file(tmp_path, "microphones", head_layout(2)))


def test_the_learner_reports_its_picture_and_saves_the_head(path, monkeypatch):
    plan = Plan(Played("room", "room", RATE, list), LAYOUT, RATE, None)
    link, calibration, blocks = Link(plan), Slot(1 << 22), iter(np.split(crowd().mixture[: 3 * RATE], 24))
    link.settings.put(load_settings())
    link.head.put(HeadPlace(path))
    calibration.put(Calibration(crowd().calibration, 0))
    clock = SimpleNamespace(sleep=lambda _: link.heard.write(next(blocks)), monotonic=lambda: link.heard.count / RATE)
    monkeypatch.setattr(learner_process, "time", clock)
    monkeypatch.setattr(head_keeper, "SAVE_EVERY", 2 * RATE)
    keeper = HeadKeeper(LAYOUT)
    monkeypatch.setattr(learner_process, "HeadKeeper", lambda _: keeper)
    with pytest.raises(StopIteration):
        learner_process._learn(LAYOUT, link, calibration, load_settings(), threading.Event(), None, False)
    keeper.wait()
    assert abs(link.learner.take().picture.voices()[0].degrees) < 10
    assert read_head(path, 6).counts.sum() > 100


def test_forgetting_deletes_the_head_of_those_microphones_alone(tmp_path):
    device = Mock(Device, key="microphones")
    room = Played("microphones", "microphones", RATE, list)
    path, other = (head_file(tmp_path, key, LAYOUT) for key in ("microphones", "others"))
    for each in (path, other):
        write_head(each, unobserved(6))
    for source in (room, device):
        assert path.exists()
        listener = Listener(load_settings())
        listener.keep_head(tmp_path)
        listener.forget_head(Plan(source, LAYOUT, RATE, None))
        listener.shutdown()
        assert [notice.kind for notice in listener.notices()] == ["good" if source is device else "warning"]
    assert (path.exists(), other.exists()) == (False, True)
