"""Anyone's method: a function, MODULE:FUNCTION or an installed one."""

import pickle
import sys

import numpy as np
import pytest
import soundfile

import hearaid
from hearaid.arrays import RATE
from hearaid.cli.main import main
from hearaid.methods import registry
from hearaid.settings.presets import changed, export_preset, load_settings
from hearaid.workbench.compare import compare
from hearaid.workbench.session import Session, open_session, save_session
from tests.files.sounds import shared_hiss

MIXTURE = shared_hiss(RATE, 6)
CODE = "def mine(mixture, noise, *, layout, gain=0.5):\n    return gain * mixture[:, layout.ears]\n"


def fronts(mixture, noise):
    return mixture[:, [0, 3]]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a recording and the module `own_code`."""
    (tmp_path / "own_code.py").write_text(CODE)
    soundfile.write(tmp_path / "in.wav", MIXTURE, RATE, "FLOAT")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("own_code", None)
    registry.installed.cache_clear()


def gain_of(path):
    return round(float(np.std(soundfile.read(path)[0]) / np.std(MIXTURE[:, [0, 3]])), 3)


def test_a_function_keeps_its_channel_numbers_when_a_microphone_is_dead():
    mixture = MIXTURE * np.float32([1, 0, 1, 1, 1, 1])
    np.testing.assert_array_equal(hearaid.enhance(mixture, RATE, method=fronts).audio, MIXTURE[:, [0, 3]])


def test_a_block_processor_serves_for_files_with_its_delay_taken_out():
    class Late:
        delay = 40

        def __init__(self, setup):
            self.held = np.zeros((self.delay, 2))

        def process(self, block):
            ready, self.held = np.split(np.vstack([self.held, block[:, [0, 3]]]), [len(block)])
            return ready

    result = hearaid.enhance(MIXTURE, RATE, method=hearaid.Declaration(block=Late))
    np.testing.assert_array_equal(result.audio, MIXTURE[:, [0, 3]])


@pytest.mark.parametrize(
    ("result", "said"),
    [
        (lambda ears: 1 / 0, "ZeroDivisionError.*test_own_methods.py, line"),
        (lambda ears: sys.exit(), "SystemExit"),
        (lambda ears: None, "returned nothing"),
        (lambda ears: ears.T, r"shape \(2, 16000\)"),
        (lambda ears: ears * 1j, "complex"),
        (lambda ears: ears * np.nan, "not finite"),
        (lambda ears: ears.astype(float) * 1e300, "not finite"),
    ],
)
def test_a_method_that_fails_or_returns_nonsense_is_named(result, said):
    def broken(mixture, noise):
        return result(mixture[:, :2])

    with pytest.raises(hearaid.MethodError, match=f"test_own_methods:broken .*{said}"):
        hearaid.enhance(MIXTURE, RATE, method=broken)


def test_a_loud_method_is_turned_down_and_named_and_cannot_change_the_recording():
    def loud(mixture, noise):
        mixture *= 1e6
        return mixture[:, :2]

    mixture = MIXTURE.copy()
    result = hearaid.enhance(mixture, RATE, method=loud)
    assert np.abs(result.audio).max() <= 4.01 * np.abs(MIXTURE).max()
    assert "loud was far louder" in result.report["warnings"][-1]
    np.testing.assert_array_equal(mixture, MIXTURE)


@pytest.mark.parametrize(
    ("needs", "said"), [({"calibration": True}, "needs a calibration"), ({"microphones": 8}, "needs 8 microphones")]
)
def test_what_a_method_declares_that_it_needs_is_checked(needs, said):
    with pytest.raises(hearaid.InputError, match=said):
        hearaid.enhance(MIXTURE, RATE, method=hearaid.Declaration(function=fronts, **needs))


def test_broken_microphones_do_not_count_towards_its_needs():
    needy = hearaid.Declaration(function=lambda mixture, noise, layout: mixture[:, :2], per_ear=3)
    with pytest.raises(hearaid.InputError, match=r"3 or more microphones on each ear.*broken"):
        hearaid.enhance(MIXTURE * np.float32([1, 0, 1, 1, 1, 1]), RATE, method=needy)


@pytest.mark.parametrize("name", ["own_code:mine", "own_code.py:mine", "Installed"])
def test_commands_take_a_module_a_file_or_an_installed_method(folder, name):
    if name == "Installed":
        (info := folder / "own-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Name: own\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[hearaid.methods]\ninstalled = own_code:mine\n")
        sys.path.append(str(folder))
        registry.installed.cache_clear()
        assert "installed" in registry.method_names()
        assert "own_code" not in sys.modules
    assert main(["enhance", "in.wav", "-o", "out.wav", "--method", name]) == 0
    assert main(["enhance", "in.wav", "--each", "-o", "each", "--method", name]) == 0
    assert main(["compare", "in.wav", "-o", "compared", "--methods", name]) == 0
    assert [gain_of(path) for path in ["out.wav", "each/in.wav", *folder.glob("compared/*.wav")]] == [0.5] * 3


def test_a_batch_runs_again_once_the_method_is_edited(folder, capsys):
    command = ["enhance", "in.wav", "--each", "-o", "each", "--method", "own_code.py:mine"]
    assert main(command) == main(command) == 0
    assert "1 up to date" in capsys.readouterr().out
    (folder / "own_code.py").write_text(CODE.replace("0.5", "0.2"))
    assert main(command) == 0
    assert gain_of("each/in.wav") == 0.2


def test_a_methods_own_settings_are_checked_and_kept_in_presets(folder):
    export_preset(load_settings(plugins={"own_code:mine": {"gain": 0.25}}), "mine.toml")
    hearaid.enhance("in.wav", method="own_code:mine", preset="mine.toml", output="out.wav")
    assert gain_of("out.wav") == 0.25
    for wrong, said in (({"gian": 1}, "no setting gian"), ({"gain": "much"}, "gain should be a valid number")):
        with pytest.raises(hearaid.InputError, match=said):
            hearaid.enhance("in.wav", method="own_code:mine", plugins={"own_code:mine": wrong})


@pytest.mark.parametrize("arguments", ["enhance in.wav --preset mine.toml", "enhance session"])
def test_code_that_only_a_file_names_is_never_imported(folder, capsys, arguments):
    settings = load_settings(method="own_code:mine")
    export_preset(settings, "mine.toml")
    save_session(folder / "session", Session(settings=settings, recording=(folder / "in.wav",)))
    stored = pickle.loads(pickle.dumps(open_session(folder / "session").settings))
    with pytest.raises(hearaid.InputError, match="choose it yourself"):
        hearaid.enhance("in.wav", method=changed(stored, seed=3).method)
    assert main([*arguments.split(), "-o", "out.wav"]) == 2
    assert "choose it yourself" in capsys.readouterr().err
    assert "own_code" not in sys.modules
    assert main([*arguments.split(), "-o", "out.wav", "--method", "own_code:mine"]) == 0
    assert registry.declared(pickle.loads(pickle.dumps(settings)).method).function.__name__ == "mine"


def test_compare_takes_functions_and_a_calibration_as_one_path(folder):
    rows, _ = compare([folder / "in.wav"], [fronts, lambda mixture, noise: noise.size], folder, noise=folder / "in.wav")
    assert rows[0].figures["level"] == pytest.approx(0, abs=0.01)
    assert "<lambda> returned the shape ()" in rows[1].error
