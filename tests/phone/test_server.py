"""The real server, on loopback, with a client that speaks as the page does."""

import socket
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from hearaid.arrays import RATE
from hearaid.live.phone import phone as phone_module
from hearaid.live.phone.server_process import MOST_FROM_ONE
from tests.live.jack_rig import wait_until
from tests.phone.rig import LOOPBACK, Client, is_open, listening_sockets


def test_strangers_and_bad_sound_are_refused_while_the_sound_carries_on(desktop, hiss):
    desktop.listen(hiss[:RATE])
    assert not listening_sockets()
    url = desktop.invite()
    phone, second, stranger = Client(url), Client(url), Client(url)
    assert [where for _, where in listening_sockets()] == [("127.0.0.1", phone.port)]
    desktop.wait(lambda: desktop.status.phase == "listening")
    audio_process = desktop.status.processes["audio"]

    stranger.path, stranger.cookie = "/" + "A" * 22 + "/", "__Host-hearaid=" + "A" * 43
    assert {stranger.request(name)[0] for name in ("", "page.js")} | {stranger.request("pair", "{}")[0]} == {403}
    assert phone.request("")[0] == 200
    assert phone.send(hiss[:960]) == phone.request("controls", '{"mute": true}')[0] == 403
    phone.start()
    assert second.request("pair", "{}")[0] == second.request("")[0] == 403
    assert b"has been used" in second.request("pair", "{}")[1]
    assert b"has been used" in second.request("")[1]
    assert second.send(hiss[:960]) == 403

    assert phone.send(hiss[:24000]) == 204
    desktop.wait(lambda: desktop.status.plan.late)
    for value in (np.nan, np.inf, -1e30):
        assert phone.send(np.where(np.arange(960)[:, None] == 7, value, hiss[:960])) == 400
    assert [phone.send(body) for body in (b"", b"1234567", hiss[:960, 0][:-1])] == [400] * 3
    assert [phone.send(hiss[:960], first) for first in (-1, "nan", 1.5, 10**30, "")] == [400] * 5
    oversized = {"Content-Length": str(8 * 24001)}
    assert phone.request("sound?stream=1&first=0", b"", "application/octet-stream", oversized)[0] == 413
    for body in ("{", "[" * 500, '{"volume_db": NaN}', '{"strength": 2}', '{"mute": 1}', '{"ceiling": 0}', b"\xff"):
        assert phone.request("controls", body)[0] == 400
    for body in ('{"rate": 0, "channels": 1}', '{"rate": 48000, "channels": 3}'):
        assert phone.request("start", body)[0] == 400
    assert phone.request("controls", " " * 600 + "{}")[0] == 413
    assert phone.request("controls", '{"mute": true}', "text/plain")[0] == 415
    assert [phone.request(name)[0] for name in ("sound", "output.wav", "../phone.py")] == [404] * 3
    arrived = desktop.listener._rig.late.arrived
    assert np.isnan(arrived.data).all()

    # The phone's good sound still counts, sample for sample.
    assert phone.request("sound?stream=1&first=24000", hiss[:960].tobytes(), "application/octet-stream") == (204, b"")
    desktop.wait(lambda: arrived.count and np.array_equal(arrived.read(arrived.count - 960, arrived.count), hiss[:960]))
    later = desktop.status.seconds + 0.5
    desktop.wait(lambda: desktop.status.seconds > later)
    output = desktop.listener._rig.link.output
    assert np.isfinite(output.data).all()
    assert output.read(output.count - RATE // 10, output.count).any()
    assert (desktop.status.processes["audio"], desktop.status.wishes.mute) == (audio_process, False)

    desktop.phone.close()
    wait_until(lambda: not listening_sockets())
    assert not is_open(phone.port)


def test_the_phone_cannot_pass_the_computers_volume_or_lift_its_mute(desktop):
    remote, phone = Client(desktop.invite()), desktop.phone
    remote.start()

    def wish(**values):
        # Wishes are granted in order, so the last one shows that all were seen.
        strength = (desktop.status.wishes.strength + 0.25) % 1
        remote.ask("controls", **values)
        remote.ask("controls", strength=strength)
        desktop.wait(lambda: desktop.status.wishes.strength == strength)
        phone.poll()
        return desktop.status.wishes

    phone.set_limit(-10)
    assert wish(volume_db=1e6).volume_db == -10
    assert wish(volume_db=-25).volume_db == -25
    phone.set_limit(-12)
    assert wish().volume_db == -27
    assert [wish(volume_db=0).volume_db for _ in range(6)] == [-24, -21, -18, -15, -12, -12]
    phone.set_limit(-55)
    assert wish(volume_db=-40).volume_db == -55

    assert wish(mute=True, seen=-6).mute
    assert wish(mute=False, seen=-6).mute
    assert not wish(mute=False).mute
    desktop.listener.adjust(mute=True)
    desktop.wait(lambda: remote.ask("controls")["mute_locked"])
    assert wish(mute=True).mute
    assert wish(mute=False).mute

    old_stream = remote.stream
    remote.start()
    remote.stream = old_stream
    assert remote.send(np.ones((9, 2))) == 409


def test_an_expired_code_is_refused_and_a_new_one_works(desktop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(phone_module, "CODE_SECONDS", 0.01)
        late = Client(desktop.invite())
        desktop.wait(lambda: desktop.phone.state.stage == "expired")
    status, text = late.request("pair", "{}")
    assert (status, b"expired" in text) == (403, True)
    fresh = Client(desktop.invite())
    late.port = fresh.port
    assert late.request("pair", "{}")[0] == 403
    fresh.start()
    desktop.wait(lambda: desktop.phone.state.stage == "paired")


def test_connections_are_limited_and_a_frozen_server_holds_nothing_up(desktop):
    client = Client(desktop.invite())
    [(server, _)] = listening_sockets()
    # Frozen, it meets all the connections together, however slow this machine is.
    server.suspend()
    with ExitStack() as stack:
        guests = [socket.create_connection(("127.0.0.1", client.port), 60) for _ in range(MOST_FROM_ONE + 1)]
        for guest in guests:
            stack.enter_context(guest)
        server.resume()
        assert guests[-1].recv(1) == b""
        guests[-2].setblocking(False)
        with pytest.raises(BlockingIOError):
            guests[-2].recv(1)
    server.suspend()
    assert desktop.phone.poll().stage == "inviting"
    desktop.phone.shutdown()
    assert not psutil.pid_exists(server.pid)


def test_a_port_that_is_taken_is_reported(desktop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        desktop.phone.open(LOOPBACK, taken.getsockname()[1])
        assert "Cannot listen on 127.0.0.1" in wait_until(lambda: desktop.phone.poll().error)
    assert desktop.phone.state.stage == "closed"
