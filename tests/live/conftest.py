import pytest

from hearaid.live.runtime.controller import Listener
from hearaid.scenes.arrange import plain_room, revised
from hearaid.scenes.folder import render
from hearaid.scenes.recipe import Recipe
from hearaid.settings.presets import load_settings
from tests.live import jack_rig


@pytest.fixture(scope="session")
def cafe():
    """Eight seconds of a talker in steady noise, at eight microphones."""
    return render(Recipe(spec=revised(plain_room("steady"), seconds=8, calibration_seconds=2, snr_db=0)))


@pytest.fixture
def no_jack(monkeypatch):
    """Keeps a test away from any JACK server on this machine."""
    monkeypatch.setenv("JACK_DEFAULT_SERVER", "hearaid-none")
    monkeypatch.setenv("JACK_NO_START_SERVER", "1")


@pytest.fixture
def start_jack(monkeypatch):
    if reason := jack_rig.missing():
        pytest.skip(reason)
    servers = []

    def start(**options):
        servers.append(server := jack_rig.Server(**options))
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        server.start()
        return server

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def listener():
    listener = Listener(load_settings(live={"calibration_seconds": 1}))
    yield listener
    listener.shutdown()
