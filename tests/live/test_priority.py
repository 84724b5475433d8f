"""Asking for real-time priority, with stand-ins for each system's service. And taking turns to compile."""

import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from hearaid.live.runtime import priority
from hearaid.live.runtime.rehearsal import in_turn


def promoted(monkeypatch, platform):
    monkeypatch.setattr(priority, "sys", SimpleNamespace(platform=platform))
    thread = priority.AudioThread()
    (driver := threading.Thread(target=thread.enter)).start()
    return thread.promote(), driver.native_id


def scheduler(monkeypatch, policy, allowed):
    asked = []

    def set_scheduler(*arguments):
        if not allowed:
            raise PermissionError
        asked.append(arguments)

    calls = {"sched_getscheduler": lambda _: policy, "sched_setscheduler": set_scheduler, "sched_param": int}
    monkeypatch.setattr(priority, "os", SimpleNamespace(SCHED_FIFO=1, SCHED_RR=2, SCHED_RESET_ON_FORK=64, **calls))
    return asked


@pytest.mark.parametrize("policy", [0, 1, 2 | 64])
def test_linux_is_asked_for_the_drivers_thread_unless_that_has_a_place(monkeypatch, policy):
    asked = scheduler(monkeypatch, policy, allowed=True)
    granted, thread = promoted(monkeypatch, "linux")
    assert granted and asked == ([] if policy else [(thread, 1 | 64, 10)])


if sys.platform == "linux":
    import resource

    from jeepney import HeaderFields, new_error, new_method_return

    @pytest.mark.parametrize("willing", [True, False])
    def test_realtime_kit_is_asked_within_its_limits(monkeypatch, willing):
        limits, calls, set_limits = {"RTTimeUSecMax": 200000, "MaxRealtimePriority": 7}, [], []

        def answer(message, timeout):
            message.serialise(serial=1)
            if (member := message.header.fields[HeaderFields.member]) == "Get":
                return new_method_return(message, "v", (("x", limits[message.body[1]]),))
            calls.append((member, message.body, list(set_limits)))
            return new_method_return(message) if willing else new_error(message, "org.freedesktop.DBus.Error.Failed")

        bus = nullcontext(SimpleNamespace(send_and_get_reply=answer))
        monkeypatch.setattr("jeepney.io.blocking.open_dbus_connection", lambda _: bus)
        monkeypatch.setattr(resource, "getrlimit", lambda _: (resource.RLIM_INFINITY,) * 2)
        monkeypatch.setattr(resource, "setrlimit", lambda _, pair: set_limits.append(pair))
        scheduler(monkeypatch, 0, allowed=False)
        granted, thread = promoted(monkeypatch, "linux")
        assert granted == willing and calls == [("MakeThreadRealtime", (thread, 7), [(200000, 200000)])]

    def test_with_no_service_the_sound_goes_without(monkeypatch, tmp_path):
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/none")
        scheduler(monkeypatch, 0, allowed=False)
        assert promoted(monkeypatch, "linux")[0] is False


@pytest.mark.parametrize("handle", [1, None])
def test_on_windows_the_drivers_own_thread_joins_pro_audio(monkeypatch, handle):
    asked = []
    avrt = SimpleNamespace(
        AvSetMmThreadCharacteristicsW=lambda task, _: asked.append((task, threading.get_native_id())) or handle
    )
    monkeypatch.setattr(priority.ctypes, "WinDLL", {"avrt": avrt}.get, raising=False)
    granted, thread = promoted(monkeypatch, "win32")
    assert granted == bool(handle) and asked == [("Pro Audio", thread)]


def test_a_second_compiler_says_that_it_waits_and_goes_on_after_the_first():
    waiting, order = threading.Event(), []

    def second():
        with in_turn("chain", waiting.set):
            order.append("second")

    with in_turn("chain", lambda: order.append("waited for nobody")):
        (thread := threading.Thread(target=second)).start()
        assert waiting.wait(30)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]
