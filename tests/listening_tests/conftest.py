import shutil
import time
from types import SimpleNamespace

import pytest

from hearaid.cli.main import main
from hearaid.workbench import audition
from tests.listening_tests.rig import METHOD


def command(*words):
    assert main(list(map(str, words))) == 0


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    options = "--snr -5 5 --seconds 1 --situation steady --phone 0 --per-ear 1 --rt60 0.1"
    command("simulate", "-o", folder, *options.split())
    return folder


@pytest.fixture(scope="session")
def made(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tests")
    command("test", "mushra", scenes, "--methods", METHOD, "-o", folder / "mushra")
    options = f"--methods {METHOD} --trials 5 --snr -4 0"
    command("test", "speech", min(scenes.glob("snr*")), *options.split(), "-o", folder / "speech")
    return folder


@pytest.fixture
def mushra(made, tmp_path):
    return shutil.copytree(made / "mushra", tmp_path / "mushra")


@pytest.fixture
def speech(made, tmp_path):
    return shutil.copytree(made / "speech", tmp_path / "speech")


@pytest.fixture
def played(monkeypatch):
    """The blocks that reach a stand-in for the sound device, which takes them faster than time passes."""
    blocks = []

    def write(block):
        blocks.append(block.copy())
        time.sleep(0.002)

    idle = dict.fromkeys(("start", "drain", "close"), lambda: None)
    speaker = SimpleNamespace(rate=16000, channels=2, frames=8192, ahead=0.0, write=write, **idle)
    monkeypatch.setattr(audition, "Speaker", lambda device: speaker)
    monkeypatch.setattr(audition, "devices_here", list)
    monkeypatch.setattr(audition, "find_device", lambda *_: SimpleNamespace(key="headphones"))
    return blocks
