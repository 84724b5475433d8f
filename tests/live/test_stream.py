"""The controller on a real JACK stream."""

import os
import re
import signal
import time
from dataclasses import replace

import numpy as np
import psutil

from hearaid.audio.choice import Choice
from hearaid.live.chain.snapshot import Snapshot
from hearaid.settings.presets import load_settings
from hearaid.workbench.listening import Hardware, make_plan
from tests.live.hearing import at_rate_of, round_trip, sdr_gain
from tests.live.jack_rig import ended, wait_until


def start(listener, **choice):
    plan = make_plan(Choice(**choice), Hardware.find(), load_settings())
    listener.open(plan)
    listener.listen()
    until(listener, lambda status: status.phase == "listening")
    return plan


def until(listener, condition):
    def met():
        status = listener.status
        assert status.phase != "lost", listener.notices()
        return condition(status)

    wait_until(met)


def told(listener):
    return " ".join(notice.text for notice in listener.notices() if not notice.verdict)


def wait_for_loss(listener):
    since = time.monotonic()
    wait_until(lambda: listener.status.phase == "lost", 30)
    return time.monotonic() - since


def test_an_impulse_goes_from_microphone_to_ear_within_10_ms(start_jack, listener):
    hiss = np.random.default_rng(0).normal(0, 1e-4, (24000, 8)).astype(np.float32)
    aid = start_jack(rate=48000, block=64).device("aid", 8, sound=hiss)
    start(listener, input=aid.key)
    delay = round_trip(aid)
    # The loop through this device takes one block. The screen allows for the two of a sound card.
    assert delay == round(48000 * listener.status.audio.chain_delay) + 64
    assert delay / 48 < listener.status.delay_ms <= 10


def test_filters_reach_the_ears_many_times_a_second(start_jack, listener, cafe):
    aid = start_jack(rate=16000, block=128).device("aid", 8, sound=cafe.calibration)
    start(listener, input=aid.key)
    began = aid.play(cafe.mixture)
    until(listener, lambda status: status.learner.settled)
    heard, first, since = listener._rig.link.heard, listener.status.learner.filters, listener._rig.link.heard.count
    assert sdr_gain(aid, cafe, began, 3) > 3
    status = listener.status
    # An idle machine makes 31 in each second of sound.
    assert status.learner.filters - first > 8 * (heard.count - since) / 16000
    assert status.audio.refused == status.restarts == 0


def test_a_learner_that_dies_stalls_or_raves_is_restarted_while_its_last_filter_plays(start_jack, listener, cafe):
    aid = start_jack(rate=16000, block=128).device("aid", 8, sound=cafe.calibration)
    start(listener, input=aid.key)
    began = aid.play(cafe.mixture)
    until(listener, lambda status: status.learner.filters >= 5)
    audio = listener.status.processes["audio"]

    def rave(learner):
        os.kill(learner, signal.SIGSTOP)
        snapshot = Snapshot.transparent(cafe.layout)
        listener._rig.link.filter.put(replace(snapshot, taps=snapshot.taps * np.float32("nan")))

    faults = {
        "stalled": lambda learner: os.kill(learner, signal.SIGSTOP),
        "ended": lambda learner: os.kill(learner, signal.SIGKILL),
        "made no sense": rave,
    }
    for count, (word, fault) in enumerate(faults.items(), 1):
        learner = psutil.Process(listener.status.processes["learner"])
        fault(learner.pid)
        if word == "stalled":
            assert sdr_gain(aid, cafe, began, 3) > 3
        until(listener, lambda status, count=count: status.restarts == count and "learner" in status.processes)
        assert word in told(listener)
        assert ended(learner)
    until(listener, lambda status: status.learner.filters >= 1)
    assert sdr_gain(aid, cafe, began, 2) > 3
    assert listener.status.processes["audio"] == audio


def test_a_dead_server_is_reported_and_listening_resumes_without_calibrating(start_jack, listener, cafe):
    server = start_jack(rate=16000, block=128)
    plan = start(listener, input=server.device("aid", 8, sound=cafe.calibration).key)
    processes = [psutil.Process(pid) for pid in listener.status.processes.values()]
    server.kill()
    # The limit is 2 s. The rest is for a loaded machine; benchmarks/live_load.py has the figure.
    assert wait_for_loss(listener) < 3
    wait_until(lambda: all(map(ended, processes)), 20)
    assert re.search("audio server|was lost", told(listener))

    server.start()
    aid = server.device("aid", 8, sound=cafe.mixture)
    listener.open(plan)
    listener.listen()
    wait_until(lambda: listener.status.phase == "listening")
    assert listener.status.countdown is None
    assert aid.next_heard(0.5)[1].any()
    assert not [notice for notice in listener.notices() if notice.verdict]


def test_a_hung_server_is_reported(start_jack, listener, cafe):
    server = start_jack(rate=16000, block=128)
    start(listener, input=server.device("aid", 8, sound=cafe.calibration).key)
    processes = [psutil.Process(pid) for pid in listener.status.processes.values()]
    server.process.send_signal(signal.SIGSTOP)
    try:
        assert wait_for_loss(listener) < 3
        wait_until(lambda: all(map(ended, processes)), 20)
        assert "audio server" in told(listener)
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_a_second_device_joins_and_leaves_but_sound_never_moves_to_another_output(start_jack, listener, cafe):
    server = start_jack(rate=16000, block=128)
    noise = at_rate_of(server, cafe.mixture)
    ears, phone = server.device("ears", 6, 0, noise[:, :6]), server.device("phone", 2, 0)
    earphones, loudspeaker = server.device("earphones", 0), server.device("loudspeaker", 0)
    # The phone hears the same room 40 ms late.
    ahead = ears.sent.count - ears.play(noise[:, :6])
    phone.play(np.roll(noise[:, 6:], 640 - ahead, axis=0))
    plan = start(listener, input=ears.key, phone_input=phone.key, output=earphones.key)
    assert len(plan.whole_layout) == 8
    until(listener, lambda status: status.late.state == "aligned" and status.learner.filters)
    assert abs(listener.status.late.drift_ppm) < 40
    assert listener.status.audio.chain_delay <= 0.005

    phone.unplug()
    until(listener, lambda status: status.late.error)
    assert "ears alone" in told(listener)
    assert earphones.next_heard(0.3)[1].any()

    earphones.unplug()
    assert wait_for_loss(listener) < 3
    assert "output device earphones" in wait_until(lambda: told(listener))
    listener.open(plan)
    listener.listen()
    assert "'earphones, JACK Audio Connection Kit' is not connected" in wait_until(
        lambda: "".join(notice.text for notice in listener.notices() if notice.kind == "error")
    )
    assert not loudspeaker.heard.data.any()
    assert make_plan(Choice(input=ears.key, output=earphones.key), Hardware.find(), load_settings()).output is None
