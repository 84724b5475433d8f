"""The form for a plug-in's settings, and what Listen says is heard of each method."""

import sys

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from hearaid.live.runtime.link import AudioReport
from hearaid.live.runtime.status import Status
from hearaid.methods.registry import BUILT_IN
from hearaid.settings.presets import export_preset, load_settings
from hearaid_ui.common.presets import PresetEditor
from hearaid_ui.listen.steps import headline

PLUGIN = """
from typing import Literal
from pydantic import BaseModel, Field
import hearaid

class Own(BaseModel):
    share: float = Field(default=0.5, ge=0, le=1, description="How much is kept.")
    side: Literal["left", "right"] = "left"
    note: str = ""
    taps: list[float] = []

def run(mixture, noise, share, side, note, taps):
    return mixture[:, [0, 3]] * ([share, 1] if side == "left" else [1, share])

mine = hearaid.Declaration(function=run, parameters=Own)
"""


def last_page(user):
    user.press("Ctrl+P")
    editor = QApplication.activeModalWidget()
    editor.sections.setCurrentRow(editor.sections.count() - 1)
    [page] = editor.own.values()
    user.wait(lambda: not page.reader.busy)
    return editor, page


def test_a_plug_ins_settings_get_a_form_and_reach_it(user, scene, tmp_path):
    (tmp_path / "formed.py").write_text(PLUGIN)
    user.open_scene(scene)
    user.state.change(method=(name := f"{tmp_path / 'formed.py'}:mine"))
    editor, page = last_page(user)
    editors = page.form.editors
    assert list(editors) == ["share", "side", "note"]
    assert editors["share"].accessibleDescription() == "How much is kept. Range: 0 to 1."
    for text in ("0.25", "7"):
        user.type(editors["share"], text)
    user.pick(editors["side"], "right")
    for text in ("<b>", ""):
        user.focus(editors["note"])
        editors["note"].setText(text)
        user.press("Return")
    assert user.state.settings.plugins == {name: {"share": 0.25, "side": "right"}}
    editor.close()
    assert not [module for module in sys.modules if module.startswith("formed")]
    user.focus(user.window.tabs.tabBar())
    result = user.process()
    after, before = (np.std(track.sound.open().read(), 0) for track in (result.sound, result.before))
    assert after / before == pytest.approx([1, 0.25], abs=0.01)


def test_a_plug_in_that_cannot_be_loaded_is_named_and_one_from_a_preset_has_no_page(user, tmp_path):
    user.state.change(method="nowhere:mine")
    editor, page = last_page(user)
    assert page.note.text().startswith("The method nowhere:mine cannot be loaded")
    editor.close()
    export_preset(user.state.settings, tmp_path / "theirs.toml")
    user.state.set_settings(load_settings(tmp_path / "theirs.toml"))
    sections = PresetEditor(user.window, user.state).sections
    assert sections.item(sections.count() - 1).text() == "Live listening"


def test_listen_says_what_is_heard_of_each_method_and_how_late_as_published(user):
    sound, said = user.window.show_screen("Listen").sound, {}
    for method in BUILT_IN:
        user.state.change(method=method)
        said[method] = sound.heard.text()
        assert sound.published.isEnabled() == (method not in ("mvdr", "adm"))
    assert len(set(said.values())) == 6 and "You hear ." not in said.values()
    assert "Wiener gain" in said["bs-ilrma+rcscme"] and "mask" in said["srntf"]
    user.state.change(method="rntf", live={"published_delay_seconds": 2.5})
    user.click(sound.published)
    assert (sound.published.text(), sound.heard.text()) == (
        "As published (2.5 s late)",
        "You hear the exact output of RNTF, 2.5 s late.",
    )
    assert headline(Status("listening", audio=AudioReport(chain_delay=4.0))) == "Listening, 4 s late"
