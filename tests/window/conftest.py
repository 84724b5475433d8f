"""One window serves each module, since its worker processes take seconds to start."""

import pytest

from hearaid.scenes.arrange import plain_room, revised
from hearaid.scenes.folder import write_scene
from hearaid.scenes.recipe import Recipe
from hearaid_ui.common.state import AppState
from hearaid_ui.window import MainWindow
from tests.window.user import User


@pytest.fixture(scope="module", autouse=True)
def user_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("home")
        patch.setenv("HEARAID_HOME", str(folder))
        patch.setenv("JACK_NO_START_SERVER", "1")
        yield folder


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Three seconds at six ear microphones."""
    spec = revised(plain_room("steady"), seconds=3, calibration_seconds=1, snr_db=0, phone_microphones=0)
    return write_scene(tmp_path_factory.mktemp("scene"), Recipe(spec=spec))


@pytest.fixture(scope="module")
def window(qapp, user_folder):
    window = MainWindow(AppState(), "Recordings")
    window.show()
    project = window.screen_named("Recordings").project
    yield window
    project.unsaved = False
    window.close()
    window.deleteLater()


@pytest.fixture
def user(window, qtbot, monkeypatch):
    return User(window, qtbot, monkeypatch)
