from pathlib import Path

import pytest

from hearaid import InputError
from hearaid.array.layout import head_layout
from hearaid.array.layouts import LayoutNeeded, list_layouts, load_layout, resolve_layout, save_layout
from hearaid.settings import presets
from hearaid.settings.presets import load_settings


def file_with(folder, text, name="mine.toml"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def test_shipped_presets_load_and_the_papers_have_no_array_steps():
    assert set(presets.list_presets()) == {"crowd", "quiet-room", "machine-noise", "une", "bando"}
    for name, description in presets.list_presets().items():
        array = load_settings(name).array
        assert description
        assert array.check_health == array.align_phone == (name not in ("une", "bando"))


def test_changes_come_before_the_preset_and_that_before_the_defaults():
    settings = load_settings("Machine noise", rntf={"iterations": 7})
    assert (settings.method, settings.rntf.iterations, settings.ilrma) == ("rntf", 7, load_settings().ilrma)
    assert settings.rntf.bases == load_settings("machine-noise").rntf.bases != load_settings().rntf.bases


def test_preset_survives_saving_exporting_and_importing(tmp_path):
    settings = load_settings(method="ilrma", direction=-30, ilrma={"bases": 4})
    presets.save_preset(settings, "Café", "A “quoted”\nline")
    assert load_settings("café") == settings
    assert presets.list_presets()["Café"] == "A “quoted”\nline"
    presets.export_preset(load_settings(seed=3), tmp_path / "Café.toml")
    assert presets.import_preset(tmp_path / "Café.toml") == "Café 2"
    assert (load_settings("Café"), load_settings("Café 2").seed) == (settings, 3)
    presets.delete_preset("Café")
    assert presets.own_presets() == ["Café 2"]


@pytest.mark.parametrize("name", ["", "crowd", "Quiet room", "../outside", ".hidden", "x" * 300])
def test_preset_is_not_saved_under_a_built_in_or_unfit_name(name):
    with pytest.raises(InputError):
        presets.save_preset(load_settings(), name)
    assert presets.own_presets() == []


def test_preset_as_a_windows_editor_saves_it(tmp_path):
    path = file_with(tmp_path, '\ufeffmethod = "RNTF"\r\n\r\nstrength = 1\r\n', "MINE.TOML")
    assert load_settings(str(path)) == load_settings(method="rntf", strength=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[ilrma]\nbasis = 4", "ilrma.basis is not a known key; did you mean ilrma.bases"),
        ("check_health = false", "did you mean array.check_health"),
        ("[rntf]\nbases = 0", "rntf.bases should be greater than or equal to 1, not 0"),
        ("strength = true", "strength should be a valid number"),
        ("strength = nan", "strength should be"),
        ("", "is empty"),
        ("ilrma = 3", "ilrma should be a table"),
        ("strength = 0,5", "not valid TOML.*line 1"),
        ("a = " + "[" * 5000, "nests more than"),
        ("a = " + "9" * 5000, "not valid TOML"),
        ("version = 2\nnovelty = 1", "version 2, from a newer hearaid"),
        ("#" * 200_000, "larger than 100 kB"),
    ],
    ids=lambda text: text[:20],
)
def test_mistake_in_a_preset_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"mine.toml.*{cause}"):
        load_settings(file_with(tmp_path, text))


def test_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"no preset or file 'party'.*crowd"):
        load_settings("party")


@pytest.mark.parametrize(
    ("choice", "channels", "ears", "phone"),
    [
        (None, 8, [0, 3], [6, 7]),
        (None, 7, [0, 3], [6]),
        (None, 6, [0, 3], []),
        (None, 2, [0, 1], []),
        (None, 1, [0, 0], []),
        (None, 16, [0, 0], []),
        ("openMHA", 4, [0, 1], []),
        ("array", 8, [0, 0], []),
    ],
)
def test_layouts_by_count_and_by_name(choice, channels, ears, phone):
    layout = resolve_layout(choice, channels)
    assert (len(layout), layout.ears, layout.channels("phone")) == (channels, ears, phone)


@pytest.mark.parametrize(
    ("names", "channels", "left", "phone"),
    [
        ("S1_CH1 S1_CH2 S1_CH3", 6, [0, 2, 4], []),
        ("s_ch3 s_ch1 s_ch2", 6, [2, 4, 0], []),
        ("S1_CH1 S1_CH3", 4, [0, 2], []),
        ("S1_CH1 S1_CH2 S1_CH3 phone", 8, [0, 2, 4], [6, 7]),
        ("a_CH1 a_CH2 a_CH3 a_CH4 a_CH5 a_CH6", 6, [0, 1, 2], []),
    ],
)
def test_clarity_files_are_known_by_their_names(names, channels, left, phone):
    layout = resolve_layout(None, channels, [Path(f"{name}.wav") for name in names.split()])
    assert (layout.channels("left"), layout.channels("phone")) == (left, phone)


def test_four_channels_ask_and_offer_the_users_own_layout():
    layout = head_layout(2, 0).keep([3, 2, 1, 0]).model_copy(update={"name": "my rig"})
    save_layout(layout)
    assert resolve_layout("My rig", 4) == layout
    assert "my rig" not in list_layouts(8)
    with pytest.raises(LayoutNeeded, match="my rig"):
        resolve_layout(None, 4)


@pytest.mark.parametrize(
    ("microphones", "cause"),
    [
        ('{name = "a", side = "Left"}, {name = "b", side = "top"}', "microphones.2.side should be 'left'"),
        ('{name = "a", side = "left"}, {name = "a", side = "right"}', "microphones.2.name must be"),
        ('{name = "a"}', "microphones.1.side is missing"),
        ("", "must list 1 to 16"),
    ],
)
def test_mistake_in_a_layout_is_named(tmp_path, microphones, cause):
    with pytest.raises(InputError, match=cause):
        load_layout(file_with(tmp_path, f"microphones = [{microphones}]"))


@pytest.mark.parametrize("load", [load_settings, load_layout])
@pytest.mark.parametrize(
    "text",
    [
        "a" + ".a" * 40_000 + " = 1",
        "[ilrma" + ' . "a"' * 10_000 + "]",
        "seed = " + "[" * 50 + "]" * 50,
        "seed = " + "[" * 50_000,
        "ilrma = " + "{a.b = " * 12 + "1" + "}" * 12,
    ],
    ids=["key", "table", "arrays", "endless", "inline"],
)
def test_deep_nesting_is_refused(tmp_path, load, text):
    (tmp_path / "deep.toml").write_text(text)
    with pytest.raises(InputError, match="nests more than 16 levels"):
        load(tmp_path / "deep.toml")
